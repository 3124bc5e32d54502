"""Identity and attribute disclosure through the key variables, as defined by Raab, Nowok and Dibben.

q is a combination of key values and t a level of the sensitive column. Every figure is a share of the real records,
so it is built here from one outcome per record, which gives it an interval.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ...core.encoding import Indices, Mask, Vector
from ..gate.findings import Finding
from ..inference.intervals import Estimate, excess, worst
from .exposure import Exposure

SECRET_GROUPS = 10


class Identity(NamedTuple):
    unique: Mask
    """UiO: no other real record has these keys."""
    replicated: Mask
    """repU: and exactly one synthetic row has them."""


class Attribution(NamedTuple):
    in_synthetic: Mask
    """iS: some synthetic row has these keys."""
    unanimous: Mask
    """DiS: and all such rows agree on t."""
    disclosed: Mask
    """DiSCO: and they are right. TCAP is DiSCO over DiS."""
    chance_right: Vector
    """DCAP: the share of those rows that have the record's t."""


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


def key_disclosure(exposure: Exposure) -> Iterator[Finding]:
    records, z = exposure.records, exposure.z
    both, everyone = [records.rows, exposure.synthetic], np.arange(len(records.rows))
    real_keys, synthetic_keys = np.split(records.key_cells(both, records.keys), [len(everyone)])

    # Uniqueness is judged in both parts together: the smaller part alone would have more uniques.
    unique, replicated = (records.rates(outcome, everyone, z) for outcome in identity(real_keys, synthetic_keys))
    yield Finding("uio", unique[0], unique[0].value, unique[1].value)
    yield Finding("repu", excess(*replicated), replicated[0].value, replicated[1].value)

    rates: dict[str, dict[str, tuple[Estimate, Estimate]]] = {"disco": {}, "dcap": {}, "tcap": {}}
    for j in records.secrets:
        field = records.fields[j]
        levels = records.cells(both, j, SECRET_GROUPS)
        found = attribution(real_keys, levels[: len(everyone)], synthetic_keys, levels[len(everyone) :])
        rates["disco"][field.name] = records.rates(found.disclosed, everyone, z)
        rates["dcap"][field.name] = records.rates(found.chance_right, everyone, z)
        confident = records.rates(found.disclosed[found.unanimous], everyone[found.unanimous], z)
        if not np.isnan(np.array(confident)).any():
            rates["tcap"][field.name] = confident
    if not records.secrets:
        yield from (Finding(name, Estimate.exactly(0), note="no column varies") for name in ("disco", "dcap"))
    for name, by_column in rates.items():
        if by_column:
            excesses = {column: excess(*pair) for column, pair in by_column.items()}
            column = max(excesses, key=lambda column: excesses[column].value)
            training, holdout = by_column[column]
            yield Finding(
                name, worst(list(excesses.values()), z), training.value, holdout.value, f"worst column: {column}"
            )


def _count(asked: Indices, among: Indices) -> Indices:
    return np.bincount(among, minlength=asked.max(initial=0) + 1)[asked]
