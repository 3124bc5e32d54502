"""Identity and attribute disclosure through the key variables, as in R's synthpop (Raab, Nowok and Dibben 2024).

The attacker knows a person's keys, and looks up the synthetic rows that have them. They take a single such row to be
the person, and read a sensitive variable off those rows. Each figure is the mean of one outcome per real record.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ...core.encoding import Indices, Mask, Vector
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import Estimate, excess, worst

SENSITIVE_GROUPS = 10  # a sensitive amount counts as disclosed if its decile is


class Identity(NamedTuple):
    unique: Mask
    """UiO: no other real record has these keys."""
    replicated: Mask
    """repU: and exactly one synthetic row has them."""


class Attribution(NamedTuple):
    in_synthetic: Mask
    """iS: some synthetic row has these keys."""
    unanimous: Mask
    """DiS: and all such rows agree on the sensitive value."""
    disclosed: Mask
    """DiSCO: and they are right. TCAP is DiSCO over DiS."""
    correct_share: Vector
    """DCAP: the share of those rows that have the record's value."""


def identity(real_keys: Indices, synthetic_keys: Indices) -> Identity:
    unique = _count(real_keys, real_keys) == 1
    return Identity(unique, unique & (_count(real_keys, synthetic_keys) == 1))


def attribution(
    real_keys: Indices, real_levels: Indices, synthetic_keys: Indices, synthetic_levels: Indices
) -> Attribution:
    width = max(real_levels.max(initial=0), synthetic_levels.max(initial=0)) + 1
    pairs, counts = np.unique(synthetic_keys * width + synthetic_levels, return_counts=True)
    with_both = pl.Series(real_keys * width + real_levels).replace_strict(pairs, counts, default=0).to_numpy()
    with_keys, unanimous = _count(real_keys, synthetic_keys), _count(real_keys, pairs // width) == 1
    return Attribution(with_keys > 0, unanimous, unanimous & (with_both > 0), with_both / np.maximum(with_keys, 1))


def key_disclosure(file: FileUnderTest) -> Iterator[Finding]:
    records, z = file.records, file.z
    both, everyone = [records.rows, file.synthetic], np.arange(len(records.rows))
    real_keys, synthetic_keys = np.split(records.key_cells(both, records.keys), [len(everyone)])

    # Uniqueness is judged in both parts together: the smaller part alone would have more uniques.
    unique, replicated = (records.rates(outcome, everyone, z) for outcome in identity(real_keys, synthetic_keys))
    yield Finding.of_rates("uio", unique[0], unique)
    yield Finding.of_rates("repu", excess(*replicated), replicated)

    rates: dict[str, dict[str, tuple[Estimate, Estimate]]] = {"disco": {}, "dcap": {}, "tcap": {}}
    for j in records.sensitive:
        field = records.fields[j]
        levels = records.cells(both, j, SENSITIVE_GROUPS)
        found = attribution(real_keys, levels[: len(everyone)], synthetic_keys, levels[len(everyone) :])
        rates["disco"][field.name] = records.rates(found.disclosed, everyone, z)
        rates["dcap"][field.name] = records.rates(found.correct_share, everyone, z)
        confident = records.rates(found.disclosed[found.unanimous], everyone[found.unanimous], z)
        if not np.isnan(np.array(confident)).any():
            rates["tcap"][field.name] = confident
    if not records.sensitive:
        yield from (Finding(name, Estimate.exactly(0), note="no column varies") for name in ("disco", "dcap"))
    for name, by_column in rates.items():
        if by_column:
            excesses = {column: excess(*pair) for column, pair in by_column.items()}
            column = max(excesses, key=lambda column: excesses[column].value)
            yield Finding.of_rates(name, worst([*excesses.values()], z), by_column[column], f"worst column: {column}")


def _count(asked: Indices, among: Indices) -> Indices:
    return np.bincount(among, minlength=asked.max(initial=0) + 1)[asked]
