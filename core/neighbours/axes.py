"""Where a cell lies in the space of the neighbour search, and a lower bound on its distance to a bounding box.

A different level costs 1 in squared distance, and so does a blank where the query has a value. A number is placed
mostly by its rank, so that dense ranges are told apart, and partly by its size, so that a far outlier stays far.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..encoding import Field, Indices, Mask, Vector

Points = NDArray[np.float32]

WIDEST_CATEGORY = 16
"""Axes for one category. The cost of a search grows with the number of axes."""
FARTHEST_SIZE = 50
"""In standard deviations. A wilder value would swamp the other fields in single precision."""
MOST_KNOTS = 50_000
"""Keeps the table of ranks small, for an error in rank of at most its reciprocal."""
MOST_SLOTS = 128
"""Levels that a bounding box tells apart: as many as the k-d tree has keys for a number."""
FAR = 1e4
"""Beyond any real distance. Infinity would make NaN when it is multiplied by zero."""


class Weights(NamedTuple):
    """How a number is placed on its axis."""

    rank: float = 0.0
    """From 0 to 1."""
    standard_rank: float = 0.0
    """In standard deviations of the ranks, which sets the few nonzero amounts of a sparse column far out."""
    size: float = 0.0
    """In standard deviations."""


class CategoryAxes:
    """One-hot coding, or for many levels a random projection of it."""

    def __init__(self, field: Field) -> None:
        count = (field.levels or 0) + 2  # an unseen level, and the blank
        if count <= WIDEST_CATEGORY:
            corners = np.eye(count)
        else:
            corners = np.random.default_rng(0).standard_normal((count, WIDEST_CATEGORY))
            corners /= np.linalg.norm(corners, axis=1, keepdims=True)
        self._corners = (corners / np.sqrt(2)).astype(np.float32)
        self.width = self._corners.shape[1]
        slots = np.roll(self._corners, 1, axis=0)[:MOST_SLOTS]
        self._distances = np.square(slots[:, None] - slots).sum(axis=2)
        self._distances[0] = 0  # a query's blank is ignored
        if count > MOST_SLOTS:
            self._distances[-1] = self._distances[:, -1] = 0

    @staticmethod
    def slots(values: Vector) -> Indices:
        """The blank comes first, and the rarest levels share the last."""
        return np.minimum(_codes(values) + 1, MOST_SLOTS - 1)

    @classmethod
    def bounding_boxes(cls, values: Vector, field: Field, sizes: Indices) -> Mask:
        """(leaves, slots): the levels that each leaf holds. `values` are in runs of these `sizes`, one run a leaf."""
        held = np.zeros((len(sizes), min((field.levels or 0) + 2, MOST_SLOTS)), dtype=bool)
        held[np.arange(len(sizes)).repeat(sizes), cls.slots(values)] = True
        return held

    def place(self, values: Vector) -> Points:
        return self._corners.take(_codes(values), axis=0)

    def add_lower_bounds(self, bounds: Points, values: Vector, boxes: np.ndarray) -> None:
        """`bounds` is (boxes, values). Each gains the least squared distance in this field."""
        if (least := np.where(boxes[:, None], self._distances, np.float32(FAR)).min(axis=2)).any():
            bounds += least.take(self.slots(values), axis=1)


class NumberAxes:
    """One axis for the amount, one for a blank and one for each special code."""

    def __init__(self, values: Vector, field: Field, weights: Weights) -> None:
        self._field, self._by_size = field, weights.size
        self.width = 2 + len(field.special_codes)
        amounts = values[field.is_amount(values)]
        amounts = amounts if len(amounts) else np.zeros(1)
        distinct, counts = np.unique(amounts, return_counts=True)
        ranks = (np.cumsum(counts) - counts / 2) / len(amounts) - 0.5
        scale = weights.rank + weights.standard_rank / (np.sqrt(np.average(ranks**2, weights=counts)) or 1)
        # Of millions of values, those on either side of each small step in rank are enough to interpolate between.
        steps = np.diff(np.floor(ranks * MOST_KNOTS), prepend=-np.inf, append=np.inf) > 0
        knots = steps[:-1] | steps[1:] | (len(distinct) <= 2 * MOST_KNOTS)
        self._values, self._ranks = distinct[knots], ranks[knots] * scale
        self._mean, self._deviation = amounts.mean(), amounts.std() or 1.0

    @staticmethod
    def bounding_boxes(values: Vector, field: Field, sizes: Indices) -> np.ndarray:
        """(leaves, 3): each leaf's least and greatest amount, and whether it holds anything but amounts."""
        is_amount, starts = field.is_amount(values), np.cumsum(sizes) - sizes
        amounts = np.where(is_amount, values, np.nan)
        ends = [extreme.reduceat(amounts, starts) for extreme in (np.fmin, np.fmax)]
        return np.column_stack([*ends, np.logical_or.reduceat(~is_amount, starts)])

    def place(self, values: Vector) -> Points:
        flags = [np.isnan(values), *(values == code for code in self._field.special_codes)]
        points = np.empty((len(values), self.width), dtype=np.float32)
        points[:, 0] = np.where(self._field.is_amount(values), self._position(values), 0)
        points[:, 1:] = np.transpose(flags)
        return points

    def add_lower_bounds(self, bounds: Points, values: Vector, boxes: np.ndarray) -> None:
        is_amount, ends = self._field.is_amount(values), self._position(boxes[:, :2])
        positions, ends = np.where(is_amount, self._position(values), 0), np.where(np.isnan(ends), FAR, ends)
        least = np.maximum(positions, ends[:, :1])
        np.minimum(least, ends[:, 1:], out=least)
        least -= positions
        least *= least
        if boxes[:, 2].any():
            np.minimum(least, np.where(boxes[:, 2:], 1, np.inf).astype(np.float32), out=least)
        if not is_amount.all():
            least *= is_amount.astype(np.float32)
        bounds += least

    def _position(self, values: np.ndarray) -> Points:
        size = np.clip((values - self._mean) / self._deviation, -FARTHEST_SIZE, FARTHEST_SIZE)
        return (np.interp(values, self._values, self._ranks) + self._by_size * size).astype(np.float32)


def _codes(values: Vector) -> Indices:
    return np.fmax(values, -1).astype(np.intp)
