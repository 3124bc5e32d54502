"""The data profile of an edition: its counts and percentiles. It names levels, so it stays in the vault."""

from ast import literal_eval
from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel

from ...core.columns import Columns, modelled
from ...core.encoding import as_code
from ...core.record import Record
from ...schemas.spec.columns import Column

PERCENTILES = np.arange(101) / 100


class ColumnProfile(BaseModel):
    reading: str
    """How the spec read the column. A change in that is not a change in the data."""
    filled: int
    levels: dict[str, int] = {}
    """For a category: the rows in each level."""
    amounts: int = 0
    """For a number: the cells that are neither zero nor a special code."""
    percentiles: list[float] = []
    """Of those amounts."""
    usual_sizes: tuple[float, float] = (0, 0)
    """From half the 2nd percentile of their magnitudes to twice the 98th: no outlier sets it, and inflation fits."""
    unusual: int = 0
    """How many lie outside it."""

    @property
    def is_number(self) -> bool:
        return self.reading.startswith("('number',")

    @classmethod
    def of(cls, series: pl.Series, column: Column) -> Self:
        kind = "number" if column.is_number else "category" if column.is_category else column.type
        profile = cls(reading=repr((kind, column.empty, column.special_codes)), filled=series.count())
        if column.is_category:
            profile.levels = dict(sorted(as_code(series).drop_nulls().rename("level").value_counts().iter_rows()))
        elif column.is_number and len(found := amounts(series, column).drop_nulls()):
            profile.amounts = len(found)
            profile.percentiles = np.quantile(found.to_numpy(), PERCENTILES, method="nearest").tolist()
            low, high = np.quantile(found.abs().to_numpy(), [0.02, 0.98], method="nearest").tolist()
            profile.usual_sizes = (low / 2, high * 2)
            profile.unusual = len(found) - int(found.abs().is_between(*profile.usual_sizes).sum())
        return profile


class EditionProfile(Record):
    file_name = "Outline.json"

    format_version: int = 1
    rows: int
    order: list[str]
    columns: dict[str, ColumnProfile]

    @classmethod
    def of(cls, table: pl.DataFrame, columns: Columns) -> Self:
        used = [name for name in modelled(columns) if name in table.columns]
        profiles = {name: ColumnProfile.of(table[name], columns[name]) for name in used}
        return cls(rows=table.height, order=table.columns, columns=profiles)


def as_before(before: EditionProfile, table: pl.DataFrame, columns: Columns) -> tuple[pl.DataFrame, Columns]:
    """A number that has since become ordinal is read as a number once more, so that the two editions compare."""
    columns = dict(columns)
    for name, old in before.columns.items():
        if old.is_number and name in modelled(columns) and columns[name].type == "ordinal":
            numbers = as_code(table[name]).cast(pl.Float64, strict=False)
            if numbers.null_count() == table[name].null_count():
                _, _, special_codes = literal_eval(old.reading)
                columns[name] = Column(type="number", empty=columns[name].empty, special_codes=special_codes)
                table = table.with_columns(numbers)
    return table, columns


def amounts(series: pl.Series, column: Column) -> pl.Series:
    """Zeros and special codes are emptied: they stay as they are when a unit changes, and would hide the change."""
    return series.cast(pl.Float64).fill_nan(None).replace(sorted({0.0, *column.special_codes}), None)
