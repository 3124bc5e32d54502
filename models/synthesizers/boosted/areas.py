"""Values that belong to an area or another group, such as a state's wage and its tuition fee.

Knowing one leaves only a few exact values of the other, with nothing smooth about them for a model to learn. So such
pairs are drawn from their two-way table, in the cells that enough units hold.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ....core.encoding import Field, Indices, Mask, Matrix, Vector
from ..dependencies import UNITS_PER_VALUE
from ..donors import BLANK
from ..stored import Array, Fitted
from .probabilities import stratified_uniforms, weighted_ranks

COMPARED_ROWS = 5_000  # enough to see the shares below
FEWEST_AREAS, UNITS_PER_AREA = 10, 10  # a model learns fewer areas itself, and smaller ones may be households
LEAST_AGREEMENT, LEAST_LIFT = 0.1, 3
"""Two rows of an area must share a number so often, and so many times more often than chance or a trend explains."""
MOST_CORRELATION = 0.7  # of ranks. An area's values are scattered
FEWEST_DIFFERENT = 100  # pairs of strangers that differ, as a nearly constant column agrees within anything
SOFT_UNITS = 15  # as for the values of a number
FEWEST_POOLED = 100  # a model of fewer units would describe them
NEARLY_ALWAYS = 0.95  # Cohen's kappa. A category that agrees less is left to its model, which has other predictors too


class AreaTable(Fitted):
    """Its cells are sorted by area. An area's last cell pools the values that too few of its units hold."""

    source: int
    areas: Array
    values: Array
    is_pooled: Array
    cumulative: Array

    @classmethod
    def fit(
        cls, source: int, areas: Vector, values: Vector, units: Indices, weights: Vector, softness: Vector | float = 0.0
    ) -> tuple[Self, Mask]:
        """Also gives the rows that the column's model is to learn from: the pooled ones, if they are enough.

        Whether a cell reaches a sharp threshold shows who holds it. A random `softness` from 0 to 1 raises each row's.
        """
        pairs = np.nan_to_num([areas, values], nan=BLANK)
        cells = np.unique(pairs, axis=1, return_inverse=True)[1]
        is_pooled = np.bincount(np.unique([cells, units], axis=1)[0])[cells] < UNITS_PER_VALUE + softness * SOFT_UNITS
        pairs[1, is_pooled] = BLANK
        (areas, pooled, values), cells = np.unique([pairs[0], is_pooled, pairs[1]], axis=1, return_inverse=True)
        cumulative = np.append(0, np.cumsum(np.bincount(cells, weights)))
        table = cls(source=source, areas=areas, values=values, is_pooled=pooled > 0, cumulative=cumulative)
        return table, is_pooled | (len(np.unique(units[is_pooled])) < FEWEST_POOLED)

    def draw(self, areas: Vector, modelled: Vector, rng: np.random.Generator) -> Vector:
        """A pooled cell, and an area that the table lacks, keep the `modelled` value."""
        low, high = (self.areas.searchsorted(np.nan_to_num(areas, nan=BLANK), side) for side in ("left", "right"))
        cells = weighted_ranks(self.cumulative, low, high, stratified_uniforms(low, rng))
        values = np.where(self.values[cells] == BLANK, np.nan, self.values[cells])
        return np.where((low == high) | self.is_pooled[cells], modelled, values)


def find_areas(
    rows: Matrix, fields: Sequence[Field], units: Indices, given: Sequence[int], drawn: Sequence[int]
) -> dict[int, int]:
    """Each drawn column's area, if it has one: a maximum spanning forest, in which a column comes after its area.

    The rows are in random order.
    """
    columns = [*given, *drawn]
    one_each = np.sort(np.unique(units, return_index=True)[1])[:COMPARED_ROWS]
    lifts = _lifts(rows[one_each][:, columns], [fields[j] for j in columns])
    lifts[:, : len(given)] = 0
    is_placed, sources = np.arange(len(columns)) < len(given), {}
    while (left := lifts * ~is_placed).any():
        if not left[is_placed].any():
            is_placed[left.sum(axis=1).argmax()] = True
            continue
        source, column = np.unravel_index((left * is_placed[:, None]).argmax(), left.shape)
        sources[columns[column]], is_placed[column] = columns[source], True
    return sources


def _lifts(rows: Matrix, fields: Sequence[Field]) -> Matrix:
    """(areas, columns): how many times more often than by chance two rows of an area agree. 0 if too seldom."""
    is_number = np.array([not field.is_category for field in fields])
    is_held = np.array([field.is_amount(values) for field, values in zip(fields, rows.T, strict=True)]).T
    codes = np.array([np.unique(values, return_inverse=True)[1] for values in rows.T], dtype=np.int16).T
    lifts, is_filled = np.zeros((len(fields), len(fields))), is_held.mean(axis=0) > 0.5

    centred = np.where(is_held, codes - (codes * is_held).sum(axis=0) / np.maximum(is_held.sum(axis=0), 1), 0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-9
    correlations = centred.T @ centred

    def agreement(one: Indices, other: Indices) -> list[Vector]:
        """The share of these pairs of rows that have the same value, and that have adjacent ones."""
        both, steps = is_held[one] & is_held[other], np.abs(codes[one] - codes[other])
        return [(((steps == step) & both).sum(axis=0) + 1) / (both.sum(axis=0) + 1) for step in (0, 1)]

    for area in np.flatnonzero(is_filled):
        order = (held := np.flatnonzero(is_held[:, area]))[np.argsort(codes[held, area], kind="stable")]
        together = np.diff(codes[order, area]) == 0
        if not FEWEST_AREAS <= 1 + (~together).sum() <= len(order) / UNITS_PER_AREA:
            continue
        same, near = agreement(order[:-1][together], order[1:][together])
        equal, adjacent = agreement(held[:-1], held[1:])
        is_lumpy = (same >= LEAST_AGREEMENT) & (same / equal >= LEAST_LIFT * np.maximum(near / adjacent, 1))
        # Where one column follows the other, as the children alive do those ever born, the pair is a person's own.
        is_lumpy &= np.abs(correlations[area]) < MOST_CORRELATION
        is_lumpy &= (rows == rows[:, [area]]).mean(axis=0) < LEAST_AGREEMENT
        is_settled = (same - equal > NEARLY_ALWAYS * (1 - equal)) & ((1 - equal) * len(order) > FEWEST_DIFFERENT)
        lifts[area] = np.where(is_filled & (is_settled | is_lumpy & is_number), same / equal, 0)
    np.fill_diagonal(lifts, 0)
    return lifts
