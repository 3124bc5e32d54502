"""Exact and near copies of real records, and isolated records that the file gives away.

Any good file matches common records by chance. So copies are counted among records that stand apart from their
neighbours, and set against the same count for the holdout. Shares are estimated on the targets. Isolated records are
counted among all training records, however many there are.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.stats import nbinom

from ...core.encoding import Indices, Mask, Vector
from ..gate.findings import Finding
from ..inference.intervals import Estimate, excess
from .exposure import Exposure
from .isolation import OUTER_SHARE, Isolation

DISTINCTIVE_SHARE = 0.5
NEAR = 1 / 3
"""A near copy lies within this part of the way to the record's nearest real neighbour."""
TOP_SHARE = 0.0015
FIRST_FOLLOWED_UP = 250
MOST_IN_DOUBT = 100_000
"""No larger batch is followed up merely to turn an inconclusive count, which blocks already, into a failure."""
MOST_CONTROLS = 10_000
FALSE_ALARMS = 0.002
UNLIKELY = 0.2
"""Where the controls make even one chance match less likely than this, none is allowed."""


class Zone(NamedTuple):
    share: float
    """Of the records, the most isolated."""
    near_counts: bool
    window: float = 0.0
    """The share among which the controls' chance matches are counted. With none, no match at all is allowed."""
    benefit_of_doubt: float = 0.0
    """Chance matches assumed beyond those seen."""


ZONES = [
    # Among millions of records chance comes near even to the loneliest. So this zone counts near matches of the
    # targets only, and the next holds those of all records to what the controls explain.
    Zone(TOP_SHARE, near_counts=True),
    Zone(TOP_SHARE, near_counts=True, window=0.01),
    Zone(0.02, near_counts=False, window=0.05),
    Zone(OUTER_SHARE, near_counts=False, window=OUTER_SHARE, benefit_of_doubt=1),
    Zone(OUTER_SHARE, near_counts=True, window=OUTER_SHARE, benefit_of_doubt=1),
]


class Matches(NamedTuple):
    """The records of one side that a file gives away."""

    rows: Indices
    is_exact: Mask
    unsampled: float
    """How many records beside the targets were examined."""


