"""Linkability, after Anonymeter (Giomi et al. 2023).

The attacker holds two tables, each with a random half of a person's columns, and wants to join them. They look up
each half's nearest synthetic row, and succeed if it is the same row.
"""

from collections.abc import Iterator

import numpy as np

from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..gate.pooling import pooled_finding
from ..inference.intervals import Estimate
from .outcomes import Outcomes, normalised_excess

ATTACKS = 3_000  # on each side: enough for a standard error under 0.01


def linkability(file: FileUnderTest) -> Iterator[Finding]:
    if len(file.records.fields) < 2:
        yield Finding("linkability", Estimate.exactly(0), note="one column cannot be linked to another")
        return
    links = Outcomes.pooled(map(_links, file.fits))
    yield pooled_finding(file, "linkability", links, normalised_excess, f"{len(links.values):,} attacks")


def _links(file: FileUnderTest) -> Outcomes:
    records, rng, count = file.records, file.stream("linkability"), file.share_of(ATTACKS)
    people = np.concatenate([records.targets[side][:count] for side in (records.is_member, ~records.is_member)])
    first_half = rng.permuted(np.tile(np.arange(len(records.fields)) % 2 == 0, (len(people), 1)), axis=1)
    is_linked = file.nearest_knowing(people, first_half) == file.nearest_knowing(people, ~first_half)
    return records.outcomes(is_linked, people)
