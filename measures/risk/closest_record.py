"""Distance to the closest record, against a holdout (Platzer and Reutterer 2021).

The attacker holds the file and two real tables of one size, and takes each synthetic row to come from the table that
has its nearest record. If the file leaks nothing, that is the training part half of the time. Ties count as half.
"""

from collections.abc import Iterator

import numpy as np

from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..gate.pooling import pooled_finding
from .outcomes import Outcomes, members_rate

MOST_ROWS = 6_000  # enough for a standard error under 0.01, if the rows are independent
TIE = 1e-6  # the search is in single precision


def closest_record_share(file: FileUnderTest) -> Iterator[Finding]:
    nearer = Outcomes.pooled(map(_is_nearer_to_training, file.fits))
    found = pooled_finding(file, "closest_record_share", nearer, members_rate, f"{len(nearer.values):,} rows")
    yield found._replace(holdout=1 - found.estimate.value)


def _is_nearer_to_training(file: FileUnderTest) -> Outcomes:
    records, rows = file.records, file.synthetic[: file.share_of(MOST_ROWS)]
    # Whole units, in a random order: a sample of rows would thin out the households of the larger part.
    shuffled = np.argsort(file.stream("closest").random(records.units.max() + 1)[records.units], kind="stable")
    size = min(records.is_member.sum(), (~records.is_member).sum())
    sides = [shuffled[records.is_training[shuffled] == seen][:size] for seen in (True, False)]
    training, holdout = (records.space.nearest(rows, records.rows[side]) for side in sides)
    gap = (holdout.distances - training.distances)[:, 0]
    nearer = np.where(np.abs(gap) < TIE, 0.5, gap > 0)
    closest = np.where(gap > 0, sides[0][training.indices[:, 0]], sides[1][holdout.indices[:, 0]])
    # Rows that are nearest to one unit are one piece of evidence. A tie is nearest to none.
    units = np.where(nearer == 0.5, len(records.rows) + np.arange(len(rows)), records.units[closest])
    return Outcomes(nearer, np.ones(len(rows), dtype=bool), units, np.full(len(rows), file.fit))
