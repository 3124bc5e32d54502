"""Copies of real records, exact or near, counted against a holdout as in the data-copying test of Meehan et al. (2020).

The attacker knows a person's whole record, and looks for it in the file. Any good file matches common records by
chance. So copies are counted among the targets that stand apart from their neighbours, less the holdout's share.

`isolated_records.py` counts single outliers too, since a share would hide them. Last, as a positive control, copies
are planted in this very file, to see how small a leak would be caught on this data.
"""

from collections.abc import Iterator

import numpy as np

from ...core.encoding import Indices, Mask, Vector
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import UNKNOWN, Estimate, excess
from .isolated_records import IsolatedRecords
from .repeats import repeated

DISTINCTIVE_SHARE = 0.5  # chance matches fall mostly on the commoner half of the records, so that is left out
NEAR = 1 / 3  # of the way to the nearest real neighbour, so that a near copy is at least twice as far from that one
LEAKS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0]
REPEATS = 3  # one planted leak may be caught by luck


def copies(file: FileUnderTest) -> Iterator[Finding]:
    records, isolated = file.records, IsolatedRecords(file)
    copied = repeated(records.rows, file.synthetic)
    yield _exact_copies(file, copied)
    unique, near = records.isolation > 0, file.nearest.distances[:, 0] <= NEAR * records.isolation
    yield _share_beyond_chance(file, "near_copies", near[unique], records.targets[unique])
    distances = isolated.distances_to_file(copied)
    yield isolated.count(copied, distances)
    rates = records.rates(copied, np.arange(len(copied)), file.z)
    yield Finding.of_rates("matched_rows", excess(*rates), rates)
    if "smallest_leak" in file.checks:
        yield _smallest_leak(file, isolated, copied, distances)


def _exact_copies(file: FileUnderTest, copied: Mask) -> Finding:
    distinctive = file.records.targets[file.records.most_isolated(DISTINCTIVE_SHARE)]
    return _share_beyond_chance(file, "exact_copies", copied[distinctive], distinctive)


def _share_beyond_chance(file: FileUnderTest, name: str, hits: Mask, rows: Indices) -> Finding:
    rates = file.records.rates(hits, rows, file.z)
    # A small file cannot hold many of the records, so there the share is taken of its own rows.
    scale = max(1.0, len(file.records.training) / len(file.synthetic))
    return Finding.of_rates(name, excess(*rates).times(scale).as_share(), rates, f"{len(rows):,} records examined")


def _smallest_leak(file: FileUnderTest, isolated: IsolatedRecords, copied: Mask, distances: Vector) -> Finding:
    """The smallest share of copied training rows that is caught every time, and whether one isolated record is."""
    records, limits, rng = file.records, file.limits, file.stream("self-test")

    def is_caught(copied: Mask) -> bool:
        exact = _exact_copies(file, copied).estimate
        return (exact.low > 0 and exact.high > limits.of("exact_copies")) or (
            isolated.count(copied, distances).estimate.value > limits.of("isolated_records")
        )

    if is_caught(copied):
        # The file's own leak would be taken for the planted one, so it is set aside.
        copied, distances = copied & ~records.is_training, np.where(records.is_training, np.inf, distances)

    def catches(planted: Indices) -> bool:
        return is_caught(copied | repeated(records.rows, records.training[planted]))

    size, smallest = min(len(file.synthetic), len(records.training)), UNKNOWN
    for leak in sorted({*LEAKS, limits.of("smallest_leak")}):
        count = int(leak * size)
        if count and all(catches(rng.choice(len(records.training), count, replace=False)) for _ in range(REPEATS)):
            smallest = Estimate.exactly(leak)
            break
    most_isolated = records.targets[records.is_member][records.isolation[records.is_member].argmax()]
    alone = "is caught" if catches(np.array([most_isolated])) else "would be missed"
    return Finding("smallest_leak", smallest, note=f"a copy of the most isolated record alone {alone}")
