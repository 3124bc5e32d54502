"""Chooses the reader for a source, and joins several files into one table."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import cast, get_args

import polars as pl

from ...core.columns import check_names
from ...core.errors import InputError
from ...schemas.spec.source import Format, Source
from .packed import inner_name, open_bytes
from .raw import RawTable

EXTENSIONS: dict[str, Format] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], "csv"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "excel"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".duckdb", ".ddb"], "duckdb"),
    **dict.fromkeys([".sav", ".zsav"], "spss"),
    ".dta": "stata",
    ".sas7bdat": "sas",
    ".xpt": "xport",
}
SIGNATURES = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "excel",
    b"\xd0\xcf\x11\xe0": "excel",
    b"$FL2": "spss",
    b"$FL3": "spss",
    b"<stata_dta>": "stata",
    b"HEADER RECORD*******LIB": "xport",
    bytes(12) + b"\xc2\xea\x81\x60": "sas",
    b"\x1f\x8b": "gzip",
    b"%PDF-": "PDF",
    b"SQLite format 3": "SQLite",
    b"<?xml": "XML",
    b"<!DOCTYPE": "HTML",
    b"<!doctype": "HTML",
    b"<html": "HTML",
    b'{"': "JSON",
    b'[{"': "JSON",
}


def read_raw(source: Source, expected: Collection[str] = ()) -> RawTable:
    """`expected` are the spec's column names: they help to find the header, and stand in where there is none."""
    files = source.files()
    first, *others = tables = [_read_file(path, source, expected) for path in files]
    for path, table in zip(files[1:], others, strict=True):
        if set(table.names) != set(first.names) or table.is_text != first.is_text:
            raise InputError(f"{path}: its columns or its kind of file differ from {files[0].name}. Make them agree.")
    check_names(first.names)
    if not others:
        return first

    def batches() -> Iterator[pl.DataFrame]:
        for table in tables:
            yield from (pl.DataFrame([batch[name] for name in first.names]) for batch in table.batches())

    # A key on which the files differ stays open, to be found for each file again.
    differing = {
        key: getattr(source, key)
        for key, value in first.source
        if any(getattr(table.source, key) != value for table in others)
    }
    return RawTable(first.source.settled(**differing), first.names, batches, first.is_text, first.described)


def _read_file(path: Path, source: Source, expected: Collection[str]) -> RawTable:
    """Each reader is imported when it is needed, so that a command starts quickly."""
    match kind := _format_of(path, source):
        case "csv":
            from .delimited import read_delimited as read
        case "fixed":
            from .fixed_width import read_fixed_width as read
        case "excel":
            from .excel import read_excel as read
        case "parquet":
            from .columnar import read_parquet as read
        case "duckdb":
            from .columnar import read_duckdb as read
        case _:
            from .labelled import read_labelled as read
    return read(path, source.settled(format=kind), expected)


def _format_of(path: Path, source: Source) -> Format:
    with open_bytes(path, source) as file:
        start = file.read(32)
    if not start:
        raise InputError(f"{path}: the file is empty. Export or copy it again.")
    content = next((kind for signature, kind in SIGNATURES.items() if start.startswith(signature)), None)
    content = "duckdb" if start[8:12] == b"DUCK" else content
    named = source.format or EXTENSIONS.get(Path(inner_name(path, source)).suffix.lower())
    if source.layout and not source.format and named in (None, "csv"):
        named = "fixed"
    if content and (content not in get_args(Format) or named not in (None, content)):
        found = "a zip archive or an Excel workbook" if start.startswith(b"PK") else f"in {content} format"
        raise InputError(
            f"{path}: mislabelled, as its content is {found}. Give it the right extension, or export it as CSV."
        )
    return named or cast(Format, content or "csv")
