"""Functional dependencies: a column that another determines, such as an industry's group, is looked up, not drawn."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ...core.encoding import Indices, Matrix, Vector
from .stored import Array, Fitted

UNITS_PER_VALUE = 5
"""With fewer, a value stands for a unit, and looking up its other columns would copy that unit."""
SCREENED_ROWS = 2_000  # most pairs of columns fail on these, which spares a pass over the whole table


class FunctionalDependency(Fitted):
    source: int
    keys: Array
    values: Array

    @classmethod
    def fit(cls, rows: Matrix, source: int, column: int) -> Self:
        keys, first = np.unique(rows[:, source], return_index=True)
        return cls(source=source, keys=keys, values=rows[first, column])

    def look_up(self, rows: Matrix) -> Vector:
        found = np.searchsorted(self.keys, rows[:, self.source])
        return self.values[np.minimum(found, len(self.values) - 1)]


def find_dependencies(rows: Matrix, given: Sequence[int], units: Indices | None = None) -> dict[int, int]:
    """Each dependent column's determinant. No determinant, and no given column, is itself dependent."""
    distinct = np.array([len(np.unique(column, return_counts=True)[0]) for column in rows.T])
    count = len(rows) if units is None else np.count_nonzero(np.bincount(units))
    sources: dict[int, int] = {}
    for source in np.argsort(-distinct, kind="stable"):
        if source in sources or distinct[source] * UNITS_PER_VALUE > count:
            continue
        taken = {source, *given, *sources, *sources.values()}
        candidates = np.array([j for j in range(rows.shape[1]) if j not in taken and distinct[j] > 1], dtype=np.intp)
        for part in (rows[:SCREENED_ROWS], rows):
            if len(candidates):
                _, first, which = np.unique(part[:, source], return_index=True, return_inverse=True)
                others = np.nan_to_num(part[:, candidates], nan=np.inf)  # so that blanks are equal
                candidates = candidates[(others == others[first[which]]).all(axis=0)]
        sources |= dict.fromkeys(candidates.tolist(), int(source))
    return sources
