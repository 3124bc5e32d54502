"""Whether the file as a whole lies nearer to the training part, and whether it shows a dominant unit's value."""

from collections.abc import Iterator

import numpy as np

from ..gate.findings import Finding
from ..inference.intervals import Estimate, rate
from .exposure import Exposure

MOST_ROWS = 6_000
DOMINANT_SHARE = 0.05
DOMINANT_LEAD = 2.0
REVEALING = 0.05
TOWERING = 10


def closest_record_share(exposure: Exposure) -> Iterator[Finding]:
    """The share of synthetic rows nearer to the training part than to the holdout, at equal sizes, ties as half."""
    records, rows = exposure.records, exposure.synthetic[:MOST_ROWS]
    # Whole units, in a random order: a sample of rows would thin out the households of the larger part.
    shuffled = np.argsort(exposure.stream("closest").random(records.units.max() + 1)[records.units], kind="stable")
    size = min(records.is_member.sum(), (~records.is_member).sum())
    sides = [shuffled[records.is_training[shuffled] == seen][:size] for seen in (True, False)]
    training, holdout = (records.space.nearest(rows, records.rows[side]) for side in sides)
    gap = (holdout.distances - training.distances)[:, 0]
    nearer = np.where(np.abs(gap) < 1e-6, 0.5, gap > 0)
    closest = np.where(gap > 0, sides[0][training.indices[:, 0]], sides[1][holdout.indices[:, 0]])
    share = rate(nearer, records.units[closest], exposure.z)
    yield Finding("closest_record_share", share, share.value, 1 - share.value, f"{len(rows):,} rows")


def dominant_values(exposure: Exposure) -> Iterator[Finding]:
    """A unit dominates a column with 5% of its total and twice the next value.

    A value within 5% of it gives it away. So does one over ten times the next, which can only have come from it.
    """
    records = exposure.records
    shown: dict[bool, list[str]] = {True: [], False: []}
    for field, real, synthetic in zip(records.fields, records.rows.T, exposure.synthetic.T, strict=True):
        if field.is_category:
            continue
        sizes = np.where(field.is_amount(real), np.abs(real), 0)
        top = sizes.argmax()
        runner_up = sizes[records.units != records.units[top]].max(initial=0)
        dominates = sizes[top] > max(DOMINANT_SHARE * sizes.sum(), DOMINANT_LEAD * runner_up)
        shown_sizes = np.abs(synthetic[field.is_amount(synthetic)])
        is_near = np.abs(synthetic - real[top]) <= REVEALING * sizes[top]
        if dominates and (is_near.any() or 0 < TOWERING * runner_up < min(sizes[top], shown_sizes.max(initial=0))):
            shown[bool(records.is_training[top])].append(field.name)
    note = f"in {', '.join(shown[True][:5])}" if shown[True] else ""
    yield Finding("dominant_values", Estimate.exactly(len(shown[True])), len(shown[True]), len(shown[False]), note)
