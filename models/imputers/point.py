"""The base of methods that only predict. It adds draws, by predictive mean matching (Little 1988)."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from ...core.encoding import Mask, Matrix, Vector
from ...core.parallel import Progress, quietly
from .base import Imputer, rows_to_learn_from
from .dense import DenseEncoding
from .matching import ResidualDonors
from .medians import MedianLevel

DONOR_SHARE = 0.15  # a small share, since the method cannot learn from the donors' cells
MOST_DONORS = 3000  # each costs a prediction, for every column


class PointImputer(Imputer):
    """To draw numbers, some observed cells are held out. They become donors, matched on their predictions.

    An ordinal column's median is fitted on such cells too.
    """

    most_cells: ClassVar[int] = 10_000_000
    """Of the dense matrix that the method learns from, which bounds its time and memory."""

    @abstractmethod
    def learn(self, dense: Matrix, missing: Mask, rng: np.random.Generator, progress: Progress) -> None:
        """`dense` comes from `self.encoding`. `missing` has one column for each field."""

    @abstractmethod
    def predict(self, dense: Matrix, rng: np.random.Generator) -> Matrix:
        """`dense` without blanks in the targets. A category's block holds the probabilities of its classes."""

    def importance_weights(self, values: Vector, j: int) -> Vector | None:
        """Importance weights that take these observed values to the missing ones' distribution, if there are any."""
        return None

    def fit(self, rows: Matrix, missing: Mask, rng: np.random.Generator, progress: Progress = quietly) -> None:
        self.encoding = DenseEncoding(rows, self.fields)
        learnt = rows_to_learn_from(~np.isnan(rows), self.most_cells // len(self.encoding.owner), rng)
        rows, missing = rows[learnt], missing[learnt]
        numbers = [j for j in self.targets if not self.fields[j].is_category]
        numbers = [j for j in numbers if self.aim != "point" or self.fields[j].is_ordinal]
        shown, held_out = rows.copy(), {}
        for j in numbers:
            known = rng.permutation(np.flatnonzero(~np.isnan(rows[:, j])))
            held_out[j] = known[: min(int(DONOR_SHARE * len(known)), MOST_DONORS)]
            shown[held_out[j], j] = np.nan
        self.learn(self.encoding.expand(shown), missing, rng, progress)
        self._donors, self._medians = {}, {}
        for j, donors in held_out.items():
            observed = rows[~np.isnan(rows[:, j]), j]
            if self.aim == "point":
                self._medians[j] = MedianLevel(self._predict_held_out(rows[donors], j, rng), rows[donors, j], observed)
                continue
            if len(donors) < 2:
                self._donors[j] = ResidualDonors.at_random(observed)
                continue
            if (weights := self.importance_weights(rows[donors, j], j)) is not None:
                donors, observed = rng.choice(donors, len(donors), p=weights / weights.sum()), None
            self._donors[j] = ResidualDonors(self._predict_held_out(rows[donors], j, rng), rows[donors, j], observed)

    def fill(self, rows: Matrix, missing: Mask, rng: np.random.Generator) -> Matrix:
        filled, asked = rows.copy(), np.flatnonzero(missing.any(axis=1))
        if not len(asked):
            return filled
        dense = self.predict(self.encoding.expand(rows[asked]), rng)
        for j in np.flatnonzero(missing.any(axis=0)).tolist():
            predicted = dense[missing[asked, j]]
            if classes := self.encoding.classes.get(j):
                probabilities = predicted[:, self.encoding.owner == j]
                values = classes.mode(probabilities) if self.aim == "point" else classes.draw(probabilities, rng)
            else:
                values = self.encoding.amounts(predicted, j)
                if self.aim != "point":
                    values = self._donors[j].draw(values, self.aim == "draw", rng)
                elif j in self._medians:
                    values = self._medians[j].predict(values)
            filled[missing[:, j], j] = values
        return filled

    def _predict_held_out(self, rows: Matrix, j: int, rng: np.random.Generator) -> Vector:
        """Only this cell is blanked, so that a donor's row is as complete as a recipient's."""
        if not len(rows):
            return np.empty(0)
        asked = rows.copy()
        asked[:, j] = np.nan
        return self.encoding.amounts(self.predict(self.encoding.expand(asked), rng), j)
