"""Disclosure of a dominant unit's value, after the dominance and p% rules for tables (Hundepool et al. 2012).

The attacker knows who is by far the largest in a column, as of the one big firm in a trade, and reads that unit's
value off the top of the file. The thresholds are our judgement.
"""

from collections.abc import Iterator

import numpy as np

from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import Estimate

DOMINANT_SHARE, DOMINANT_LEAD = 0.05, 2.0  # a unit dominates with this share of the total, and this many times the next
TOLERANCE = 0.05  # the p of the p% rule: a value as close as this discloses the real one
TELLING_LEAD = 10  # a value this many times the next unit's can only have come from the dominant one


def dominant_values(file: FileUnderTest) -> Iterator[Finding]:
    records = file.records
    shown: dict[bool, list[str]] = {True: [], False: []}
    for field, real, synthetic in zip(records.fields, records.rows.T, file.synthetic.T, strict=True):
        if field.is_category:
            continue
        sizes = np.where(field.is_amount(real), np.abs(real), 0)
        top = sizes.argmax()
        runner_up = sizes[records.units != records.units[top]].max(initial=0)
        dominates = sizes[top] > max(DOMINANT_SHARE * sizes.sum(), DOMINANT_LEAD * runner_up)
        shown_sizes = np.abs(synthetic[field.is_amount(synthetic)])
        is_near = np.abs(synthetic - real[top]) <= TOLERANCE * sizes[top]
        if dominates and (is_near.any() or 0 < TELLING_LEAD * runner_up < min(sizes[top], shown_sizes.max(initial=0))):
            shown[bool(records.is_training[top])].append(field.name)
    note = f"in {', '.join(shown[True][:5])}" if shown[True] else ""
    seen, unseen = len(shown[True]), len(shown[False])
    yield Finding("dominant_values", Estimate.exactly(seen), seen, unseen, note, columns=tuple(shown[True]))
