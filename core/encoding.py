"""The one numeric encoding: a table as a float matrix with one column per field, and back.

A number stays as it is, a date or time becomes its count of days or ticks, a category becomes the rank of its level
by frequency (0 is the commonest), and an empty cell becomes NaN.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .columns import Columns, modelled
from .errors import InputError
from .scales import as_numbers, scale_of

if TYPE_CHECKING:
    from .columns import Column

Matrix = NDArray[np.float64]
"""(rows, fields)"""
Vector = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

MOST_DECIMALS = 9
"""A number with more was computed, not recorded, and has no precision to keep."""


@dataclass(frozen=True)
class Field:
    """What a model needs to know about one column of the matrix."""

    name: str
    levels: int | None = None
    """A category's codes run from 0 to levels - 1. None for a number."""
    decimals: int | None = None
    """A number's precision: 0 for whole numbers, None where it has no fixed precision."""
    low: float | None = None
    high: float | None = None
    """The bounds that the spec declares, not the observed extremes."""
    special_codes: tuple[float, ...] = ()
    scale: tuple[int, ...] = ()
    """An ordered category's codes, lowest level first. A level such as "don't know" is not among them."""
    is_ordinal: bool = False
    """The spec vouches for the order. A plain category's scale may be that of codes which mean nothing."""

    @property
    def is_category(self) -> bool:
        return self.levels is not None

    def is_amount(self, values: Vector) -> Mask:
        """Which cells of a number hold a quantity, not a blank or a special code."""
        return ~np.isnan(values) & ~np.isin(values, self.special_codes)

    def ordered(self, values: Vector) -> Vector:
        """A number's amounts, or each level's place on the scale, from 0. NaN in any other cell."""
        if self.levels is None:
            return np.where(self.is_amount(values), values, np.nan)
        places = np.full(self.levels + 1, np.nan)
        places[list(self.scale)] = np.arange(len(self.scale))
        return places[np.nan_to_num(values, nan=self.levels).astype(np.intp)]

    def tidy(self, values: Vector) -> Vector:
        """A number's amounts at its precision and inside its bounds."""
        amounts = values if self.decimals is None else np.round(values, self.decimals)
        amounts = np.clip(
            amounts, -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high
        )
        return np.where(self.is_amount(values), amounts + 0.0, values)  # adding zero turns -0.0 into 0.0


class Encoding:
    def __init__(self, fields: Sequence[Field], levels: Sequence[pl.Series]) -> None:
        self.fields = list(fields)
        self.levels = list(levels)
        """Each field's levels in the order of their codes. For a number it is empty and only carries the type."""

    @classmethod
    def fit(cls, table: pl.DataFrame, columns: Columns) -> Self:
        """Encodes the modelled columns, in the table's order."""
        wanted = set(modelled(columns))
        described = [_describe(series, columns) for series in table if series.name in wanted]
        return cls([field for field, _ in described], [levels for _, levels in described])

    @classmethod
    def declared(cls, types: pl.Schema, columns: Columns) -> Self:
        """From the spec alone, so that it says nothing of any record."""
        fields, levels = [], []
        for name in (name for name in types if name in modelled(columns)):
            column = columns[name]
            if column.is_category and column.levels is None:
                raise InputError(f"columns.{name}: this method takes its levels from the spec. List them.")
            codes = column.allowed_codes or []
            levels.append(pl.Series(name, codes).cast(types[name]))
            decimals = column.decimals if column.type == "number" else 0
            number = Field(name, None, decimals, column.min, column.max, tuple(column.special_codes))
            fields.append(_category(name, codes, column) if codes else number)
        return cls(fields, levels)

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def only(self, places: Sequence[int]) -> "Encoding":
        return Encoding([self.fields[j] for j in places], [self.levels[j] for j in places])

    def encode(self, table: pl.DataFrame) -> Matrix:
        """A level that `fit` never saw gets the code after the last."""
        rows = np.empty((table.height, len(self.fields)))
        for j, (field, levels) in enumerate(zip(self.fields, self.levels, strict=True)):
            series = table[field.name]
            rows[:, j] = _codes(series, levels) if field.is_category else _amounts(series, levels.dtype)
        return rows

    def decode(self, rows: Matrix) -> pl.DataFrame:
        """The table, with the types that `fit` saw and numbers tidied."""
        decoded = []
        for field, levels, values in zip(self.fields, self.levels, rows.T, strict=True):
            if field.is_category:
                decoded.append(levels.gather(pl.Series(values, nan_to_null=True).cast(pl.UInt32)))
            else:
                decoded.append(_typed(pl.Series(field.name, field.tidy(values), nan_to_null=True), levels))
        return pl.DataFrame(decoded)


def _describe(series: pl.Series, columns: Columns) -> tuple[Field, pl.Series]:
    column = columns[series.name]
    if column.is_category:
        counts = series.drop_nulls().alias("level").value_counts()
        levels = counts.sort("count", pl.col("level").cast(pl.String), descending=[True, False])["level"]
        return _category(series.name, as_code(levels).to_list(), column), levels.alias(series.name)
    decimals = _decimals(series) if column.decimals is None else column.decimals
    return Field(series.name, None, decimals, column.min, column.max, tuple(column.special_codes)), series.clear()


def _category(name: str, codes: list[str], column: "Column") -> Field:
    scale = scale_of(codes, column)
    return Field(name, len(codes), scale=scale, is_ordinal=bool(scale) and column.type == "ordinal")


def _decimals(series: pl.Series) -> int | None:
    values = np.unique(_amounts(series.drop_nulls(), series.dtype))
    tolerance = 1e-7 if series.dtype == pl.Float32 else 1e-15
    fits = (d for d in range(MOST_DECIMALS + 1) if np.allclose(np.round(values, d), values, tolerance, 0, True))
    return next(fits, None)


def _codes(series: pl.Series, levels: pl.Series) -> Vector:
    places = pl.Series(np.arange(len(levels), dtype=float))
    codes = as_code(series).replace_strict(as_code(levels), places, default=float(len(levels)))
    return np.where(series.is_null().to_numpy(), np.nan, codes.cast(pl.Float64).to_numpy())


def as_code(series: pl.Series) -> pl.Series:
    """As text, so that a code is the same whether a program stored it as 7, 7.0 or "7"."""
    text = series.cast(pl.String)
    return text.str.strip_suffix(".0") if series.dtype.is_float() else text


def holds_code(series: pl.Series, codes: Sequence[str]) -> Mask:
    """Which cells hold one of a spec's codes. Stored numbers are matched by value, and text by its spelling."""
    if not codes:
        return np.zeros(len(series), dtype=bool)
    if series.dtype.is_numeric():
        return np.isin(series.cast(pl.Float64).to_numpy(), as_numbers(codes))
    spellings = [*codes, *(f"{code}.0" for code in codes)]  # pandas writes 77.0 in a column that has blanks
    return series.cast(pl.String).is_in(spellings).fill_null(False).to_numpy()


def _amounts(series: pl.Series, like: pl.DataType) -> Vector:
    return (series.cast(like).to_physical() if like.is_temporal() else series).cast(pl.Float64).to_numpy()


def _typed(amounts: pl.Series, like: pl.Series) -> pl.Series:
    if like.dtype.is_temporal():
        return amounts.cast(pl.Int64).cast(like.dtype)
    if like.dtype.is_integer():
        limits = np.iinfo(like.to_numpy().dtype)
        amounts = amounts.round().clip(float(limits.min), float(np.nextafter(limits.max + 1.0, 0)))
    return amounts.cast(like.dtype)
