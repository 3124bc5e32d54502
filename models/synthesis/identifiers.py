"""Identifiers are never modelled. A release carries serial numbers in their place, unless the spec drops them."""

from collections.abc import Mapping

import polars as pl

from ...core.columns import Columns
from ...core.encoding import Indices


def with_new_identifiers(
    table: pl.DataFrame, real: pl.DataFrame, columns: Columns, groups: Mapping[str, Indices]
) -> pl.DataFrame:
    """`table` with the released columns of `real`, in its order.

    `groups` numbers the rows, from 0, for each identifier that several of them share.
    """

    def new(series: pl.Series) -> pl.Series:
        serial = _serial(series, table.height)
        return serial.gather(groups[series.name]) if series.name in groups else serial

    released = [series for series in real if not columns[series.name].drop]
    return pl.DataFrame(
        [new(one) if columns[one.name].identifies else _only_its_levels(table[one.name]) for one in released]
    )


def _only_its_levels(series: pl.Series) -> pl.Series:
    """An Enum's type lists its levels, withheld ones included."""
    lists_others = isinstance(series.dtype, pl.Enum) and len(series.dtype.categories) > series.drop_nulls().n_unique()
    return series.cast(pl.String) if lists_others else series


def _serial(real: pl.Series, count: int) -> pl.Series:
    serial = pl.int_range(1, count + 1, eager=True).alias(real.name)
    if real.dtype.is_temporal() or real.dtype == pl.Boolean:
        return real.clear(count)
    if not real.dtype.is_numeric():
        return ("synthetic-" + serial.cast(pl.String).str.zfill(len(str(count)))).alias(real.name)
    if serial.cast(pl.Float64).is_in(real.cast(pl.Float64).implode()).any():
        # From a power of ten above every real id, so that no synthetic row can be taken for a real unit.
        serial += 10 ** min(len(f"{real.max():.0f}"), 18)
    typed = serial.cast(real.dtype, strict=False)
    return typed if typed.n_unique() == count and not typed.has_nulls() else serial
