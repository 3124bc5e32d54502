"""Distance-based outlier scores (Ramaswamy, Rastogi and Shim 2000), for a table too long to score in full.

A record's isolation is its distance to the nearest training record of another unit. Its outlier rank is the share of
targets that are at least as isolated. A huge amount stands out by size, and an odd mix of ordinary amounts by rank, so
three metrics are tried and the most extreme rank counts.

It works by filter and refine. Each record first gets an upper bound on its isolation, from the first like rows that a
search meets. That rules out nearly every match, and the exact search is kept for those that remain.
"""

from collections.abc import Iterator

import numpy as np

from ...core.encoding import Indices, Mask, Vector
from ...core.neighbours.axes import Weights
from ...core.neighbours.kd_tree import KdTree
from ...core.neighbours.search import Space
from ...core.parallel import release_memory
from .records import Records

DISCLOSING = 0.03  # a row discloses a record if it is within this part of the way to the nearest real neighbour
OUTLIER_SHARE = 0.1  # no check looks beyond the most isolated tenth, so no rank beyond it need be exact
OTHER_METRICS = Weights(standard_rank=0.7), Weights(size=0.7)  # two random amounts lie as far apart as two levels
ROWS_AT_ONCE = 500_000  # to bound a search's memory


class Isolation:
    """`bounds` and `ranks` have an entry for each real record. The targets' are exact, and `refine` makes others so."""

    def __init__(self, records: Records) -> None:
        self._records, targets, count = records, records.targets, len(records.rows)
        self._spaces = [Space(records.rows, records.fields, weights) for weights in OTHER_METRICS]
        isolations = [records.isolation, *(records.to_training(space, targets)[:, 0] for space in self._spaces)]
        self._scales = np.sort(isolations, axis=1)  # (metrics, targets)
        self.target_ranks = self._ranks(isolations)
        self.holdout_tree = KdTree(records.holdout, records.fields)
        self._tree_order = np.r_[records.tree.order, len(records.training) + self.holdout_tree.order]

        self.is_target, self.bounds, self.ranks = np.zeros(count, dtype=bool), np.empty(count), np.full(count, np.nan)
        self.is_target[targets], self.bounds[targets], self.ranks[targets] = True, records.isolation, self.target_ranks
        for rows in self._batches(~self.is_target):
            self.bounds[rows] = records.to_training(records.space, rows, enough=np.inf)[:, 0]

    def distances(self, asked: Mask, table: KdTree) -> Vector:
        """From the `asked` records to the table, wherever that is near enough to disclose one."""
        records, distances = self._records, np.full(len(asked), np.inf)
        for rows in self._batches(asked & (self.bounds > 0)):
            found = records.space.nearest(records.rows[rows], table, within=DISCLOSING * self.bounds[rows], enough=0)
            distances[rows] = found.distances[:, 0]
        return distances

    def disclosed(self, distances: Vector) -> Indices:
        """The records that pass the filter. One that another unit shares is nobody's alone."""
        return np.flatnonzero((distances <= DISCLOSING * self.bounds) & (self.bounds > 0))

    def refine(self, disclosed: Indices, distances: Vector) -> None:
        """Afterwards each has a rank, or no longer passes the filter."""
        asked = np.zeros(len(distances), dtype=bool)
        asked[disclosed[np.isnan(self.ranks[disclosed])]] = True
        for rows in self._batches(asked):
            least = distances[rows] / DISCLOSING * (1 - 1e-9)
            self.bounds[rows] = found = self._records.to_training(self._records.space, rows, enough=least)[:, 0]
            self.ranks[rows[found > least]] = self.ranks_of(rows[found > least], found[found > least], OUTLIER_SHARE)

    def ranks_of(self, rows: Indices, isolation: Vector, share: float) -> Vector:
        """The outlier ranks of rows that are not targets. They are exact up to the `share`."""
        isolations = [isolation]
        for space, scale in zip(self._spaces, self._scales[1:], strict=True):
            ordinary = float(np.quantile(scale, 1 - share, method="lower"))
            isolations.append(self._records.to_training(space, rows, enough=ordinary)[:, 0])
        return self._ranks(isolations)

    def _ranks(self, isolations: list[Vector]) -> Vector:
        below = [np.searchsorted(scale, asked) for scale, asked in zip(self._scales, isolations, strict=True)]
        return 1 - np.max(below, axis=0) / len(self._records.targets)

    def _batches(self, asked: Mask) -> Iterator[Indices]:
        """In the order of the k-d trees, so that a batch holds like rows."""
        rows = self._tree_order[asked[self._tree_order]]
        for start in range(0, len(rows), ROWS_AT_ONCE):
            yield rows[start : start + ROWS_AT_ONCE]
            release_memory()
