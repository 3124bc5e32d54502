"""One immutable DuckDB file for each distinct input: the typed table, and notes of what was unreadable or guessed."""

import io
from collections.abc import Iterator
from pathlib import Path

import duckdb
import polars as pl

from ...core.columns import Columns
from ...core.errors import InputError, SynthgateError
from ...schemas.spec.keeping import Keep, in_use
from ...schemas.spec.source import Source
from ..readers.columnar import connect
from ..readers.formats import read_raw
from ..readers.typed import TypedReading, read_ahead, too_many_levels
from ..readers.warnings import held_warnings
from ..writers.formats import replacing
from .arrival import fingerprint, stamps
from .hashes import code_version, digest, file_digest
from .locks import file_lock

FORMAT_VERSION = 1
ROWS_AT_ONCE = 1_000_000


def ingest(source: Source, columns: Columns, folder: Path, keep: Keep = None) -> Path:
    """The version of this input in `folder`. It is built unless it is there and as it was written."""
    if "?" in str(folder.resolve()):  # DuckDB takes it for a URL's query, and no setting or escape changes that
        raise InputError(
            f"{folder.resolve()}: under a `?`, DuckDB would write records outside the vault. Rename that folder."
        )
    before, key = stamps(source), _key(source, columns, keep)
    version, seal = folder / f"{key}.duckdb", folder / f"{key}.sha256"
    folder.mkdir(parents=True, exist_ok=True)
    with file_lock(folder / f"{key}.lock"):
        if not (version.is_file() and seal.is_file() and seal.read_bytes() == file_digest(version).encode()):
            with replacing(version) as draft, held_warnings() as warnings:
                _store(TypedReading(read_raw(source, list(columns)), columns, keep), warnings, draft)
                if stamps(source) != before:
                    raise InputError(
                        f"{source.paths[0]}: changed while it was being read. Run again once it is complete."
                    )
                seal.write_text(file_digest(draft))
    return version


def check_version(version: Path, columns: Columns) -> pl.DataFrame:
    """The table, if it meets the spec. One InputError lists all that is wrong with it."""
    from ...schemas.validation.pandera_schema import violations  # Pandera takes a second to import

    table = read_version(version)
    with connect(version, read_only=True) as connection:
        _, problems = _about(connection, version)
    listed = table.select(name for name in table.columns if name in columns)
    if problems := problems + violations(listed, columns) + too_many_levels(listed, columns):
        raise InputError(*problems)
    return table


def read_version(version: Path) -> pl.DataFrame:
    """The typed table, in the file's column order. A narrowed or recoded version is a Parquet file of `validate`."""
    if version.suffix == ".parquet":
        return pl.read_parquet(version, glob=False)
    with connect(version, read_only=True) as connection:
        return pl.concat(_parts(connection, _about(connection, version)[0]), rechunk=False)


def version_warnings(version: Path) -> list[str]:
    """What the readers warned of when the version was built. They name files and lines, and quote no cell."""
    with connect(version, read_only=True) as connection:
        if ("warnings",) not in connection.sql("SHOW TABLES").fetchall():  # versions of synthgate 0.1.0 have none
            return []
        [(messages,)] = connection.sql("FROM warnings").fetchall()
    return messages


def _key(source: Source, columns: Columns, keep: Keep) -> str:
    """Of the bytes and of what decides how they are read. Neither the file's name nor the spec's rules do."""
    reading = [(name, column.type, column.empty, column.format) for name, column in columns.items()]
    layout = source.model_dump(
        mode="json", exclude={"path", "layout"} if isinstance(source.layout, Path) else {"path"}, exclude_defaults=True
    )
    content = [
        FORMAT_VERSION,
        code_version(),
        fingerprint(source),
        layout,
        reading if source.header_rows == 0 else sorted(reading),
        keep and sorted(in_use(columns, keep)),
    ]
    return digest(content)[:32]


def _store(reading: TypedReading, warnings: list[str], path: Path) -> None:
    """`warnings` grows while the batches are read."""
    with connect(path, read_only=False) as connection:
        connection.begin()
        empty = None
        for batch in read_ahead(reading.batches()):
            connection.register("batch", _storable(batch).to_arrow(compat_level=pl.CompatLevel.newest()))
            connection.execute(
                "CREATE TABLE records AS FROM batch" if empty is None else "INSERT INTO records FROM batch"
            )
            if empty is not None and empty.schema != batch.schema:
                raise InputError("source.path: the files give a column different types. Make them agree.")
            empty = batch.clear()
        types = io.BytesIO()
        (pl.DataFrame() if empty is None else empty).write_ipc(types)
        problems = [*reading.absent(), *reading.undescribed(), *reading.problems]
        connection.execute("CREATE TABLE about (format_version INTEGER, types BLOB, problems VARCHAR[])")
        connection.execute("INSERT INTO about VALUES (?, ?, ?)", [FORMAT_VERSION, types.getvalue(), problems])
        connection.execute("CREATE TABLE warnings AS SELECT ?::VARCHAR[] AS messages", [warnings])
        connection.commit()


def _storable(batch: pl.DataFrame) -> pl.DataFrame:
    """Columns go by position, as SQL ignores case in names. `about.types` holds the names and the exact types."""

    def plain(series: pl.Series) -> pl.Series:
        if series.dtype in (pl.Categorical, pl.Enum):
            return series.cast(pl.String)
        return series.to_physical() if series.dtype in (pl.Datetime, pl.Time) else series

    return pl.DataFrame([plain(series).alias(f"c{position}") for position, series in enumerate(batch, 1)])


def _about(connection: duckdb.DuckDBPyConnection, version: Path) -> tuple[pl.Schema, list[str]]:
    [(format_version, types, problems)] = connection.sql("FROM about").fetchall()
    if format_version != FORMAT_VERSION:
        raise SynthgateError(f"{version}: written by another version of synthgate. Ingest the source again.")
    return pl.read_ipc(io.BytesIO(types)).schema, problems


def _parts(connection: duckdb.DuckDBPyConnection, types: pl.Schema) -> Iterator[pl.DataFrame]:
    connection.execute("SET arrow_output_version = '1.4'; SET produce_arrow_string_view = true")  # as Polars holds text
    for batch in connection.sql("FROM records").to_arrow_reader(ROWS_AT_ONCE):
        stored = zip(pl.DataFrame(batch), types.items(), strict=True)
        yield pl.DataFrame([series.cast(dtype).alias(name) for series, (name, dtype) in stored])
