"""Exact k-nearest-neighbour search on encoded rows, by branch and bound over a k-d tree.

A query is compared on the cells that it has: its empty cells are ignored. So filling in a record's blanks cannot hide
a copy of it, and blanking a query's column is how a caller says that the column is unknown.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..encoding import Field, Indices, Mask, Matrix, Vector
from ..parallel import in_parallel, threads
from .axes import CategoryAxes, NumberAxes, Points, Weights
from .kd_tree import KdTree, Subtree, rows_in_a_subtree

FEWEST_QUERIES = 256
"""For a thread of their own, since each thread lays out the references again."""
QUERIES_AT_ONCE, ROWS_IN_CACHE = 1_024, 4_096
"""These keep the working arrays to a few megabytes."""
ROUNDING = 1e-5
"""More than single precision loses of a squared distance, as a share of the numbers involved."""

BLEND = Weights(rank=1.6, size=0.12)
"""The two quartiles then lie 0.8 apart by rank, nearly as far as two levels. Size matters in the tails alone."""


class Neighbours(NamedTuple):
    """Both are (queries, k), nearest first. Ties that rounding does not settle go to the earlier reference."""

    distances: Matrix
    indices: Indices


class Space:
    def __init__(self, rows: Matrix, fields: Sequence[Field], weights: Weights = BLEND) -> None:
        """`rows` set the scale of each number."""
        self._fields = fields
        self._axes = [
            CategoryAxes(field) if field.is_category else NumberAxes(values, field, weights)
            for values, field in zip(rows.T, fields, strict=True)
        ]
        self._widths = np.array([axis.width for axis in self._axes])
        self._numbers = [j for j, field in enumerate(fields) if not field.is_category]

    def nearest(
        self,
        queries: Matrix,
        references: Matrix | KdTree,
        k: int = 1,
        skip: Indices | None = None,
        owners: Indices | None = None,
        *,
        within: Vector | float = np.inf,
        enough: Vector | float = -1.0,
    ) -> Neighbours:
        """The k nearest references to each query. References that serve several searches can be given as a tree.

        `skip` gives each query an owner whose references it passes over, or -1. `owners` gives each reference's
        owner; by default it is the reference's own index.

        Two settings save time. Nothing beyond `within` is sought, and a query is settled by any k references as near
        as `enough`. A distance outside these two is only an upper bound.
        """
        tree = references if isinstance(references, KdTree) else KdTree(references, self._fields)
        found = Neighbours(np.full((len(queries), k), np.inf), np.zeros((len(queries), k), dtype=np.intp))
        limits = np.broadcast_to(within, len(queries)), np.broadcast_to(enough, len(queries))
        search = _Search(self, queries, tree, found, skip, owners, *limits)
        batches = max(
            -(-len(queries) // rows_in_a_subtree(len(self._fields))), min(threads(), len(queries) // FEWEST_QUERIES)
        )
        if batches and tree.subtrees:
            in_parallel(search.run, np.array_split(np.arange(len(queries)), batches))
        return found

    def lower_bounds(self, queries: Matrix, boxes: list[np.ndarray]) -> Points:
        """(boxes, queries): no row in the bounding box is nearer than this, in squared distance."""
        bounds = np.zeros((len(boxes[0]), len(queries)), dtype=np.float32)
        for part in _parts(len(queries)) if len(bounds) > 1 else []:
            for axis, values, held in zip(self._axes, queries[part].T.copy(), boxes, strict=True):
                axis.add_lower_bounds(bounds[:, part], values, held)
        return bounds

    def as_references(self, rows: Matrix) -> Points:
        """Laid out so that one matrix product with the queries ranks them.

        Over the known fields j: sum |q_j - r_j|^2 = |q|^2 + [-2q, known] . [r, |r_j|^2]. For a category |r_j|^2 is
        always a half, so it needs no place.
        """
        points = np.empty((len(rows), self._widths.sum() + len(self._numbers)), dtype=np.float32)
        for part in _parts(len(rows)):
            blocks = [axis.place(values) for axis, values in zip(self._axes, rows[part].T.copy(), strict=True)]
            squares = [np.einsum("ij,ij->i", blocks[j], blocks[j])[:, None] for j in self._numbers]
            np.concatenate([*blocks, *squares], axis=1, out=points[part])
        return points

    def as_queries(self, rows: Matrix) -> "_Queries":
        known, width = ~np.isnan(rows), self._widths.sum()
        factors, counted = self.as_references(rows), np.repeat(known, self._widths, axis=1)
        squares = (factors[:, width:] * known[:, self._numbers]).sum(axis=1)
        own = squares + known.sum(axis=1) - known[:, self._numbers].sum(axis=1)
        factors[:, :width] *= counted * np.int8(-2)
        factors[:, width:] = known[:, self._numbers]
        return _Queries(factors, counted, own - ROUNDING * (1 + own))


def _parts(rows: int) -> list[slice]:
    return [slice(start, start + ROWS_IN_CACHE) for start in range(0, rows, ROWS_IN_CACHE)]


class _Queries(NamedTuple):
    factors: Points
    counted: Mask
    """Which axes belong to a cell that the query has."""
    own: Vector
    """What the matrix product lacks of the squared distance, less a margin for rounding."""


class _Search(NamedTuple):
    space: Space
    queries: Matrix
    tree: KdTree
    found: Neighbours
    skip: Indices | None
    owners: Indices | None
    within: Vector
    enough: Vector

    def run(self, asked: Indices) -> None:
        for subtree, places in self._visits(asked, self.space.lower_bounds(self.queries[asked], self.tree.boxes)):
            self._search_subtree(self.tree.subtrees[subtree], asked[places])

    def _squared_radius(self, asked: Indices) -> Vector:
        """The squared distance within which a reference still matters."""
        last = self.found.distances[asked, -1]
        is_settled = (last <= self.enough[asked]) & (last < np.inf)
        return np.where(is_settled, -np.inf, np.square(np.minimum(last, self.within[asked])) * (1 + ROUNDING))

    def _visits(self, asked: Indices, bounds: Points) -> Iterator[tuple[int, Indices]]:
        """Each node with the queries that must look in it. The nearest comes first, and so prunes most others."""
        everyone, closest = np.arange(len(asked)), bounds.argmin(axis=0)
        in_range = np.flatnonzero(bounds[closest, everyone] <= self._squared_radius(asked))
        order = in_range[np.argsort(closest[in_range], kind="stable")]
        nodes, starts = np.unique(closest[order], return_index=True)
        yield from zip(nodes, np.split(order, starts[1:]), strict=False)
        bounds[closest, everyone] = np.nan
        is_open = bounds <= self._squared_radius(asked).astype(np.float32)
        for node in np.flatnonzero(is_open.any(axis=1)):
            places = np.flatnonzero(is_open[node])
            if len(places := places[bounds[node, places] <= self._squared_radius(asked[places])]):
                yield int(node), places

    def _search_subtree(self, subtree: Subtree, asked: Indices) -> None:
        rows = self.queries[asked]
        bounds = self.space.lower_bounds(rows, subtree.boxes)
        is_needed = (bounds <= self._squared_radius(asked).astype(np.float32)).any(axis=1)
        if not is_needed.any():
            return
        members, sizes = subtree.rows[is_needed.repeat(subtree.sizes)], subtree.sizes[is_needed]
        queries, ends = self.space.as_queries(rows), np.cumsum(sizes)
        points = self.space.as_references(self.tree.rows[members])
        for leaf, places in self._visits(asked, bounds[is_needed]):
            inside = slice(ends[leaf] - sizes[leaf], ends[leaf])
            for start in range(0, len(places), QUERIES_AT_ONCE):
                part = places[start : start + QUERIES_AT_ONCE]
                self._search_leaf(points[inside], members[inside], queries, part, asked[part])

    def _search_leaf(self, points: Points, rows: Indices, queries: _Queries, places: Indices, asked: Indices) -> None:
        scores = queries.factors[places] @ points.T
        in_range = np.flatnonzero(scores.min(axis=1) + queries.own[places] <= self._squared_radius(asked))
        if not len(in_range):
            return
        scores, places, asked, each = scores[in_range], places[in_range], asked[in_range], np.arange(len(in_range))
        if self.skip is not None:
            scores[self.skip[asked, None] == (rows if self.owners is None else self.owners[rows])] = np.inf
        counted, k = queries.counted[places], self.found.distances.shape[1]
        placed = queries.factors[places, : counted.shape[1]] / -2
        distances, indices = (np.tile(side[asked], 2) for side in self.found)
        for place in range(k, 2 * k):  # for a small k, faster than a partition
            best = scores.argmin(axis=1)
            # The product loses small distances to rounding, so the winners are measured again.
            apart = (placed - points[best, : counted.shape[1]]) * counted
            exact = np.sqrt(np.einsum("ij,ij->i", apart, apart))
            distances[:, place], indices[:, place] = np.where(scores[each, best] < np.inf, exact, np.inf), rows[best]
            scores[each, best] = np.inf
        kept = each[:, None], np.lexsort((indices, distances))[:, :k]
        self.found.distances[asked], self.found.indices[asked] = distances[kept], indices[kept]
