"""How isolated any real record is, in a table too long to search for every record's nearest neighbour.

Each record gets an upper bound from the first like rows that a search meets. That is enough to rule out nearly every
match, and the exact search is kept for the matches that remain.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ...core.encoding import Indices, Mask, Vector
from ...core.memory import release_memory
from ...core.neighbours.kd_tree import Shelves
from .records import Records
from .repeats import repeated

GIVEN_AWAY = 0.03
"""A row gives a record away if it lies within this part of the way to the record's nearest real neighbour."""
OUTER_SHARE = 0.1
"""Of the records, the most isolated. The standing of any other is only known to be beyond it."""
ROWS_AT_ONCE = 500_000


class Isolation:
    def __init__(self, records: Records) -> None:
        self.records = records
        self.is_target = np.zeros(len(records.rows), dtype=bool)
        self.is_target[records.targets] = True

    @cached_property
    def bounds(self) -> Vector:
        """For every record, at least its distance to its nearest neighbour. It is exact where the standing is known."""
        records, bounds = self.records, np.empty(len(self.records.rows))
        bounds[records.targets] = records.isolation
        for rows in self._in_parts(~self.is_target):
            bounds[rows] = records.to_training(records.space, rows, enough=np.inf)[:, 0]
        return bounds

    @cached_property
    def standings(self) -> Vector:
        """NaN for a record that has not been followed up."""
        standings = np.full(len(self.records.rows), np.nan)
        standings[self.records.targets] = self.records.standing
        return standings

    @cached_property
    def in_holdout(self) -> Mask:
        """The training records that a holdout row repeats."""
        records = self.records
        return np.r_[repeated(records.training, records.holdout), np.zeros(len(records.holdout), dtype=bool)]

    @cached_property
    def to_holdout(self) -> Vector:
        """The distances of the training records, with the holdout in the place of a file."""
        asked = self.records.is_training & ~self.in_holdout & ~(self.standings > OUTER_SHARE)
        return self.distances(asked, self._holdout)

    def distances(self, asked: Mask, file: Shelves) -> Vector:
        """From the `asked` records to the file, wherever that is near enough to give one away."""
        records, distances = self.records, np.full(len(asked), np.inf)
        for rows in self._in_parts(asked & (self.bounds > 0)):
            found = records.space.nearest(records.rows[rows], file, within=GIVEN_AWAY * self.bounds[rows], enough=0)
            distances[rows] = found.distances[:, 0]
        return distances

    def suspects(self, distances: Vector) -> Indices:
        """The records that are given away, as far as is known. One that another unit shares is nobody's alone."""
        return np.flatnonzero((distances <= GIVEN_AWAY * self.bounds) & (self.bounds > 0))

    def follow_up(self, suspects: Indices, distances: Vector) -> None:
        """Afterwards each has a standing, or is no longer a suspect."""
        asked = np.zeros(len(distances), dtype=bool)
        asked[suspects[np.isnan(self.standings[suspects])]] = True
        for rows in self._in_parts(asked):
            least = distances[rows] / GIVEN_AWAY * (1 - 1e-9)
            self.bounds[rows] = found = self.records.to_training(self.records.space, rows, enough=least)[:, 0]
            self.standings[rows[found > least]] = self.records.standing_of(
                rows[found > least], found[found > least], OUTER_SHARE
            )

    def _in_parts(self, asked: Mask) -> Iterator[Indices]:
        rows = self._order[asked[self._order]] if asked.any() else np.flatnonzero(asked)
        for start in range(0, len(rows), ROWS_AT_ONCE):
            yield rows[start : start + ROWS_AT_ONCE]
            release_memory()

    @cached_property
    def _order(self) -> Indices:
        return np.r_[self.records.shelves.order, len(self.records.training) + self._holdout.order]

    @cached_property
    def _holdout(self) -> Shelves:
        return Shelves(self.records.holdout, self.records.fields)
