"""A number's values cut into quantile bins, which are the leaves of a balanced binary tree."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from ....core.encoding import Indices, Matrix, Vector
from ....core.heaps import find_heaps
from ..stored import Array, Fitted

ROWS_PER_BIN = 12  # on average, at the least, so that a branch's probability does not rest on a few people
MOST_BINS = 48  # besides heaps: each doubling adds a (row, node) pair for every row
SMOOTH_BINS = 6


class BinTree(Fitted):
    """Node i covers the sorted values from low[i] up to high[i]. Its children, if any, are left[i] and left[i] + 1."""

    values: Array
    """Every training value, sorted, repeats included."""
    low: Array
    high: Array
    left: Array
    """-1 at a leaf."""

    @classmethod
    def cut(cls, values: Vector, most: int) -> Self:
        values = np.sort(values)
        edges = _edges(values, most)
        nodes = [(0, len(values))]
        left = []
        for low, high in nodes:  # grows as it goes, breadth first
            inner = edges[np.searchsorted(edges, low, "right") : np.searchsorted(edges, high)]
            left.append(len(nodes) if len(inner) else -1)
            if len(inner):
                middle = inner[np.abs(inner - (low + high) / 2).argmin()]
                nodes += [(low, middle), (middle, high)]
        low, high = np.array(nodes).T
        return cls(values=values, low=low, high=high, left=np.array(left))

    @cached_property
    def middle(self) -> Indices:
        """The first rank that belongs to each node's right child."""
        return np.where(self.left >= 0, self.high[self.left], self.low)

    @cached_property
    def edge_scores(self) -> Matrix:
        """(3, nodes): where each node begins, divides and ends."""
        return self.score_at(np.array([self.low, self.middle, self.high]))

    @cached_property
    def node_features(self) -> Matrix:
        """(3, nodes): the amount at which each node divides, its size, and how much more heaped its right side is."""
        first, last = self.span(self.values)
        heaped = np.append(0, np.cumsum(np.log(last - first)))
        left, right = (
            (heaped[end] - heaped[start]) / np.maximum(end - start, 1)
            for start, end in ((self.low, self.middle), (self.middle, self.high))
        )
        amount = (self.values[self.middle - 1] + self.values[self.middle]) / 2
        return np.array([amount, self.high - self.low, right - left])

    def score_at(self, ranks: np.ndarray) -> Vector:
        """The normal score of a rank among the sorted values."""
        return ndtri((ranks + 0.5) / (len(self.values) + 1))

    def score_of(self, amounts: np.ndarray) -> np.ndarray:
        return self.score_at(np.mean(self.span(amounts), axis=0))

    def rank_at(self, scores: Vector) -> Vector:
        return ndtr(scores) * (len(self.values) + 1) - 0.5

    def span(self, values: Vector) -> tuple[Indices, Indices]:
        """Where each value's equals begin and end."""
        return np.searchsorted(self.values, values), np.searchsorted(self.values, values, "right")

    def paths(self, ranks: Indices) -> tuple[Indices, Indices, np.ndarray]:
        """Every (row, node) pair on the way to each rank, and whether it takes the right branch."""
        rows, nodes = np.arange(len(ranks)), np.zeros(len(ranks), dtype=np.intp)
        pairs = []
        while (onward := self.left[nodes] >= 0).any():
            rows, nodes = rows[onward], nodes[onward]
            goes_right = ranks[rows] >= self.middle[nodes]
            pairs.append((rows, nodes, goes_right))
            nodes = self.left[nodes] + goes_right
        rows, nodes, goes_right = (np.concatenate(parts) for parts in zip(*pairs, strict=True))
        return rows, nodes, goes_right


def _edges(values: Vector, most: int) -> Indices:
    """The ranks at which bins begin. A heap, such as zero income or 40 hours, is a bin of its own."""
    distinct, starts, counts = np.unique(values, return_index=True, return_counts=True)
    is_heap = np.isin(distinct, find_heaps(values, 0, max(ROWS_PER_BIN, len(values) / (2 * MOST_BINS)), ratio=0))
    spread = np.cumsum(np.where(is_heap, 0, counts))
    bins = int(np.clip(spread[-1] // ROWS_PER_BIN, 2, most))
    # Narrower in the tails, where a bin of equal share would span very different amounts.
    shares = (1 - np.cos(np.linspace(0, np.pi, bins + 1)[1:-1])) / 2
    cuts = np.minimum(np.searchsorted(spread, shares * spread[-1], "right"), len(starts) - 1)
    return np.unique(np.concatenate([starts[cuts], starts[is_heap], (starts + counts)[is_heap], starts[-1:]]))
