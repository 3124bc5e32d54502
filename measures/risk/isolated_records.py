"""Outliers that the file discloses, one by one.

The attacker knows someone whom nobody resembles, and finds a row that can only have been made from them. Such matches
are counted over all training records, in tiers of outlier rank. Each tier is allowed as many as chance explains: the
upper limit of a negative binomial prediction interval, from the matches of two controls. The tiers are our own.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.stats import nbinom

from ...core.encoding import Indices, Mask, Vector
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import Estimate
from .isolation import DISCLOSING, OUTLIER_SHARE, Isolation
from .repeats import repeated

FALSE_POSITIVE_RATE = 0.002  # of one tier; small, as any of them can block
UNLIKELY = 0.2  # where the controls make even one chance match less likely than this, none is allowed
WIDER = 12  # a tier is too small to show a low rate of chance matches, so one this many times as wide is read too
FIRST_BATCH, BATCH_GROWTH = 250, 8  # a file of copies is settled by a small batch, and any other in a few
LARGEST_BATCH = 100_000  # none larger is searched merely to turn an inconclusive count, which blocks, into a failure
MOST_NAMED = 10
MOST_CONTROLS = 10_000  # a control only shows a rate, so where chance matches are many a sample will do


class Tier(NamedTuple):
    share: float
    """Of the records, the most isolated."""
    near_counts: bool
    control_share: float = 0.0
    """The share among which the controls' chance matches are counted. With none, no match at all is allowed."""
    pseudocount: float = 0.0
    """Chance matches assumed beyond those seen."""


TOP_SHARE = 0.0015
TIERS = [
    # Among millions of records chance comes near even to the most isolated. So this tier counts near matches of the
    # targets only, and the next holds those of all records to what the controls explain.
    Tier(TOP_SHARE, near_counts=True),
    Tier(TOP_SHARE, near_counts=True, control_share=0.01),
    Tier(0.01, near_counts=False, control_share=0.05),
    Tier(0.02, near_counts=False, control_share=0.05),
    Tier(OUTLIER_SHARE, near_counts=False, control_share=OUTLIER_SHARE, pseudocount=1),
    Tier(OUTLIER_SHARE, near_counts=True, control_share=OUTLIER_SHARE, pseudocount=1),
]


class Matches(NamedTuple):
    """The records of one side that a table discloses."""

    rows: Indices
    is_exact: Mask
    unsampled: float
    """How many records beside the targets were examined."""


