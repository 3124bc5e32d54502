"""Rows sorted onto shelves, and each shelf into boxes of like rows, so that a search can pass over most of them.

It is a k-d tree of which two levels are kept. How the rows are divided decides the speed of a search, never its result.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..encoding import Field, Indices, Mask, Matrix, Vector
from .axes import Amounts, Levels

SHELF_ROWS = 65_536
SHELF_CELLS = 3_000_000
BOX_ROWS = 1_024
SAMPLE = 256
"""Rows that decide where a group is divided."""
RANKS = 127
GAP_PER_RANK = 0.9 / RANKS


def rows_on_a_shelf(fields: int) -> int:
    """A search holds one shelf at a time, and as many queries."""
    return min(SHELF_ROWS, SHELF_CELLS // max(fields, 1))


class Shelf(NamedTuple):
    rows: Indices
    """Box after box, and within a box in their own order."""
    sizes: Indices
    boxes: list[np.ndarray]
    """For each field, what each box holds."""


class Shelves:
    def __init__(self, rows: Matrix, fields: Sequence[Field]) -> None:
        self.rows = rows
        kinds = [Levels if field.is_category else Amounts for field in fields]
        is_number = np.array([not field.is_category for field in fields])
        keys = np.empty(rows.shape[::-1], dtype=np.uint8)
        for j, field in enumerate(fields):
            keys[j] = Levels.slots(rows[:, j]) if field.is_category else _ranks(rows[:, j], field)

        def described(members: Indices, sizes: Indices) -> list[np.ndarray]:
            columns = zip(kinds, rows[members].T.copy(), fields, strict=True)
            return [kind.boxes(values, field, sizes) for kind, values, field in columns]

        self.shelves: list[Shelf] = []
        outlines = []
        for members in _divide(keys, is_number, rows_on_a_shelf(len(fields))):
            groups = _divide(keys[:, members], is_number, BOX_ROWS)
            members, sizes = members[np.concatenate(groups)], np.array([len(group) for group in groups])
            self.shelves.append(Shelf(members, sizes, described(members, sizes)))
            outlines.append([_together(boxes) for boxes in self.shelves[-1].boxes])
        self.outlines = [np.array(shelves) for shelves in zip(*outlines, strict=True)]
        """For each field, what each shelf holds."""

    @property
    def order(self) -> Indices:
        """Like rows together. Many queries are answered much faster in this order."""
        return np.concatenate([shelf.rows for shelf in self.shelves])


def _together(boxes: np.ndarray) -> np.ndarray:
    if boxes.dtype == bool:
        return np.logical_or.reduce(boxes)
    return np.r_[np.fmin.reduce(boxes[:, 0]), np.fmax.reduce(boxes[:, 1:])]


def _ranks(values: Vector, field: Field) -> Indices:
    """From 1 to RANKS, and 0 for what is no amount."""
    is_amount = field.is_amount(values)
    amounts = values[is_amount]
    if not len(amounts):
        return is_amount.astype(np.intp)
    sample = np.sort(amounts[:: 1 + len(amounts) // 10_000])
    knots, counts = np.unique(sample[np.linspace(0, len(sample) - 1, RANKS - 1).astype(np.intp)], return_counts=True)
    middles = np.r_[np.cumsum(counts) - counts // 2, RANKS]
    return middles[np.searchsorted(knots, values)] * is_amount


def _divide(keys: NDArray[np.uint8], is_number: Mask, most: int) -> list[Indices]:
    """`keys` is (fields, rows)."""
    waiting, groups = [np.arange(keys.shape[1])] if keys.shape[1] else [], []
    while waiting:
        if len(members := waiting.pop()) <= most:
            groups.append(members)
            continue
        j, last = _best_cut(keys[:, members[:: max(1, len(members) // SAMPLE)]], is_number)
        below = keys[j, members] <= last
        if below.all() or not below.any():
            below = np.arange(len(members)) < len(members) // 2
        waiting += [members[~below], members[below]]
    return groups


def _best_cut(keys: NDArray[np.uint8], is_number: Mask) -> tuple[int, int]:
    """The field and the last key of the lower side that put the most distance between the most pairs of rows."""
    (fields, rows), slots = keys.shape, np.arange(RANKS + 1)
    counts = np.bincount((keys + len(slots) * np.arange(fields)[:, None]).ravel(), minlength=fields * len(slots))
    counts = counts.reshape(fields, -1)
    below = counts.cumsum(axis=1)
    gains = (below * (rows - below)).astype(float)
    # Amounts on two sides of a cut may still lie close together.
    sums, lower = (counts[is_number] * slots).cumsum(axis=1), below[is_number] - counts[is_number, :1]
    apart = (sums[:, -1:] - sums) / np.maximum(lower[:, -1:] - lower, 1) - sums / np.maximum(lower, 1)
    gains[is_number] *= np.where(lower > 0, np.square(apart * GAP_PER_RANK), 1)
    # A query that is blank in the field has to look on both sides.
    return divmod(int((gains * np.square(rows - counts[:, :1])).argmax()), len(slots))
