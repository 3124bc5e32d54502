"""Parquet files and DuckDB tables, which carry their own types."""

import json
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from ...core.errors import InputError
from ...schemas.frames import enum_order
from ...schemas.spec.source import Source
from .packed import size_of, whole_file
from .raw import RawTable, check_unpacked, check_width, damaged

DESCRIPTION_KEY = "synthgate.columns"
DESCRIBED_FIELDS = {"label", "labels"}
ORDINAL_FIELDS = {"type", "levels", "missing_codes"}
"""What our own Parquet files say about their columns, and about the ordinal ones besides."""


def connect(path: Path, read_only: bool) -> duckdb.DuckDBPyConnection:
    """A connection that downloads nothing and can reach no other file."""
    switches = ("autoinstall_known_extensions", "autoload_known_extensions", "allow_community_extensions")
    # A reader may not spill: it would put rows beside the source, outside the vault.
    config = dict.fromkeys(switches, "false") | ({"temp_directory": ""} if read_only else {})
    connection = duckdb.connect(path, read_only, config=dict(config))
    connection.execute("SET enable_external_access = false")
    connection.execute("SET enable_progress_bar = false")  # it would draw on standard output, in the middle of JSON
    return connection


def read_parquet(path: Path, source: Source, expected: Collection[str]) -> RawTable:
    file = whole_file(path, source)
    try:
        metadata = pq.read_metadata(file)
        check_width(path, metadata.num_columns)
        stored_bytes = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
        check_unpacked(path, max(stored_bytes, metadata.num_rows * metadata.num_columns), size_of(file))
        table = pl.read_parquet(file if isinstance(file, Path) else file.getvalue(), glob=False)
        stored = json.loads((metadata.metadata or {}).get(DESCRIPTION_KEY.encode(), "{}"))
        described = _ordered_dictionaries(file, table)
        for name, fields in stored.items():
            kept = DESCRIBED_FIELDS | (ORDINAL_FIELDS if fields.get("type") == "ordinal" else set())
            described[name] = described.get(name, {}) | {key: fields[key] for key in kept & {*fields}}
    except (pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError):
        raise damaged(path, "Parquet") from None
    return RawTable(source, table.columns, lambda: iter([table]), is_text=False, described=described)


def _ordered_dictionaries(file: Path | BytesIO, table: pl.DataFrame) -> dict[str, dict[str, Any]]:
    """An Enum of Polars, an ordered Categorical of pandas or an ordered factor of R. Polars keeps only its own."""
    stated = {series.name: enum_order(series) for series in table if series.dtype == pl.Enum}
    with pq.ParquetFile(file) as parquet:
        for field in parquet.schema_arrow:
            if field.name not in stated and pa.types.is_dictionary(field.type) and field.type.ordered:
                parts = parquet.read_row_group(0, [field.name]).column(0).chunks if table.height else []
                stated[field.name] = [str(level) for part in parts[:1] for level in part.dictionary.to_pylist()]
    return {name: {"type": "ordinal", "levels": levels} for name, levels in stated.items() if levels}


def read_duckdb(path: Path, source: Source, expected: Collection[str]) -> RawTable:
    try:
        connection = connect(path, read_only=True)
    except duckdb.Error:
        raise InputError(f"{path}: not a readable DuckDB file, or another program is writing to it.") from None
    with connection:
        if not (query := source.query):
            tables = dict(_tables(connection))
            if source.table not in tables and (source.table or len(tables) != 1):
                raise InputError(f"{path}: set source.query, or source.table to one of: {', '.join(tables)}.")
            name = source.table or next(iter(tables))
            source, query = source.settled(table=name), f"FROM {tables[name]}"
        try:
            if [statement.type for statement in connection.extract_statements(query)] != [duckdb.StatementType.SELECT]:
                raise InputError("source.query: must be one SELECT. Remove anything else.")
            rows = connection.sql(query)
            check_width(path, len(rows.columns))
            table = rows.pl()
        except duckdb.Error as error:
            raise InputError(
                f"{path}: the table or query cannot be read ({type(error).__name__}). Try it in DuckDB, whose message "
                "may quote a cell. It may use this file only."
            ) from None
    return RawTable(source, table.columns, lambda: iter([table]), is_text=False)


def _tables(connection: duckdb.DuckDBPyConnection) -> Iterator[tuple[str, str]]:
    """Each table's name as the spec gives it, and as SQL does."""
    listed = connection.sql("SELECT table_schema, table_name FROM information_schema.tables ORDER BY ALL")
    for schema, name in listed.fetchall():
        quoted = ".".join('"' + part.replace('"', '""') + '"' for part in (schema, name))
        yield name if schema == "main" else f"{schema}.{name}", quoted
