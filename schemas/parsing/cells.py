"""From the cells of a file to the values of a column. Nothing is guessed: a cell that does not fit is reported."""

import polars as pl

from ..spec.columns import Column
from ..spec.source import Source
from .dates import read_temporal
from .numbers import finite, narrow, read_numbers

MISFITS = {
    "integer": "not a whole number. Correct the cell, list its spelling under `empty` if it means no value, "
    "or set type: number. For 1,234 or 1.234, check source.decimal.",
    "number": "not a finite number. Correct the cell, or list its spelling under `empty` if it means no value. "
    "For 1,234 or 1.234, check source.decimal.",
    "date": "not a date. Correct the cell, list its spelling under `empty`, or set source.date_order, "
    "source.first_year or the column's `format`.",
    "datetime": "not a date and time. Correct the cell, list its spelling under `empty`, or set source.date_order, "
    "source.first_year or the column's `format`.",
    "time": "not a time of day. Correct the cell, list its spelling under `empty`, or set the column's `format`.",
    **dict.fromkeys(["category", "ordinal", "text"], "not a finite number. Correct or empty the cell."),
}
"""For each type, the rule that a misfit breaks and the remedy."""

TEMPORAL = {"date": pl.Date, "datetime": pl.Datetime, "time": pl.Time}


def is_formula(text: pl.Series) -> pl.Series:
    """Text that a spreadsheet would run, or that looks like such text behind the apostrophe that disarms it."""
    return text.str.contains(r"^'*\s*[=+\-@]") & ~text.str.contains(r"^(?:[+-][0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?|-+)$")


def tidy_text(cells: pl.Series) -> pl.Series:
    """Text without what saving adds: stray spaces, split accents, full-width codes, the apostrophe before a formula."""
    suspect = cells.str.contains(r"^[\s'\x00]|[\s\x00]$|^$|[\u00a0\u0300-\u036f\u3099\u309a０-９]")
    if not suspect.any():
        return cells
    rows = suspect.arg_true()
    text = cells.gather(rows).str.replace_all(r"^[\s\x00]+|[\s\x00]+$", "").str.replace_all("\u00a0", " ")
    text = text.str.normalize("NFC").zip_with(text.str.contains(r"[\u0300-\u036f\u3099\u309a]"), text)
    text = narrow(text).zip_with(text.str.contains("^[0-9０-９]+$"), text)
    text = text.str.slice(1).zip_with(text.str.starts_with("'") & is_formula(text.str.slice(1)), text)
    return cells.clone().scatter(rows, text.set(text == "", None))


def convert(cells: pl.Series, column: Column, source: Source, is_text: bool) -> tuple[pl.Series, pl.Series]:
    """The column's values, and the rows whose cells do not fit its type. A typed file keeps its own types."""
    if cells.dtype == pl.Null:
        cells = cells.cast(pl.String)
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    if column.is_category or column.type == "text":
        cells = _without_empties(tidy_text(cells) if is_text else cells, column.empty)
        values = finite(cells)
    elif column.is_number and cells.dtype.is_numeric():
        cells = _without_empties(cells, column.empty)
        values = finite(cells)
        if column.type == "integer" and not cells.dtype.is_integer():
            values = values.set((values != values.round()).fill_null(False), None)
    elif cells.dtype == TEMPORAL.get(column.type, pl.Null):
        values = cells
    else:
        cells = _without_empties(cells.cast(pl.String), column.empty)
        values = _read(cells, column, source)
        if values.null_count() > cells.null_count():  # few files need tidying, and it costs as much as reading
            cells = _without_empties(tidy_text(cells), column.empty)
            values = _read(cells, column, source)
    return values, (values.is_null() & cells.is_not_null()).arg_true()


def _read(cells: pl.Series, column: Column, source: Source) -> pl.Series:
    if column.is_number:
        return read_numbers(cells, source.decimal, whole=column.type == "integer")
    return read_temporal(cells, column.type, source, column.format)


def _without_empties(cells: pl.Series, spellings: list[str]) -> pl.Series:
    if not spellings:
        return cells
    if cells.dtype.is_numeric():
        is_empty = cells.cast(pl.Float64).is_in(pl.Series(spellings).cast(pl.Float64, strict=False).implode())
    else:
        is_empty = cells.cast(pl.String).is_in(spellings)
    return pl.select(pl.when(~is_empty).then(cells)).to_series().alias(cells.name)
