"""Thousands of predicates, each a conjunction of range conditions, tried on a table by a bitmap index.

A chunk of rows gives each distinct condition one bit for each row, so that a predicate is a few bitwise ANDs.
"""

from collections.abc import Iterator

import numpy as np

from ...core.encoding import Indices, Matrix

ROWS_AT_ONCE = 4_096  # keeps the bitmaps small, and a settled predicate is spared the later chunks


class Predicates:
    def __init__(self, columns: Indices, low: Matrix, high: Matrix) -> None:
        """All are (predicates, conditions). A condition is low <= cell <= high. A column of -1 ends a predicate."""
        self._lengths = (columns >= 0).sum(axis=1)
        self._conditions, self._count, self._by_column = np.zeros(columns.shape, dtype=np.intp), 0, []
        for j in np.unique(columns[columns >= 0]):
            here = columns == j
            edges, ends = np.unique([low[here], np.nextafter(high[here], np.inf)], return_inverse=True)
            ranges = np.ravel_multi_index(ends.reshape(2, -1), (len(edges),) * 2)
            distinct, which = np.unique(ranges, return_inverse=True)
            self._conditions[here] = self._count + which
            self._by_column.append((j, edges, *np.divmod(distinct, len(edges)), self._count))
            self._count += len(distinct)

    def lengths_that_isolate(self, rows: Matrix) -> Indices:
        """How many conditions of predicate i leave only row i, which meets them all. Zero if more rows do."""
        shared = np.zeros(len(self._lengths), dtype=np.intp)
        for start, met in self._chunks(rows):
            asked = np.flatnonzero(shared < self._lengths)
            bits = np.full((len(asked), met.shape[1]), ~np.uint64(0))
            own = np.flatnonzero((asked >= start) & (asked < start + ROWS_AT_ONCE))
            word, bit = _bit(asked[own] - start)
            bits[own, word] ^= bit
            for step, alive, _ in self._narrow(asked, bits, met, self._lengths):
                shared[alive] = np.maximum(shared[alive], step)
        return np.where(shared < self._lengths, shared + 1, 0)

    def only_match(self, rows: Matrix, lengths: Indices) -> Indices:
        """The one row that meets so many conditions of each predicate, or -1."""
        counts, found = np.zeros((2, len(lengths)), dtype=np.intp)
        for start, met in self._chunks(rows):
            asked = np.flatnonzero((counts < 2) & (lengths > 0))
            every_row = np.full((len(asked), met.shape[1]), ~np.uint64(0))
            for step, alive, bits in self._narrow(asked, every_row, met, lengths):
                done, bits = alive[lengths[alive] == step], bits[lengths[alive] == step]
                counts[done] += np.bitwise_count(bits).sum(axis=1, dtype=np.intp)
                found[done] = start + 64 * bits.argmax(axis=1) + np.bitwise_count(bits.max(axis=1) - np.uint64(1))
        return np.where(counts == 1, found, -1)

    def _narrow(
        self, asked: Indices, bits: np.ndarray, met: np.ndarray, lengths: Indices
    ) -> Iterator[tuple[int, Indices, np.ndarray]]:
        """After each step: the predicates that some row still meets, and those rows."""
        for step, conditions in enumerate(self._conditions.T, 1):
            bits &= met.take(conditions[asked], axis=0)
            if not (is_alive := (np.bitwise_or.reduce(bits, axis=1) > 0) & (lengths[asked] >= step)).all():
                asked, bits = asked[is_alive], bits.compress(is_alive, axis=0)
            yield step, asked, bits

    def _chunks(self, rows: Matrix) -> Iterator[tuple[int, np.ndarray]]:
        """Where each starts, and (conditions, words): the rows that meet each condition."""
        for start in range(0, len(rows), ROWS_AT_ONCE):
            chunk = rows[start : start + ROWS_AT_ONCE]
            word, bit = _bit(np.arange(len(chunk)))
            met = np.empty((self._count, word[-1] + 1), dtype=np.uint64)
            for j, edges, first, last, offset in self._by_column:
                # Row e will hold the cells below edge e. A blank sorts last, and is below none.
                below = np.zeros((len(edges) + 1, met.shape[1]), dtype=np.uint64)
                np.add.at(below.ravel(), np.searchsorted(edges, chunk[:, j], "right") * met.shape[1] + word, bit)
                np.cumsum(below, axis=0, out=below)
                np.subtract(below.take(last, axis=0), below.take(first, axis=0), out=met[offset : offset + len(first)])
            yield start, met


def _bit(places: Indices) -> tuple[Indices, np.ndarray]:
    return places // 64, np.uint64(1) << (places % 64).astype(np.uint64)
