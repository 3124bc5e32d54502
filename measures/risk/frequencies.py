"""The cells of the frequency tables that the counting attacks read."""

from collections.abc import Sequence

import numpy as np

from ...core.encoding import Field, Indices, Matrix
from ..cells import Binning

MOST_VALUES, GROUPS = 400, 20  # a number with more values than the first is cut into so many quantile groups
BASELINE_MARGIN = 0.02
"""How far an attack's AUC may exceed what it gets from tables that are published anyway."""


class Cells:
    def __init__(self, real: Matrix, fields: Sequence[Field], distinct: Sequence[int]) -> None:
        """`distinct` counts each field's real values."""
        self._binnings = [
            Binning(real[:, [j]], [field], MOST_VALUES if count <= MOST_VALUES else GROUPS, MOST_VALUES)
            for j, (field, count) in enumerate(zip(fields, distinct, strict=True))
        ]
        self.sizes = [binning.sizes[0] for binning in self._binnings]

    def of(self, rows: Matrix, j: int) -> Indices:
        return self._binnings[j].column(rows[:, j], 0)

    def counts(self, rows: Matrix, j: int) -> Indices:
        return np.bincount(self.of(rows, j), minlength=self.sizes[j])
