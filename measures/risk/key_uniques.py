"""Sample uniques: the real records that break 2-anonymity (Sweeney 2002).

The attacker knows a person's key variables and that they are in the file, and finds the one record that has them.
"""

import polars as pl

from ...core.columns import Columns, with_role
from ...core.errors import InputError
from ...core.units import class_sizes, number_units
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import Estimate


def key_uniques(file: FileUnderTest) -> list[Finding]:
    share = Estimate.exactly(singled_out_share(file.candidate.stacked, file.real.columns))
    return [Finding("key_uniques", share, columns=tuple(with_role(file.real.columns, "key")))]


def singled_out_share(table: pl.DataFrame, columns: Columns, fewest: int = 2) -> float:
    """The share of records whose keys fewer than `fewest` units share. It is a count, so it has no sampling error.

    A record with every key blank gives an outsider nothing to match, and is not counted.
    """
    keys = pl.DataFrame([table[name] for name in with_role(columns, "key") if name in table.columns])
    if keys.is_empty():
        raise InputError("Real records are judged by their key variables. Give `role: key` to what outsiders know.")
    has_key = keys.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    return float(((class_sizes(keys, number_units(table, columns)) < fewest) & has_key).mean())