class IsolatedRecords:
    """It is told which real rows the file repeats and how near it comes to each, so that a leak can be planted."""

    def __init__(self, file: FileUnderTest) -> None:
        self._file, self._records, self._isolation = file, file.records, Isolation(file.records)
        records = file.records
        self._in_holdout = np.r_[repeated(records.training, records.holdout), np.zeros(len(records.holdout), bool)]

    def distances_to_file(self, copied: Mask) -> Vector:
        """From every real record. Beyond the targets, they are exact only where a row could disclose the record."""
        distances = self._isolation.distances(~self._isolation.is_target & ~copied, self._file.tree)
        distances[self._records.targets] = self._file.nearest.distances[:, 0]
        return distances

    def count(self, copied: Mask, distances: Vector) -> Finding:
        """How many isolated training records are disclosed, beyond the most that chance explains in any tier."""
        records, isolation, limit = self._records, self._isolation, self._file.limits.of("isolated_records")
        by_file = self._control(copied, distances, ~records.is_training)
        # A record that a holdout row repeats belongs to someone else too, so it is nobody's alone.
        distances = np.where(records.is_training & ~self._in_holdout, np.where(copied, 0, distances), np.inf)
        unsampled, waiting = len(records.training) - int(records.is_member.sum()), isolation.disclosed(distances)
        waiting = waiting[np.isnan(isolation.ranks[waiting])]
        # A file of copies would need a search for every row, so the likeliest go first, until the verdict is certain.
        waiting, batch = waiting[np.argsort(-isolation.bounds[waiting], kind="stable")], FIRST_BATCH
        while True:
            isolation.refine(waiting[:batch], distances)
            waiting, batch, rows = waiting[batch:], BATCH_GROWTH * batch, isolation.disclosed(distances)
            finding = self._worst_tier(Matches(rows, copied[rows], unsampled), by_file)
            if not len(waiting):
                return finding
            if finding.estimate.low > limit or (finding.estimate.value > limit and batch > LARGEST_BATCH):
                return finding._replace(note=f"at least {finding.note}")

    def _worst_tier(self, matches: Matches, by_file: Matches) -> Finding:
        records, isolation = self._records, self._isolation
        found, certain = [], 0
        for tier in TIERS:
            rows = self._within(matches, tier.share, tier.near_counts)
            if not tier.control_share:
                rows = np.union1d(rows[isolation.is_target[rows]], self._within(matches, tier.share, near_counts=False))
            members = records.targets[(isolation.target_ranks <= tier.share) & records.is_member]
            alone = 1 - self._in_holdout[members].sum() / max(len(members), 1)
            at_risk = alone * self._examined(matches, tier.share, records.is_member)
            if self._is_crowded(tier, at_risk):
                tier = tier._replace(control_share=tier.control_share or 0.01, pseudocount=1)
            allowed = by_chance = self._allowed(tier, at_risk, by_file)
            # Among near-duplicates even the top tier is met by chance. A match there blocks, but proves nothing.
            if tier.share == TOP_SHARE:
                by_chance = max(allowed, self._allowed(tier._replace(control_share=OUTLIER_SHARE), at_risk, by_file))
            certain = max(certain, len(rows) - by_chance)
            note = f"{len(rows):,} of the most isolated {100 * tier.share:g}% given away; chance explains {allowed:,}"
            control = len(self._within(by_file, tier.share, tier.near_counts))
            found.append((len(rows) - allowed, rows, control, note))
        beyond, rows, control, note = max(found, key=lambda tier: tier[0])
        estimate = Estimate(max(0, beyond), certain, max(0, beyond))
        named = rows[np.argsort(isolation.ranks[rows], kind="stable")[:MOST_NAMED]].tolist()
        return Finding("isolated_records", estimate, float(len(rows)), float(control), note, rows=tuple(named))

    def _is_crowded(self, tier: Tier, at_risk: float) -> bool:
        """In a coarse table chance matches even isolated records, although a few controls may happen to show none."""
        records = self._records
        isolation = np.quantile(records.isolation, [1 - min(0.5, WIDER * tier.share)], method="lower")
        chance = records.chance_of_match(DISCLOSING * tier.near_counts, isolation)[0]
        # A few duplicates must not open the tier that allows nothing, so there a chance match has to be the rule.
        return chance * at_risk >= (UNLIKELY if tier.control_share else 1)

    def _allowed(self, tier: Tier, at_risk: float, by_file: Matches) -> int:
        """Two controls show what chance does: the file against the holdout, and the holdout against training."""
        records, by_holdout, share = self._records, self._by_holdout, tier.control_share
        matched = records.rows[self._within(by_file, share, tier.near_counts)]
        seen = len(np.unique(np.nan_to_num(matched, nan=np.inf), axis=0)) + tier.pseudocount
        seen += len(self._within(by_holdout, share, tier.near_counts))
        tried = self._examined(by_holdout, share, records.is_member) * len(records.holdout)
        tried = tried / len(self._file.synthetic) + self._examined(by_file, share, ~records.is_member)
        if not (share and seen and tried and at_risk):
            return 0
        by_chance = nbinom(seen, tried / (tried + at_risk))
        return 0 if by_chance.sf(0) < UNLIKELY and not tier.pseudocount else int(by_chance.ppf(1 - FALSE_POSITIVE_RATE))

    def _within(self, matches: Matches, share: float, near_counts: bool) -> Indices:
        return matches.rows[(self._isolation.ranks[matches.rows] <= share) & (matches.is_exact | near_counts)]

    def _examined(self, matches: Matches, share: float, side: Mask) -> float:
        """How many of the records that were examined are so isolated. The targets show the share for the rest."""
        inside = self._isolation.target_ranks <= share
        return float((inside & side).sum() + matches.unsampled * inside.mean())

    @cached_property
    def _by_holdout(self) -> Matches:
        """The holdout in the place of a file. It is the same for every planted leak."""
        isolation, is_training = self._isolation, self._records.is_training
        asked = is_training & ~self._in_holdout & ~(isolation.ranks > OUTLIER_SHARE)
        return self._control(self._in_holdout, isolation.distances(asked, isolation.holdout_tree), is_training)

    def _control(self, copied: Mask, distances: Vector, side: Mask) -> Matches:
        isolation, distances = self._isolation, np.where(side, np.where(copied, 0, distances), np.inf)
        share = min(1.0, MOST_CONTROLS / max(1, (~isolation.is_target[isolation.disclosed(distances)]).sum()))
        if share < 1:
            distances[(self._file.stream("controls").random(len(side)) >= share) & ~isolation.is_target] = np.inf
        isolation.refine(isolation.disclosed(distances), distances)
        rows = isolation.disclosed(distances)
        return Matches(rows, copied[rows], share * (side & ~isolation.is_target).sum())
