"""Mean, median and mode imputation: the baseline that every other method should beat."""

import numpy as np

from ...core.encoding import Field, Mask, Matrix, Vector
from ...core.parallel import Progress, quietly
from .base import Imputer


class Mean(Imputer):
    can_draw = False

    def fit(self, rows: Matrix, missing: Mask, rng: np.random.Generator, progress: Progress = quietly) -> None:
        known = [values[~np.isnan(values)] for values in rows.T]
        self._centres = [_centre(values, field) for field, values in zip(self.fields, known, strict=True)]

    def fill(self, rows: Matrix, missing: Mask, rng: np.random.Generator) -> Matrix:
        return np.where(missing, self._centres, rows)


def _centre(values: Vector, field: Field) -> float:
    if field.is_category:
        return float(np.bincount(values.astype(np.intp)).argmax())
    return float(np.quantile(values, 0.5, method="lower") if field.is_ordinal else values.mean())
