"""Identifiers are never modelled. A release carries serial numbers in their place, unless the spec drops them."""

from collections.abc import Mapping

import polars as pl

from ...core.columns import Columns
from ...core.encoding import Indices

MOST_DIGITS = 18
"""Of a 64-bit integer."""


class Identifiers:
    """Keeps the released columns' order, and of each real id only the range that a serial number must avoid."""

    def __init__(self, real: pl.DataFrame, columns: Columns) -> None:
        self._order = [name for name in real.columns if not columns[name].drop]
        self._types = {name: real[name].dtype for name in self._order if columns[name].identifies}
        self._ranges = {}
        for name in (name for name, dtype in self._types.items() if dtype.is_numeric()):
            values = real[name].cast(pl.Float64)
            if len(serials := values.filter((values >= 1) & (values % 1 == 0))):
                self._ranges[name] = serials.min(), 10 ** min(len(f"{real[name].max():.0f}"), MOST_DIGITS)

    def apply(self, table: pl.DataFrame, groups: Mapping[str, Indices]) -> pl.DataFrame:
        """`groups` numbers the rows, from 0, for each identifier that several of them share."""
        serials = {name: self._serial(name, table.height).alias(name) for name in self._types}
        serials |= {name: serials[name].gather(numbers) for name, numbers in groups.items() if name in serials}
        columns = [serials[name] if name in serials else _only_its_levels(table[name]) for name in self._order]
        return pl.DataFrame(columns)

    def _serial(self, name: str, count: int) -> pl.Series:
        serial, dtype = pl.int_range(1, count + 1, eager=True), self._types[name]
        if dtype.is_temporal() or dtype == pl.Boolean:
            return pl.Series(dtype=dtype).clear(count)
        if not dtype.is_numeric():
            return "synthetic-" + serial.cast(pl.String).str.zfill(len(str(count)))
        lowest, above_all = self._ranges.get(name, (count + 1, 0))
        if lowest <= count:  # so that no synthetic row can be taken for a real unit
            serial += above_all
        typed = serial.cast(dtype, strict=False)
        return typed if typed.n_unique() == count and not typed.has_nulls() else serial


def _only_its_levels(series: pl.Series) -> pl.Series:
    """An Enum's type lists its levels, withheld ones included."""
    lists_others = isinstance(series.dtype, pl.Enum) and len(series.dtype.categories) > series.drop_nulls().n_unique()
    return series.cast(pl.String) if lists_others else series