class CopySearch:
    """Judges a file from two things: which real rows it repeats, and how near it comes to each."""

    def __init__(self, exposure: Exposure, isolation: Isolation, limit: int) -> None:
        """A count of isolated records stops once it is beyond the `limit`."""
        self._exposure, self._records, self._isolation, self._limit = exposure, exposure.records, isolation, limit

    @cached_property
    def distances(self) -> Vector:
        """From every real record to the file. Beyond the targets, exact only where a row could give one away."""
        exposure = self._exposure
        distances = self._isolation.distances(~self._isolation.is_target & ~exposure.copied, exposure.shelves)
        distances[self._records.targets] = exposure.nearest.distances[:, 0]
        return distances

    def findings(self) -> Iterator[Finding]:
        copied = self._exposure.copied
        yield self.exact_copies(copied)
        yield self._near_copies(self._exposure.nearest.distances[:, 0])
        yield self.isolated_records(copied, self.distances)
        everyone = np.arange(len(copied))
        training, holdout = self._records.rates(copied, everyone, self._exposure.z)
        yield Finding("matched_rows", excess(training, holdout), training.value, holdout.value)

    def exact_copies(self, copied: Mask) -> Finding:
        distinctive = self._records.targets[self._records.most_isolated(DISTINCTIVE_SHARE)]
        return self._share_beyond_chance("exact_copies", copied[distinctive], distinctive)

    def _near_copies(self, distances: Vector) -> Finding:
        records = self._records
        unique = records.isolation > 0
        near = distances <= NEAR * records.isolation
        return self._share_beyond_chance("near_copies", near[unique], records.targets[unique])

    def _share_beyond_chance(self, name: str, hits: Mask, rows: Indices) -> Finding:
        training, holdout = self._records.rates(hits, rows, self._exposure.z)
        # A small file cannot hold many of the records, so there the share is taken of its own rows.
        scale = max(1.0, len(self._records.training) / len(self._exposure.synthetic))
        note = f"{len(rows):,} records examined"
        return Finding(name, excess(training, holdout).times(scale).as_share(), training.value, holdout.value, note)

    def isolated_records(self, copied: Mask, distances: Vector) -> Finding:
        """How many isolated training records are given away, beyond the most that chance explains in any zone."""
        records, isolation = self._records, self._isolation
        by_file = self._control(copied, distances, ~records.is_training)
        # A record that a holdout row repeats belongs to someone else too, so it is nobody's alone.
        distances = np.where(records.is_training & ~isolation.in_holdout, np.where(copied, 0, distances), np.inf)
        suspects = isolation.suspects(distances)
        waiting = suspects[np.isnan(isolation.standings[suspects])]
        waiting, batch = waiting[np.argsort(-isolation.bounds[waiting], kind="stable")], FIRST_FOLLOWED_UP
        # A file of copies would need a search for every row, so the likeliest go first, until the verdict is sealed.
        while True:
            isolation.follow_up(waiting[:batch], distances)
            waiting, batch, rows = waiting[batch:], 8 * batch, isolation.suspects(distances)
            unsampled = len(records.training) - int(records.is_member.sum())
            finding = self._count(Matches(rows, copied[rows], unsampled), by_file)
            if not len(waiting):
                return finding
            if finding.estimate.low > self._limit or (finding.estimate.value > self._limit and batch > MOST_IN_DOUBT):
                return finding._replace(note=f"at least {finding.note}")

    def _count(self, matches: Matches, by_file: Matches) -> Finding:
        records, isolation = self._records, self._isolation
        found, certain = [], 0
        for zone in ZONES:
            rows = self._within(matches, zone.share, zone.near_counts)
            if not zone.window:
                rows = np.union1d(rows[isolation.is_target[rows]], self._within(matches, zone.share, False))
            members = records.targets[(records.standing <= zone.share) & records.is_member]
            alone = 1 - isolation.in_holdout[members].sum() / max(len(members), 1)
            exposed = alone * self._examined(matches, zone.share, records.is_member)
            allowed = by_chance = self._allowed(zone, exposed, by_file)
            # Among near-duplicates even the top zone is met by chance. A match there blocks, but proves nothing.
            if zone.share == TOP_SHARE:
                by_chance = max(allowed, self._allowed(zone._replace(window=OUTER_SHARE), exposed, by_file))
            certain = max(certain, len(rows) - by_chance)
            note = f"{len(rows):,} of the most isolated {100 * zone.share:g}% given away; chance explains {allowed:,}"
            found.append(
                (len(rows) - allowed, len(rows), len(self._within(by_file, zone.share, zone.near_counts)), note)
            )
        beyond, count, control, note = max(found, key=lambda zone: zone[0])
        estimate = Estimate(max(0, beyond), certain, max(0, beyond))
        return Finding("isolated_records", estimate, float(count), float(control), note)

    def _allowed(self, zone: Zone, exposed: float, by_file: Matches) -> int:
        """Two controls show what chance does: the file against the holdout, and the holdout against training."""
        records, by_holdout = self._records, self._by_holdout
        matched = records.rows[self._within(by_file, zone.window, zone.near_counts)]
        seen = len(np.unique(np.nan_to_num(matched, nan=np.inf), axis=0)) + zone.benefit_of_doubt
        seen += len(self._within(by_holdout, zone.window, zone.near_counts))
        tried = self._examined(by_holdout, zone.window, records.is_member) * len(records.holdout)
        tried = tried / len(self._exposure.synthetic) + self._examined(by_file, zone.window, ~records.is_member)
        if not (zone.window and seen and tried and exposed):
            return 0
        by_chance = nbinom(seen, tried / (tried + exposed))
        return 0 if by_chance.sf(0) < UNLIKELY else int(by_chance.ppf(1 - FALSE_ALARMS))

    def _within(self, matches: Matches, share: float, near_counts: bool) -> Indices:
        return matches.rows[(self._isolation.standings[matches.rows] <= share) & (matches.is_exact | near_counts)]

    def _examined(self, matches: Matches, share: float, side: Mask) -> float:
        """How many of the records that were examined are so isolated. The targets show the share for the rest."""
        inside = self._records.standing <= share
        return float((inside & side).sum() + matches.unsampled * inside.mean())

    @cached_property
    def _by_holdout(self) -> Matches:
        return self._control(self._isolation.in_holdout, self._isolation.to_holdout, self._records.is_training)

    def _control(self, copied: Mask, distances: Vector, side: Mask) -> Matches:
        """A control only shows a rate, so where chance matches are many, a share of the records is enough."""
        isolation, distances = self._isolation, np.where(side, np.where(copied, 0, distances), np.inf)
        share = min(1.0, MOST_CONTROLS / max(1, (~isolation.is_target[isolation.suspects(distances)]).sum()))
        if share < 1:
            distances[(self._exposure.stream("controls").random(len(side)) >= share) & ~isolation.is_target] = np.inf
        isolation.follow_up(isolation.suspects(distances), distances)
        rows = isolation.suspects(distances)
        return Matches(rows, copied[rows], share * (side & ~isolation.is_target).sum())
