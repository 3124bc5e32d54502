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
from ..gate.pooling import pool, pooled_finding, worst_of
from ..inference.intervals import Estimate
from .outcomes import Outcomes, excess, members_rate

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
    records, fits = file.records, [_Keys(fit) for fit in file.fits]
    identities = pool(fit.identities() for fit in fits)
    yield pooled_finding(file, "uio", identities["uio"], members_rate)
    keys = tuple(records.fields[j].name for j in records.keys)
    yield pooled_finding(file, "repu", identities["repu"], excess)._replace(columns=keys)

    by_figure: dict[str, list[Finding]] = {}
    for j in records.sensitive:  # one at a time, as each has an outcome for every record
        note = f"worst column: {records.fields[j].name}"
        for name, outcomes in pool(fit.attributions(j) for fit in fits).items():
            if outcomes.is_member.any() and not outcomes.is_member.all():
                found = pooled_finding(file, name, outcomes, excess, note, among=len(records.sensitive))
                by_figure.setdefault(name, []).append(found)
    yield from (worst_of(findings, file.z)._replace(columns=keys) for findings in by_figure.values())
    if not records.sensitive:
        yield from (Finding(name, Estimate.exactly(0), note="no column varies") for name in ("disco", "dcap"))


class _Keys:
    def __init__(self, file: FileUnderTest) -> None:
        self._records = records = file.records
        self._tables, self._everyone = [records.rows, file.synthetic], np.arange(len(records.rows))
        self._real, self._synthetic = np.split(records.key_cells(self._tables, records.keys), [len(records.rows)])

    def identities(self) -> dict[str, Outcomes]:
        """Uniqueness is judged in both parts together: the smaller part alone would have more uniques."""
        unique, replicated = (
            self._records.outcomes(one, self._everyone) for one in identity(self._real, self._synthetic)
        )
        return {"uio": unique, "repu": replicated}

    def attributions(self, sensitive: int) -> dict[str, Outcomes]:
        real, synthetic = np.split(self._records.cells(self._tables, sensitive, SENSITIVE_GROUPS), [len(self._real)])
        found = attribution(self._real, real, self._synthetic, synthetic)
        disclosed = self._records.outcomes(found.disclosed, self._everyone)
        dcap = disclosed._replace(values=found.correct_share)
        return {"disco": disclosed, "dcap": dcap, "tcap": disclosed.only(found.unanimous)}


def _count(asked: Indices, among: Indices) -> Indices:
    return np.bincount(among, minlength=asked.max(initial=0) + 1)[asked]
