"""Linkability, after Anonymeter (Giomi et al. 2023).

The attacker holds two tables, each with a random half of a person's columns, and wants to join them. They look up
each half's nearest synthetic row, and succeed if it is the same row.
"""

from collections.abc import Iterator

import numpy as np

from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import Estimate, normalised_excess

ATTACKS = 3_000  # on each side: enough for a standard error under 0.01


def linkability(file: FileUnderTest) -> Iterator[Finding]:
    records, rng = file.records, file.stream("linkability")
    if len(records.fields) < 2:
        yield Finding("linkability", Estimate.exactly(0), note="one column cannot be linked to another")
        return
    people = np.concatenate([records.targets[side][:ATTACKS] for side in (records.is_member, ~records.is_member)])
    first_half = rng.permuted(np.tile(np.arange(len(records.fields)) % 2 == 0, (len(people), 1)), axis=1)
    is_linked = file.nearest_knowing(people, first_half) == file.nearest_knowing(people, ~first_half)
    rates = records.rates(is_linked, people, file.z)
    yield Finding.of_rates("linkability", normalised_excess(*rates), rates, f"{len(people):,} attacks")
