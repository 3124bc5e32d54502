"""Excel and OpenDocument sheets. Every cell is read as text, since the library drops those that defy its guess."""

import re
import zipfile
import zlib
from collections.abc import Collection
from io import BytesIO
from pathlib import Path
from typing import Any

import fastexcel
import polars as pl

from ...core.errors import InputError
from ...schemas.spec.source import Source
from .header import ROWS_SAMPLED, find_header
from .packed import whole_file
from .raw import RawTable, check_unpacked, check_width, damaged
from .records import below_header

DATA_SHEET, LABEL_SHEET = "Data", "Labels"
LABEL_HEADER = ("column", "code", "label")
"""The sheets of a workbook that we wrote."""
FREE_CELLS = 15_000_000
"""The library lays out a sheet's whole rectangle. Up to this size that is harmless, however empty it is."""


def read_excel(path: Path, source: Source, expected: Collection[str]) -> RawTable:
    file = whole_file(path, source)
    try:
        _check_size(path, file)
        book = fastexcel.read_excel(file if isinstance(file, Path) else file.getvalue())
        is_ours = book.sheet_names == [DATA_SHEET, LABEL_SHEET]
        sheet = source.sheet or (DATA_SHEET if is_ours else _only_sheet(book))
        if sheet not in book.sheet_names:
            raise InputError(f"{path}: set source.sheet to one of: {', '.join(book.sheet_names)}.")
        cells = _cells(book, sheet)
        labels = _labels(_cells(book, LABEL_SHEET)) if is_ours else {}
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError):
        raise damaged(path, "Excel") from None
    sample = cells.head((source.skip_rows or 0) + ROWS_SAMPLED).fill_null("")
    header = find_header(path, [list(row) for row in sample.rows()], source.settled(sheet=sheet), expected)
    table = below_header(path, header, lambda: iter([cells.slice(header.rows_above_records)]))
    table.described |= labels
    return table


def _only_sheet(book: fastexcel.ExcelReader) -> str | None:
    """A sheet with a single column, beside one with a table, holds notes."""
    names = book.sheet_names
    filled = [name for name in names if len(names) == 1 or book.load_sheet(name, header_row=None).width > 1]
    return filled[0] if len(filled) == 1 else None


def _cells(book: fastexcel.ExcelReader, sheet: str) -> pl.DataFrame:
    text, numbers = (
        book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=kind).to_polars() for kind in ("string", "float")
    )

    def exact(cells: pl.Series, values: pl.Series) -> pl.Series:
        is_rounded = (cells.cast(pl.Float64, strict=False) != values).fill_null(False)  # text keeps nine decimals
        cells = values.cast(pl.String).zip_with(is_rounded, cells)
        return cells.str.strip_prefix("1899-12-31 ").alias(values.name)  # the day on which a bare time falls

    return pl.DataFrame([exact(cells, values) for cells, values in zip(text, numbers, strict=True)])


def _labels(sheet: pl.DataFrame) -> dict[str, dict[str, Any]]:
    described: dict[str, dict[str, Any]] = {}
    if sheet.height and sheet.row(0) == LABEL_HEADER:
        for name, code, label in sheet.slice(1).rows():
            fields = described.setdefault(name, {})
            if code is None:
                fields["label"] = label
            else:
                fields.setdefault("labels", {})[code] = label or ""
    return described


def _check_size(path: Path, file: Path | BytesIO) -> None:
    """The library sets aside memory for the whole rectangle, so one cell in a far corner could take it all."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        check_unpacked(path, sum(m.file_size for m in members), sum(m.compress_size for m in members))
        for member in (member for member in members if "worksheets/" in member.filename):
            columns, rows = 26, 0
            with archive.open(member) as sheet:
                while block := sheet.read(1 << 24):
                    for letters in set(re.findall(rb'<c r="([A-Z]{2,3})\d+"[^>/]*>', block)):
                        columns = max(columns, sum((code - 64) * 26**place for place, code in enumerate(letters[::-1])))
                    rows = max([rows, *map(int, re.findall(rb'<row r="(\d+)"[^>/]*><c [^>/]*>', block))])
            check_width(path, columns)
            if rows * columns > max(FREE_CELLS, member.file_size):
                raise InputError(
                    f"{path}: a sheet reaches to row {rows:,} but is nearly empty, which is over the limit on unpacked "
                    "size. Delete the stray cells far from the table."
                )
