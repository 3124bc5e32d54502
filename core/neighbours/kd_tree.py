"""A k-d tree (Bentley 1975) with bounding boxes, so that a search can prune most of the rows.

Two levels are kept, subtrees and their leaves, so that each is searched in a few array operations. How the rows are
split decides the speed of a search, never its result.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..encoding import Field, Indices, Mask, Matrix, Vector
from .axes import CategoryAxes, NumberAxes

SUBTREE_ROWS, SUBTREE_CELLS = 65_536, 3_000_000
"""These bound the memory of a search, which holds one subtree at a time, and as many queries."""
LEAF_ROWS = 1_024
"""Large, as a leaf is searched by one matrix product."""
SAMPLE = 256
"""Rows that choose a split. A rough one serves."""
RANKS = 127
DISTANCE_PER_RANK = 0.9 / RANKS
"""A number is split on a rank that fits a byte. Its whole range counts for a little less than a change of level."""


def rows_in_a_subtree(fields: int) -> int:
    return min(SUBTREE_ROWS, SUBTREE_CELLS // max(fields, 1))


class Subtree(NamedTuple):
    rows: Indices
    """Leaf after leaf, and within a leaf in their own order."""
    sizes: Indices
    boxes: list[np.ndarray]
    """For each field, the bounding box of each leaf."""


class KdTree:
    def __init__(self, rows: Matrix, fields: Sequence[Field]) -> None:
        self.rows = rows
        kinds = [CategoryAxes if field.is_category else NumberAxes for field in fields]
        is_number = np.array([not field.is_category for field in fields])
        keys = np.empty(rows.shape[::-1], dtype=np.uint8)
        for j, field in enumerate(fields):
            keys[j] = CategoryAxes.slots(rows[:, j]) if field.is_category else _ranks(rows[:, j], field)

        self.subtrees: list[Subtree] = []
        for members in _split(keys, is_number, rows_in_a_subtree(len(fields))):
            leaves = _split(keys[:, members], is_number, LEAF_ROWS)
            members, sizes = members[np.concatenate(leaves)], np.array([len(leaf) for leaf in leaves])
            columns = zip(kinds, rows[members].T.copy(), fields, strict=True)
            boxes = [kind.bounding_boxes(values, field, sizes) for kind, values, field in columns]
            self.subtrees.append(Subtree(members, sizes, boxes))
        by_field = zip(*(subtree.boxes for subtree in self.subtrees), strict=True)
        self.boxes = [np.array([_enclosing(leaves) for leaves in boxes]) for boxes in by_field]
        """For each field, the bounding box of each subtree."""

    @property
    def order(self) -> Indices:
        """Like rows together. Many queries are answered much faster in this order."""
        return np.concatenate([subtree.rows for subtree in self.subtrees])


def _enclosing(boxes: np.ndarray) -> np.ndarray:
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


def _split(keys: NDArray[np.uint8], is_number: Mask, most: int) -> list[Indices]:
    """`keys` is (fields, rows)."""
    waiting, groups = [np.arange(keys.shape[1])] if keys.shape[1] else [], []
    while waiting:
        if len(members := waiting.pop()) <= most:
            groups.append(members)
            continue
        j, last = _best_split(keys[:, members[:: max(1, len(members) // SAMPLE)]], is_number)
        below = keys[j, members] <= last
        if below.all() or not below.any():
            below = np.arange(len(members)) < len(members) // 2
        waiting += [members[~below], members[below]]
    return groups


def _best_split(keys: NDArray[np.uint8], is_number: Mask) -> tuple[int, int]:
    """The field and the last key of the lower side that put the most distance between the most pairs of rows."""
    (fields, rows), slots = keys.shape, np.arange(RANKS + 1)
    counts = np.bincount((keys + len(slots) * np.arange(fields)[:, None]).ravel(), minlength=fields * len(slots))
    counts = counts.reshape(fields, -1)
    below = counts.cumsum(axis=1)
    gains = (below * (rows - below)).astype(float)
    # Numbers on two sides of a split may still lie close together.
    sums, lower = (counts[is_number] * slots).cumsum(axis=1), below[is_number] - counts[is_number, :1]
    apart = (sums[:, -1:] - sums) / np.maximum(lower[:, -1:] - lower, 1) - sums / np.maximum(lower, 1)
    gains[is_number] *= np.where(lower > 0, np.square(apart * DISTANCE_PER_RANK), 1)
    # A query that is blank in the field has to look on both sides.
    return divmod(int((gains * np.square(rows - counts[:, :1])).argmax()), len(slots))
