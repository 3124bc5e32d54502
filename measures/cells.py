"""Quantile binning: columns cut into a few cells, for cross-tabulations and keys."""

from collections.abc import Sequence

import numpy as np

from ..core.encoding import Field, Indices, Matrix, Vector
from ..core.heaps import find_heaps


class Binning:
    """Cell 0 is the blank. A number with more than `groups` values is cut at quantiles of the real rows.

    A special code has a cell of its own, and so has a heap, such as zero, that would fill a quantile group.
    """

    def __init__(self, real: Matrix, fields: Sequence[Field], groups: int, most_levels: int | None = None) -> None:
        self.edges = [
            np.arange(min(field.levels or 0, most_levels or np.inf)) + 0.5
            if field.is_category
            else _edges(values, field, groups)
            for field, values in zip(fields, real.T, strict=True)
        ]
        self.sizes = [len(edges) + 2 for edges in self.edges]

    def of(self, rows: Matrix) -> Indices:
        return np.array([self.column(values, j) for j, values in enumerate(rows.T)]).T

    def column(self, values: Vector, j: int) -> Indices:
        return np.where(np.isnan(values), 0, np.searchsorted(self.edges[j], values) + 1)


def combine(first: Indices, second: Indices) -> Indices:
    """One number, from 0 up, for each distinct pair of cells."""
    cells = first * (second.max(initial=0) + 1) + second
    if cells.max(initial=0) > len(cells):
        return np.unique(cells, return_inverse=True)[1]
    is_used = np.zeros(cells.max(initial=0) + 1, dtype=bool)
    is_used[cells] = True
    return (np.cumsum(is_used) - 1)[cells]


def _edges(values: Vector, field: Field, groups: int) -> Vector:
    """Each cell's largest value."""
    amounts = values[field.is_amount(values)]
    distinct = np.unique(amounts)
    own = np.concatenate([find_heaps(amounts, 0, fewest=len(amounts) / groups, ratio=0), field.special_codes])
    shares = np.arange(1, groups) / groups
    edges = distinct if len(distinct) <= groups else np.quantile(amounts, shares, method="lower")
    return np.unique(np.concatenate([edges, own, np.nextafter(own, -np.inf)]))
