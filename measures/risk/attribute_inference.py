"""Attribute inference, after Anonymeter (Giomi et al. 2023).

The attacker knows all about a person but one sensitive variable, and takes that from the nearest synthetic row.
"""

from collections.abc import Iterator

import numpy as np

from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import Estimate, bonferroni, normalised_excess

ATTACKS = 20_000  # on each side; many, as they are shared among the sensitive variables
TOLERANCE = 0.05  # Anonymeter's: a guess at an amount is right if it is this close
STRICTER = 50  # one variable may fail by chance this many times less often than the bounds allow


def attribute_inference(file: FileUnderTest) -> Iterator[Finding]:
    records, rng, z = file.records, file.stream("inference"), file.z
    if len(records.fields) < 2 or not records.sensitive:
        yield Finding("inference", Estimate.exactly(0), note="there is nothing to infer from")
        return
    people, hidden = [], []
    for side in (records.is_member, ~records.is_member):
        targets = records.targets[side]
        rows, places = np.nonzero(~np.isnan(records.rows[targets][:, records.sensitive]))
        chosen = rng.permutation(len(rows))[:ATTACKS]
        people.append(targets[rows[chosen]])
        hidden.append(np.array(records.sensitive)[places[chosen]])
    people, hidden = np.concatenate(people), np.concatenate(hidden)
    nearest = file.nearest_knowing(people, np.arange(len(records.fields)) != hidden[:, None])
    truth, guess = records.rows[people, hidden], file.synthetic[nearest, hidden]
    tolerance = np.array([0 if field.is_category else TOLERANCE for field in records.fields])[hidden]
    right = np.abs(guess - truth) <= tolerance * np.abs(truth)

    rates = records.rates(right, people, z)
    found = Finding.of_rates("inference", normalised_excess(*rates), rates, f"{len(people):,} attacks")
    # One column has too few attacks to be cleared alone, but safe columns must not hide one that clearly leaks.
    strict_z = bonferroni(z, STRICTER * len(records.sensitive))
    for j in records.sensitive:
        rates = records.rates(right[hidden == j], people[hidden == j], strict_z)
        if (alone := normalised_excess(*rates)).low > max(file.limits.of("inference"), found.estimate.low):
            found = Finding.of_rates("inference", alone, rates, f"worst column: {records.fields[j].name}")
    yield found
