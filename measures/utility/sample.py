"""Encoded rows with the unit of each. Rows of one unit are not independent, so they are resampled together."""

from typing import NamedTuple

import numpy as np

from ...core.encoding import Indices, Matrix


class Sample(NamedTuple):
    """Whole units in a random order, so that its first rows are a sample too."""

    rows: Matrix
    units: Indices

    @classmethod
    def of(cls, rows: Matrix) -> "Sample":
        """Each row is a unit."""
        return cls(rows, np.arange(len(rows)))

    def head(self, count: int) -> "Sample":
        return Sample(self.rows[:count], self.units[:count])

    def folds(self, count: int) -> Indices:
        """Each row's fold. The units are dealt out in turn, as they come."""
        _, first_rows, units = np.unique(self.units, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(first_rows))[units] % count
