"""Columns that follow exactly from another, such as an industry's group. They are looked up, not drawn."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ...core.encoding import Indices, Matrix, Vector
from .stored import Array, Fitted

UNITS_PER_VALUE = 5
"""With fewer, a value stands for a unit, and looking up its other columns would copy that unit."""
FIRST_LOOK = 2_000


class Recode(Fitted):
    source: int
    keys: Array
    values: Array

    @classmethod
    def fit(cls, rows: Matrix, source: int, column: int) -> Self:
        keys, first = np.unique(_blanks_last(rows[:, source]), return_index=True)
        return cls(source=source, keys=keys, values=rows[first, column])

    def look_up(self, rows: Matrix) -> Vector:
        found = np.searchsorted(self.keys, _blanks_last(rows[:, self.source]))
        return self.values[np.minimum(found, len(self.values) - 1)]


def find_recodes(rows: Matrix, given: Sequence[int], units: Indices | None = None) -> dict[int, int]:
    """Each recoded column's source. A source is never itself a recode, and a given column is never one."""
    distinct = np.array([len(np.unique(_blanks_last(column), return_counts=True)[0]) for column in rows.T])
    count = len(rows) if units is None else np.count_nonzero(np.bincount(units))
    sources: dict[int, int] = {}
    for source in np.argsort(-distinct, kind="stable"):
        if source in sources or distinct[source] * UNITS_PER_VALUE > count:
            continue
        taken = {source, *given, *sources, *sources.values()}
        open_columns = np.array([j for j in range(rows.shape[1]) if j not in taken and distinct[j] > 1], dtype=np.intp)
        for part in (rows[:FIRST_LOOK], rows):
            if len(open_columns):
                _, first, which = np.unique(_blanks_last(part[:, source]), return_index=True, return_inverse=True)
                others = _blanks_last(part[:, open_columns])
                open_columns = open_columns[(others == others[first[which]]).all(axis=0)]
        sources |= dict.fromkeys(open_columns.tolist(), int(source))
    return sources


def _blanks_last(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.inf, values)
