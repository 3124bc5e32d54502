"""The default imputer: LightGBM for each column, started from a Gaussian conditional mean.

Best guesses read each row's observed cells only, and then get a second pass from similar rows. Draws go column by
column, each given those drawn before it, so that the holes of one row agree with each other.
"""

import numpy as np
from pydantic import Field

from ...core.encoding import Indices, Mask, Matrix
from ...core.parallel import Progress, in_parallel, quietly
from ...schemas.spec.section import Section
from .base import Imputer
from .column_models import Inputs, Levels, Numbers
from .gaussian import Gaussian
from .second_pass import HeldOut, SecondPass

CLEAR_EXCESS = 3
"""In standard errors."""
UNKNOWN_RATE = 0.1
MOST_INDICATORS = 32
FEWEST_HOLDERS = 10


class Boosted(Imputer):
    class Settings(Section):
        most_rows: int = Field(default=30_000, ge=100)
        """Each column's model trains on a sample of at most this size."""
        temper: float = Field(default=0, ge=0, le=1)
        """Moves a single draw towards the best guesses. Errors shrink, but so do variances, and correlations grow."""

    def fit(self, rows: Matrix, holes: Mask, rng: np.random.Generator, progress: Progress = quietly) -> None:
        self._numbers = [j for j, field in enumerate(self.fields) if not field.is_category]
        self._indicators = self._choose_indicators(rows)
        self._gaussian = Gaussian(self._linear(rows), rng)
        self._order = sorted(self.targets, key=lambda j: holes[:, j].sum())
        self._models: dict[int, Numbers | Levels] = {}
        self._second_pass = None
        streams = dict(zip(self._order, rng.spawn(len(self._order)), strict=True))
        if self.aim == "point":
            trained = in_parallel(lambda j: self._fit_column(rows, holes, j, streams[j]), self._order, progress)
            self._fit_second_pass(rows, holes, dict(zip(self._order, trained, strict=True)), rng)
            return
        rows = rows.copy()
        for done, j in enumerate(self._order, start=1):
            self._fit_column(rows, holes, j, streams[j])
            if holes[:, j].any() and done < len(self._order):
                rows[holes[:, j], j] = self._models[j].draw(self._inputs(rows[holes[:, j]], j), streams[j])
            progress(done, len(self._order))

    def fill(self, rows: Matrix, holes: Mask, rng: np.random.Generator) -> Matrix:
        filled = rows.copy()
        for j in self._order:
            if not (asked := holes[:, j]).any():
                continue
            model, inputs = self._models[j], self._inputs((rows if self.aim == "point" else filled)[asked], j)
            if self.aim == "point":
                filled[asked, j] = model.guess(inputs)
            elif self.aim == "draw" and isinstance(model, Numbers):
                filled[asked, j] = model.draw(inputs, rng, balanced=True, temper=self.settings.temper)
            else:
                filled[asked, j] = model.draw(inputs, rng)
        return self._second_pass.improve(rows, filled) if self._second_pass else filled

    def _fit_column(self, rows: Matrix, holes: Mask, j: int, rng: np.random.Generator) -> Indices:
        """Returns the rows that it trained on, in their order."""
        known = rng.permutation(np.flatnonzero(~np.isnan(rows[:, j])))[: self.settings.most_rows]
        shown = np.where(self._as_blank_as(rows[holes[:, j]], rows[known], rng), np.nan, rows[known])
        inputs, values = self._inputs(shown, j, known), rows[known, j]
        if self.fields[j].is_category:
            self._models[j] = Levels(inputs, values, j, self.fields, rng)
        else:
            self._models[j] = Numbers(inputs, values, j, self.fields, self.aim == "point", rng)
        return known

    def _as_blank_as(self, recipients: Matrix, donors: Matrix, rng: np.random.Generator) -> Mask:
        """Cells to hide in training, where recipients lack them more often than donors do.

        People skip whole blocks of questions. A model must not lean on an answer that its recipients never gave.
        """
        if not len(recipients):
            return (rng.random(donors.shape) < UNKNOWN_RATE) & np.isin(np.arange(donors.shape[1]), self.targets)
        theirs, ours = np.isnan(recipients).mean(axis=0), np.isnan(donors).mean(axis=0)
        is_clear = theirs - ours > CLEAR_EXCESS * np.sqrt(ours * (1 - ours) / len(recipients))
        chance = is_clear * (theirs - ours) / np.maximum(theirs * (1 - ours), 1e-12)
        patterns = np.isnan(recipients)[rng.integers(len(recipients), size=len(donors))]
        return patterns & (rng.random((len(donors), 1)) < chance)

    def _inputs(self, rows: Matrix, j: int, positions: Indices | None = None) -> Inputs:
        raw = rows.copy()
        raw[:, j] = np.nan
        filled = raw.copy()
        linear = self._gaussian.fill(self._linear(raw), positions)
        filled[:, self._numbers] = linear[:, : len(self._numbers)]
        return Inputs(raw, filled, linear)

    def _choose_indicators(self, rows: Matrix) -> list[tuple[int, int]]:
        """The (field, level) pairs that join the Gaussian. Trees that stop early would shrink their effects."""
        sizes = {
            (j, level): count
            for j, field in enumerate(self.fields)
            if field.is_category
            for counts in [np.bincount(rows[~np.isnan(rows[:, j]), j].astype(np.intp))]
            for level, count in enumerate(counts)
            if count >= FEWEST_HOLDERS and level != counts.argmax()
        }
        return sorted(sizes, key=lambda pair: -sizes[pair])[:MOST_INDICATORS]

    def _linear(self, rows: Matrix) -> Matrix:
        marks = (np.where(np.isnan(rows[:, j]), np.nan, rows[:, j] == level) for j, level in self._indicators)
        return np.column_stack([rows[:, self._numbers], *marks])

    def _fit_second_pass(
        self, rows: Matrix, holes: Mask, trained: dict[int, Indices], rng: np.random.Generator
    ) -> None:
        held_out = {
            j: HeldOut(trained[j][: len(model.unseen)], model.unseen)
            for j, model in sorted(self._models.items())
            if isinstance(model, Numbers) and len(model.unseen)
        }
        if held_out:
            second_pass = SecondPass(rows, self.fill(rows, holes, rng), self.fields, held_out, rng)
            self._second_pass = second_pass if second_pass.helps else None
