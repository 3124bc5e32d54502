"""Mean and mode imputation: the baseline that every other method should beat."""

import numpy as np

from ...core.encoding import Mask, Matrix
from ...core.parallel import Progress, quietly
from .base import Imputer


class Mean(Imputer):
    can_draw = False

    def fit(self, rows: Matrix, missing: Mask, rng: np.random.Generator, progress: Progress = quietly) -> None:
        known = [values[~np.isnan(values)] for values in rows.T]
        self._centres = [
            np.bincount(values.astype(np.intp)).argmax() if field.is_category else values.mean()
            for field, values in zip(self.fields, known, strict=True)
        ]

    def fill(self, rows: Matrix, missing: Mask, rng: np.random.Generator) -> Matrix:
        return np.where(missing, self._centres, rows)
