"""The cells of the frequency tables that the counting attacks read."""

import numpy as np

from ...core.encoding import Indices, Matrix
from ..cells import Binning
from .records import Records

MOST_VALUES, GROUPS = 400, 20  # a number with more values than the first is cut into so many quantile groups
BASELINE_MARGIN = 0.02
"""How far an attack's AUC may exceed what it gets from tables that are published anyway."""


class Cells:
    def __init__(self, records: Records) -> None:
        self._binnings = [
            Binning(records.rows[:, [j]], [field], MOST_VALUES if distinct <= MOST_VALUES else GROUPS, MOST_VALUES)
            for j, (field, distinct) in enumerate(zip(records.fields, records.distinct, strict=True))
        ]
        self.sizes = [binning.sizes[0] for binning in self._binnings]

    def of(self, rows: Matrix, j: int) -> Indices:
        return self._binnings[j].column(rows[:, j], 0)

    def counts(self, rows: Matrix, j: int) -> Indices:
        return np.bincount(self.of(rows, j), minlength=self.sizes[j])
