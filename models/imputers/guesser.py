"""The base of methods that give one guess for each cell. It adds the draws."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from ...core.encoding import Mask, Matrix, Vector
from ...core.parallel import Progress, quietly
from .base import Imputer, rows_to_learn_from
from .matching import Donors
from .scaling import Scaling

DONOR_SHARE = 0.15
MOST_DONORS = 3000


class Guesser(Imputer):
    """To draw numbers, some known cells are kept from the method. They become donors, matched on its guesses."""

    most_cells: ClassVar[int] = 10_000_000
    """Of the dense matrix that the method learns from."""

    @abstractmethod
    def learn(self, dense: Matrix, holes: Mask, rng: np.random.Generator, progress: Progress) -> None:
        """`dense` comes from `self.scaling`. `holes` has one column for each field."""

    @abstractmethod
    def guess(self, dense: Matrix, rng: np.random.Generator) -> Matrix:
        """`dense` without blanks in the targets. A category's block holds the chances of its classes."""

    def importance(self, values: Vector, j: int) -> Vector | None:
        """How much each of these known values resembles the missing ones, where a method has a view on it."""
        return None

    def fit(self, rows: Matrix, holes: Mask, rng: np.random.Generator, progress: Progress = quietly) -> None:
        self.scaling = Scaling(rows, self.fields)
        learnt = rows_to_learn_from(~np.isnan(rows), self.most_cells // len(self.scaling.owner), rng)
        rows, holes = rows[learnt], holes[learnt]
        numbers = [] if self.aim == "point" else [j for j in self.targets if not self.fields[j].is_category]
        shown, kept_back = rows.copy(), {}
        for j in numbers:
            known = rng.permutation(np.flatnonzero(~np.isnan(rows[:, j])))
            kept_back[j] = known[: min(int(DONOR_SHARE * len(known)), MOST_DONORS)]
            shown[kept_back[j], j] = np.nan
        self.learn(self.scaling.expand(shown), holes, rng, progress)
        self._donors = {}
        for j, donors in kept_back.items():
            observed = rows[~np.isnan(rows[:, j]), j]
            if len(donors) < 2:
                self._donors[j] = Donors.at_random(observed)
                continue
            if (weights := self.importance(rows[donors, j], j)) is not None:
                donors, observed = rng.choice(donors, len(donors), p=weights / weights.sum()), None
            # Only this cell is blanked, so that a donor's row is as complete as a hole's.
            asked = rows[donors]
            asked[:, j] = np.nan
            guesses = self.scaling.amounts(self.guess(self.scaling.expand(asked), rng), j)
            self._donors[j] = Donors(guesses, rows[donors, j], observed)

    def fill(self, rows: Matrix, holes: Mask, rng: np.random.Generator) -> Matrix:
        filled, asked = rows.copy(), np.flatnonzero(holes.any(axis=1))
        if not len(asked):
            return filled
        dense = self.guess(self.scaling.expand(rows[asked]), rng)
        for j in np.flatnonzero(holes.any(axis=0)).tolist():
            guessed = dense[holes[asked, j]]
            if classes := self.scaling.classes.get(j):
                chances = guessed[:, self.scaling.owner == j]
                values = classes.likeliest(chances) if self.aim == "point" else classes.draw(chances, rng)
            else:
                values = self.scaling.amounts(guessed, j)
                values = values if self.aim == "point" else self._donors[j].draw(values, self.aim == "draw", rng)
            filled[holes[:, j], j] = values
        return filled
