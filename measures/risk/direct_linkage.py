"""Distance-based record linkage (Domingo-Ferrer and Torra 2001), for files whose rows were each made from a real one.

The attacker knows a person's keys, or all of their columns, and takes the nearest row of the file to be theirs.
"""

from collections.abc import Iterator

import numpy as np

from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import rate, worst

ATTACKS = 3_000  # enough for a standard error under 0.01


def direct_linkage(file: FileUnderTest) -> Iterator[Finding]:
    records, link, z = file.records, file.candidate.link, file.z
    assert link is not None
    sources, linked, columns = link[file.order], np.flatnonzero(np.bincount(link)), np.arange(len(records.fields))
    people = file.stream("direct linkage").permutation(linked)[:ATTACKS]
    by_keys, by_all = (
        rate(sources[file.nearest_knowing(people, known)] == people, records.units[people], z)
        for known in (np.isin(columns, records.keys), columns >= 0)
    )
    # A file that is spared the search for copies keeps real cells on purpose: its attacker knows the keys alone.
    knows_all, chance = "exact_copies" in file.checks, 1 / len(linked)
    found, knowing = (worst([by_keys, by_all], z), "any column") if knows_all else (by_keys, "the keys")
    yield Finding("direct_linkage", found.as_share(), found.value, chance, f"knowing {knowing}")
    yield Finding("full_linkage", by_all, by_all.value, chance)
