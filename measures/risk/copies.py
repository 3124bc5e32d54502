"""Copies of real records, exact or near, counted against a holdout as in the data-copying test of Meehan et al. (2020).

The attacker knows a person's whole record, and looks for it in the file. Any good file matches common records by
chance. So copies are counted among the targets that stand apart from their neighbours, less the holdout's share.

`isolated_records.py` counts single outliers too, since a share would hide them, and `self_test.py` plants copies.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.encoding import Mask
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..gate.pooling import pooled_finding
from ..inference.intervals import Estimate
from .coarse import is_undecided
from .outcomes import Outcomes, excess, members_rate
from .records import Records


class Match(NamedTuple):
    check: str
    closeness: float
    """A row matches a record within this part of the way to the record's nearest real neighbour."""
    share: float
    """Of the records, the most isolated, which are examined."""

    def standing_alone(self, records: Records, limit: float) -> Mask:
        """Those targets whom chance matches so seldom that it takes up at most half of the limit."""
        return records.most_isolated(self.share) & records.standing_alone(self.closeness, limit / 2)


EXACT = Match("exact_copies", 0, 0.5)  # chance matches fall mostly on the commoner half of the records
NEAR = Match("near_copies", 1 / 3, 1)  # a near copy is then at least twice as far from the neighbour


def copies(file: FileUnderTest) -> Iterator[Finding]:
    yield share_copied(file, EXACT, [fit.copied[fit.records.targets] for fit in file.fits])
    near = [fit.nearest.distances[:, 0] <= NEAR.closeness * fit.records.isolation for fit in file.fits]
    yield share_copied(file, NEAR, near)
    repeats = Outcomes.pooled(fit.records.outcomes(fit.copied, np.arange(len(fit.copied))) for fit in file.fits)
    yield pooled_finding(file, "matched_rows", repeats, excess)


def share_copied(file: FileUnderTest, match: Match, hits: Sequence[Mask]) -> Finding:
    """`hits` says for each fit which of its targets the file matches."""
    limit, fits = file.limits.of(match.check), [fit.records for fit in file.fits]
    everyone = Outcomes.pooled(records.outcomes(own, records.targets) for records, own in zip(fits, hits, strict=True))
    # A small file cannot hold many of the records, so there the share is taken of its own rows.
    scale = max(1.0, len(file.records.training) / len(file.synthetic))
    is_census = all(records.is_member.sum() == len(records.training) for records in fits)

    examined = everyone.only(np.concatenate([records.most_isolated(match.share) for records in fits]))
    statistic = partial(_share_given_away, scale, is_census)
    found = pooled_finding(
        file, match.check, examined, statistic, f"{len(examined.values):,} records examined", are_copies=True
    )
    if not is_undecided(found, examined, statistic, limit):
        return found
    alone = np.concatenate([match.standing_alone(records, limit) for records in fits])
    note = f"chance matches many records, so only those count that stand alone, far from all others: {alone.mean():.1%}"
    harm = everyone._replace(values=everyone.values * alone)
    statistic = partial(_share_given_away, scale / match.share, is_census)
    return pooled_finding(file, match.check, harm, statistic, note, are_copies=True)


def _share_given_away(scale: float, is_census: bool, hits: Outcomes, z: float) -> Estimate:
    """The excess cannot be more than the members' own share, which is known exactly where all were examined."""
    value, low, high = excess(hits, z).times(scale).as_share()
    members = members_rate(hits, z).times(scale)
    return Estimate(value, low, float(np.minimum(high, max(value, members.value) if is_census else members.high)))
