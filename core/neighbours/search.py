"""The one neighbour search, on encoded rows. It is exact: it passes over a box of rows only if none can be near enough.

A query is compared on the cells that it has: its empty cells are ignored. So filling in a record's blanks cannot hide
a copy of it, and blanking a query's column is how a caller says that the column is unknown.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..encoding import Field, Indices, Mask, Matrix, Vector
from ..parallel import in_parallel, threads
from .axes import Amounts, Levels, Points, Weights
from .kd_tree import Shelf, Shelves, rows_on_a_shelf

FEWEST_QUERIES = 256
QUERIES_AT_ONCE = 1_024
ROWS_IN_CACHE = 4_096
ROUNDING = 1e-5
"""More than single precision loses of a squared distance, as a share of the numbers involved."""

BLEND = Weights(rank=1.6, size=0.12)


class Neighbours(NamedTuple):
    """Both are (queries, k), nearest first. Ties that rounding does not settle go to the earlier reference."""

    distances: Matrix
    indices: Indices


class Space:
    def __init__(self, rows: Matrix, fields: Sequence[Field], weights: Weights = BLEND) -> None:
        """`rows` set the scale of each number."""
        self._fields = fields
        self._axes = [
            Levels(field) if field.is_category else Amounts(values, field, weights)
            for values, field in zip(rows.T, fields, strict=True)
        ]
        self._widths = np.array([axis.width for axis in self._axes])
        self._numbers = [j for j, field in enumerate(fields) if not field.is_category]

    def nearest(
        self,
        queries: Matrix,
        references: Matrix | Shelves,
        k: int = 1,
        skip: Indices | None = None,
        owners: Indices | None = None,
        *,
        within: Vector | float = np.inf,
        enough: Vector | float = -1.0,
    ) -> Neighbours:
        """The k nearest references to each query. References that serve several searches can be shelved once.

        `skip` gives each query an owner whose references it passes over, or -1. `owners` gives each reference's
        owner; by default it is the reference's own index.

        Two settings save time. Nothing beyond `within` is sought, and a query is settled by any k references as near
        as `enough`. A distance outside these two is only an upper bound.
        """
        shelves = references if isinstance(references, Shelves) else Shelves(references, self._fields)
        found = Neighbours(np.full((len(queries), k), np.inf), np.zeros((len(queries), k), dtype=np.intp))
        limits = np.broadcast_to(within, len(queries)), np.broadcast_to(enough, len(queries))
        search = _Search(self, queries, shelves, found, skip, owners, *limits)
        batches = max(
            -(-len(queries) // rows_on_a_shelf(len(self._fields))), min(threads(), len(queries) // FEWEST_QUERIES)
        )
        if batches and shelves.shelves:
            in_parallel(search.run, np.array_split(np.arange(len(queries)), batches))
        return found

    def gaps(self, queries: Matrix, boxes: list[np.ndarray]) -> Points:
        """(boxes, queries): no row in the box is nearer than this, in squared distance."""
        gaps = np.zeros((len(boxes[0]), len(queries)), dtype=np.float32)
        for part in _parts(len(queries)) if len(gaps) > 1 else []:
            for axis, values, held in zip(self._axes, queries[part].T.copy(), boxes, strict=True):
                axis.add_gaps(gaps[:, part], values, held)
        return gaps

    def as_references(self, rows: Matrix) -> Points:
        """Laid out so that one matrix product with the queries ranks them.

        Over the known fields j: sum |q_j - r_j|^2 = |q|^2 + [-2q, known] . [r, |r_j|^2]. For a category |r_j|^2 is
        always a half, so it needs no place.
        """
        points = np.empty((len(rows), self._widths.sum() + len(self._numbers)), dtype=np.float32)
        for part in _parts(len(rows)):
            blocks = self._place(rows[part])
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

    def _place(self, rows: Matrix) -> list[Points]:
        return [axis.place(values) for axis, values in zip(self._axes, rows.T.copy(), strict=True)]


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
    shelves: Shelves
    found: Neighbours
    skip: Indices | None
    owners: Indices | None
    within: Vector
    enough: Vector

    def run(self, asked: Indices) -> None:
        for shelf, places in self._visits(asked, self.space.gaps(self.queries[asked], self.shelves.outlines)):
            self._search_shelf(self.shelves.shelves[shelf], asked[places])

    def _reach(self, asked: Indices) -> Vector:
        """The squared distance within which a reference still matters."""
        last = self.found.distances[asked, -1]
        is_settled = (last <= self.enough[asked]) & (last < np.inf)
        return np.where(is_settled, -np.inf, np.square(np.minimum(last, self.within[asked])) * (1 + ROUNDING))

    def _visits(self, asked: Indices, gaps: Points) -> Iterator[tuple[int, Indices]]:
        """Each box with the queries that must look in it. The likeliest comes first, and so rules out most others."""
        everyone, likeliest = np.arange(len(asked)), gaps.argmin(axis=0)
        hopeful = np.flatnonzero(gaps[likeliest, everyone] <= self._reach(asked))
        order = hopeful[np.argsort(likeliest[hopeful], kind="stable")]
        boxes, starts = np.unique(likeliest[order], return_index=True)
        yield from zip(boxes, np.split(order, starts[1:]), strict=False)
        gaps[likeliest, everyone] = np.nan
        is_open = gaps <= self._reach(asked).astype(np.float32)
        for box in np.flatnonzero(is_open.any(axis=1)):
            places = np.flatnonzero(is_open[box])
            if len(places := places[gaps[box, places] <= self._reach(asked[places])]):
                yield int(box), places

    def _search_shelf(self, shelf: Shelf, asked: Indices) -> None:
        rows = self.queries[asked]
        gaps = self.space.gaps(rows, shelf.boxes)
        is_needed = (gaps <= self._reach(asked).astype(np.float32)).any(axis=1)
        if not is_needed.any():
            return
        members, sizes = shelf.rows[is_needed.repeat(shelf.sizes)], shelf.sizes[is_needed]
        queries, points, ends = (
            self.space.as_queries(rows),
            self.space.as_references(self.shelves.rows[members]),
            np.cumsum(sizes),
        )
        for box, places in self._visits(asked, gaps[is_needed]):
            inside = slice(ends[box] - sizes[box], ends[box])
            for start in range(0, len(places), QUERIES_AT_ONCE):
                part = places[start : start + QUERIES_AT_ONCE]
                self._search_box(points[inside], members[inside], queries, part, asked[part])

    def _search_box(self, points: Points, members: Indices, queries: _Queries, places: Indices, asked: Indices) -> None:
        scores = queries.factors[places] @ points.T
        hopeful = np.flatnonzero(scores.min(axis=1) + queries.own[places] <= self._reach(asked))
        if not len(hopeful):
            return
        scores, places, asked, rows = scores[hopeful], places[hopeful], asked[hopeful], np.arange(len(hopeful))
        if self.skip is not None:
            scores[self.skip[asked, None] == (members if self.owners is None else self.owners[members])] = np.inf
        counted, k = queries.counted[places], self.found.distances.shape[1]
        placed = queries.factors[places, : counted.shape[1]] / -2
        distances, indices = (np.tile(side[asked], 2) for side in self.found)
        for place in range(k, 2 * k):  # for a small k, faster than a partition
            best = scores.argmin(axis=1)
            # The product loses small distances to rounding, so the winners are measured again.
            apart = (placed - points[best, : counted.shape[1]]) * counted
            exact = np.sqrt(np.einsum("ij,ij->i", apart, apart))
            distances[:, place], indices[:, place] = np.where(scores[rows, best] < np.inf, exact, np.inf), members[best]
            scores[rows, best] = np.inf
        kept = rows[:, None], np.lexsort((indices, distances))[:, :k]
        self.found.distances[asked], self.found.indices[asked] = distances[kept], indices[kept]
