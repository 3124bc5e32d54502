"""Writes a workbook: the table on one sheet and, where there are labels, their list on another."""

from collections.abc import Iterator
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter

from ...core.columns import Columns
from ...core.errors import InputError
from ...schemas.spec.columns import Column
from ..readers.excel import DATA_SHEET, LABEL_HEADER, LABEL_SHEET

MOST_ROWS, LONGEST_TEXT = 1_048_575, 32_767
"""Excel's own limits, less the header's row."""
FIRST_DAY = date(1900, 3, 1)
"""Excel's calendar is wrong before this day, so earlier dates are written as text."""
TEMPORAL_FORMATS = {"date": "yyyy-mm-dd", "datetime": "yyyy-mm-dd hh:mm:ss", "time": "hh:mm:ss"}


class _Exact(float):
    """The library formats a number with 16 digits, and some need 17."""

    def __format__(self, spelling: str) -> str:
        return repr(float(self)).removesuffix(".0")


def write_excel(table: pl.DataFrame, path: Path, columns: Columns, label: str | None) -> None:
    if table.height > MOST_ROWS:
        raise InputError(f"{path.name}: an Excel sheet holds {MOST_ROWS:,} records. Write CSV or Parquet.")
    with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}) as book:
        book.set_properties({"title": label or "", "created": datetime(1980, 1, 1)})
        formats = [book.add_format({"num_format": _number_format(columns[name])}) for name in table.columns]
        empties = [next(iter(columns[name].empty), None) for name in table.columns]
        sheet = book.add_worksheet(DATA_SHEET)
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, table.width - 1, 19 if any(dtype == pl.Datetime for dtype in table.dtypes) else 12)
        _write_row(sheet, 0, table.columns)
        cells = pl.DataFrame([_storable(series) for series in table])
        for number, row in enumerate(cells.iter_rows(), 1):
            filled = [empty if cell is None else cell for cell, empty in zip(row, empties, strict=True)]
            is_blank = all(cell is None for cell in filled)  # an empty text tells such a record from a spacer
            _write_row(sheet, number, [""] if is_blank else filled, formats)
        if labels := list(_labels(columns)):
            sheet = book.add_worksheet(LABEL_SHEET)
            for number, row in enumerate([LABEL_HEADER, *labels]):
                _write_row(sheet, number, list(row))


def _write_row(sheet: Any, number: int, cells: list[Any], formats: list[Any] | None = None) -> None:
    """Never through `sheet.write`, which would make a formula or a link of some text."""
    for position, cell in enumerate(cells):
        style = formats[position] if formats else None
        if cell is None:
            continue
        if isinstance(cell, bool):
            sheet.write_boolean(number, position, cell)
        elif isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 1e15):
            sheet.write_number(number, position, _Exact(cell), style)
        elif isinstance(cell, time) or (isinstance(cell, date) and cell.toordinal() >= FIRST_DAY.toordinal()):
            sheet.write_datetime(number, position, cell, style)
        elif len(text := str(cell)) > LONGEST_TEXT:
            raise InputError(
                f"column {position + 1}, row {number}: over Excel's {LONGEST_TEXT:,} characters. Write CSV."
            )
        elif text.startswith("<r>") and text.endswith("</r>"):  # the library would take it for its own markup
            sheet.write_rich_string(number, position, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(number, position, text)


def _storable(series: pl.Series) -> pl.Series:
    if series.dtype.is_numeric() and not series.dtype.is_integer():
        return series.cast(pl.String).cast(pl.Float64).fill_nan(None)  # by way of text, a Float32 0.1 stays 0.1
    if series.dtype == pl.Datetime:
        return series.dt.replace_time_zone(None)
    if series.dtype == pl.String:  # reading takes the apostrophe off '=, as it must in CSV
        series = series.str.replace(r"^('+\s*[=+\-@])", "'${1}")
    is_coded = series.dtype == pl.String and series.str.contains("^(0|-?[1-9][0-9]{0,14})$").all()
    return series.cast(pl.Int64) if is_coded else series


def _number_format(column: Column) -> str:
    if column.type == "integer" or column.decimals is not None:
        return f"{0:.{column.decimals or 0}f}"
    return TEMPORAL_FORMATS.get(column.type, "General")


def _labels(columns: Columns) -> Iterator[tuple[str, str | None, str]]:
    for name, column in columns.items():
        if column.label:
            yield name, None, column.label
        yield from ((name, code, label) for code, label in column.labels.items())
