"""Any imputer sees an ordinal column as a number, each level's place on the scale, and so uses its order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.encoding import Field, Mask, Matrix
from ...core.parallel import Progress, quietly
from .base import Aim, Imputer


class OnScales(Imputer):
    """The method's own field has no levels, and keeps `is_ordinal` so that it predicts a median and not a mean."""

    def __init__(
        self, method: type[Imputer], fields: Sequence[Field], settings: Any, targets: Sequence[int], aim: Aim
    ) -> None:
        super().__init__(fields, settings, targets, aim)
        self._ordinal = {j: field for j, field in enumerate(fields) if field.is_ordinal}
        places = [Field(field.name, decimals=0, is_ordinal=True) if field.is_ordinal else field for field in fields]
        self._method = method(places, settings, targets, aim)

    def fit(self, rows: Matrix, missing: Mask, rng: np.random.Generator, progress: Progress = quietly) -> None:
        self._method.fit(self._as_places(rows), missing, rng, progress)

    def fill(self, rows: Matrix, missing: Mask, rng: np.random.Generator) -> Matrix:
        filled = self._method.fill(self._as_places(rows), missing, rng)
        for j, field in self._ordinal.items():
            codes = np.array(field.scale)[filled[missing[:, j], j].astype(np.intp)]
            filled[:, j] = rows[:, j]
            filled[missing[:, j], j] = codes
        return filled

    def _as_places(self, rows: Matrix) -> Matrix:
        rows = rows.copy() if self._ordinal else rows
        for j, field in self._ordinal.items():
            rows[:, j] = field.ordered(rows[:, j])
        return rows
