"""Before the gate judges a file it plants leaks in that very file, to see what its attacks would catch on this data."""

from collections.abc import Iterator

import numpy as np

from ...core.encoding import Indices
from ...schemas.spec.policy import Limits
from ..gate.findings import Finding
from ..inference.intervals import UNKNOWN, Estimate
from .copies import CopySearch
from .exposure import Exposure
from .repeats import repeated

LEAKS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0]
REPEATS = 3


def self_test(exposure: Exposure, search: CopySearch, limits: Limits) -> Iterator[Finding]:
    """The smallest share of copied training rows that is caught every time, and whether one isolated record is."""
    records, rng = exposure.records, exposure.stream("self-test")
    copied, distances = exposure.copied, search.distances

    def is_caught(copied: np.ndarray, distances: np.ndarray) -> bool:
        copies = search.exact_copies(copied).estimate
        return (copies.low > 0 and copies.high > limits.exact_copies) or (
            search.isolated_records(copied, distances).estimate.value > limits.isolated_records
        )

    if is_caught(copied, distances):
        # The file's own leak would be taken for the planted one, so it is set aside.
        copied, distances = copied & ~records.is_training, np.where(records.is_training, np.inf, distances)

    def catches(planted: Indices) -> bool:
        return is_caught(copied | repeated(records.rows, records.training[planted]), distances)

    size, smallest = min(len(exposure.synthetic), len(records.training)), UNKNOWN
    for leak in sorted({*LEAKS, limits.smallest_leak}):
        count = int(leak * size)
        if count and all(catches(rng.choice(len(records.training), count, replace=False)) for _ in range(REPEATS)):
            smallest = Estimate.exactly(leak)
            break
    members = np.flatnonzero(records.is_member)
    loneliest = records.targets[members[records.isolation[members].argmax()]]
    alone = "is caught" if catches(np.array([loneliest])) else "would be missed"
    yield Finding("smallest_leak", smallest, note=f"a copy of the most isolated record alone {alone}")
