"""The default imputer: gradient-boosted trees for each column, started from a Gaussian conditional mean.

Point predictions read each row's observed cells only, and are then refined by nearest neighbours. Draws are sequential
regression imputation in one pass: each column given those drawn before it, so that a row's imputations agree.
"""

import numpy as np
from pydantic import Field

from ...core.encoding import Indices, Mask, Matrix
from ...core.parallel import Progress, in_parallel, quietly
from ...schemas.spec.section import Section
from .base import Imputer
from .column_models import CategoryModel, Inputs, NumberModel
from .gaussian import Gaussian
from .medians import MedianLevel
from .refinement import HeldOut, NeighbourRefinement

SIGNIFICANT_EXCESS = 3  # standard errors, so that a chance difference in missingness hides nothing
DEFAULT_MASK_RATE = 0.1  # hidden in training where a column is complete: another table may lack any cell
MOST_INDICATORS = 32  # the Gaussian's time grows with the cube of its columns
FEWEST_IN_LEVEL = 10  # a rarer level's covariances are mostly noise


class BoostedImputer(Imputer):
    class Settings(Section):
        most_rows: int = Field(default=30_000, ge=100)
        """Each column's model trains on a sample of at most this size."""
        temper: float = Field(default=0, ge=0, le=1)
        """Moves a single draw towards the predictions. Errors shrink, but so do variances, and correlations grow."""

    def fit(self, rows: Matrix, missing: Mask, rng: np.random.Generator, progress: Progress = quietly) -> None:
        self._numbers = [j for j, field in enumerate(self.fields) if not field.is_category]
        self._indicators = self._choose_indicators(rows)
        self._gaussian = Gaussian(self._linear(rows), rng)
        self._order = sorted(self.targets, key=lambda j: missing[:, j].sum())
        self._models: dict[int, NumberModel | CategoryModel] = {}
        self._refinement = None
        self._medians: dict[int, MedianLevel] = {}
        streams = dict(zip(self._order, rng.spawn(len(self._order)), strict=True))
        if self.aim == "point":
            trained = in_parallel(lambda j: self._fit_column(rows, missing, j, streams[j]), self._order, progress)
            held_out = {j: held for j, held in sorted(zip(self._order, trained, strict=True)) if held}
            self._fit_refinement(rows, missing, {j: held for j, held in held_out.items() if len(held[0])}, rng)
            for j, (positions, predictions, _) in held_out.items():
                if self.fields[j].is_ordinal:
                    self._medians[j] = MedianLevel(predictions, rows[positions, j], rows[~np.isnan(rows[:, j]), j])
            return
        rows = rows.copy()
        for done, j in enumerate(self._order, start=1):
            self._fit_column(rows, missing, j, streams[j])
            if missing[:, j].any() and done < len(self._order):
                rows[missing[:, j], j] = self._models[j].draw(self._inputs(rows[missing[:, j]], j), streams[j])
            progress(done, len(self._order))

    def fill(self, rows: Matrix, missing: Mask, rng: np.random.Generator) -> Matrix:
        filled = rows.copy()
        for j in self._order:
            if not (asked := missing[:, j]).any():
                continue
            model, inputs = self._models[j], self._inputs((rows if self.aim == "point" else filled)[asked], j)
            if self.aim == "point":
                filled[asked, j] = model.predict(inputs)
            elif self.aim == "draw" and isinstance(model, NumberModel):
                filled[asked, j] = model.draw(inputs, rng, balanced=True, temper=self.settings.temper)
            else:
                filled[asked, j] = model.draw(inputs, rng)
        filled = self._refinement.refine(rows, filled) if self._refinement else filled
        for j, median in self._medians.items():
            if missing[:, j].any():
                filled[missing[:, j], j] = median.predict(filled[missing[:, j], j])
        return filled

    def _fit_column(self, rows: Matrix, missing: Mask, j: int, rng: np.random.Generator) -> HeldOut | None:
        """Returns a number's held-out cells."""
        known = rng.permutation(np.flatnonzero(~np.isnan(rows[:, j])))[: self.settings.most_rows]
        hidden = self._training_mask(rows[missing[:, j]], rows[known], rng)
        inputs, values = self._inputs(np.where(hidden, np.nan, rows[known]), j, known), rows[known, j]
        if self.fields[j].is_category:
            self._models[j] = CategoryModel(inputs, values, j, self.fields, rng)
            return None
        self._models[j] = model = NumberModel(inputs, values, j, self.fields, self.aim == "point", rng)
        held = slice(len(model.out_of_fold))
        return known[held], model.out_of_fold, hidden[held].copy()

    def _training_mask(self, recipients: Matrix, donors: Matrix, rng: np.random.Generator) -> Mask:
        """Cells to hide in training, where recipients lack them more often than donors do.

        People skip whole blocks of questions. A model must not lean on an answer that its recipients never gave.
        """
        if not len(recipients):
            return (rng.random(donors.shape) < DEFAULT_MASK_RATE) & np.isin(np.arange(donors.shape[1]), self.targets)
        target, rate = np.isnan(recipients).mean(axis=0), np.isnan(donors).mean(axis=0)
        is_excess = target - rate > SIGNIFICANT_EXCESS * np.sqrt(rate * (1 - rate) / len(recipients))
        probability = is_excess * (target - rate) / np.maximum(target * (1 - rate), 1e-12)
        patterns = np.isnan(recipients)[rng.integers(len(recipients), size=len(donors))]
        return patterns & (rng.random((len(donors), 1)) < probability)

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
            if count >= FEWEST_IN_LEVEL and level != counts.argmax()
        }
        return sorted(sizes, key=lambda pair: -sizes[pair])[:MOST_INDICATORS]

    def _linear(self, rows: Matrix) -> Matrix:
        indicators = (np.where(np.isnan(rows[:, j]), np.nan, rows[:, j] == level) for j, level in self._indicators)
        return np.column_stack([rows[:, self._numbers], *indicators])

    def _fit_refinement(
        self, rows: Matrix, missing: Mask, held_out: dict[int, HeldOut], rng: np.random.Generator
    ) -> None:
        if held_out:
            refinement = NeighbourRefinement(rows, self.fill(rows, missing, rng), self.fields, held_out, rng)
            self._refinement = refinement if refinement.helps else None
