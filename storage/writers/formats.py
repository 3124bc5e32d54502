"""Writes a table in the format that its extension names, with the codes, labels and precision that it came with."""

import gzip
import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from ...core.columns import Columns
from ...core.errors import InputError
from ...schemas.parsing.cells import is_formula
from ...schemas.spec.columns import Column
from ..readers.columnar import DESCRIBED_FIELDS, DESCRIPTION_KEY, ORDINAL_FIELDS
from .excel import write_excel
from .labelled import write_spss, write_stata

ROWS_AT_ONCE = 250_000
"""Bounds the memory of writing. It is also a Parquet row group, so a change alters the bytes."""

Writer = Callable[[pl.DataFrame, Path, Columns, str | None], None]


def write_table(
    table: pl.DataFrame, path: Path, columns: Columns, label: str | None = None, is_confidential: bool = False
) -> None:
    """All of the file or none of it. `label` goes into the file's metadata, where the format has any."""
    check_writable(path)
    described = {name: columns.get(name, Column(type="text")) for name in table.columns}
    with replacing(path) as draft:
        WRITERS[_extension(path)](table, draft, described, label)
        if is_confidential:
            draft.chmod(0o600)


def check_writable(path: Path, *inputs: Path) -> None:
    """Refuses, before any long work, a file that could not be written or that is one of the `inputs`."""
    if _extension(path) not in WRITERS:
        raise InputError(f"{path}: the extension names no format that can be written. Use one of {', '.join(WRITERS)}.")
    check_place(path, *inputs)


def check_place(path: Path, *inputs: Path) -> None:
    if not path.parent.is_dir():
        raise InputError(f"{path.parent}: no such folder. Create it, or write elsewhere.")
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Name a file.")
    read = [match for other in inputs for match in ([other] if other.exists() else other.parent.glob(other.name))]
    if path.exists() and any(path.samefile(other) for other in read):
        raise InputError(f"{path}: is the input, which is never overwritten. Choose another name.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise InputError(f"{path.parent}: {error.strerror}. Write elsewhere.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary name beside `path`, which takes its place if the block ends without error."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
        draft = Path(folder) / path.name
        yield draft
        draft.replace(path)


def _extension(path: Path) -> str:
    return "".join(path.suffixes[-2:] if path.suffix.lower() == ".gz" else path.suffixes[-1:]).lower()


def _write_text(table: pl.DataFrame, path: Path, columns: Columns, label: str | None) -> None:
    delimiter = "\t" if _extension(path).startswith(".tsv") else ","
    header = pl.DataFrame([_disarmed(pl.Series(table.columns)).to_list()], orient="row")
    # A quoted empty cell tells a record with no answers from a blank line.
    first_cell = pl.when(pl.all_horizontal(pl.all().is_null())).then(pl.lit("")).otherwise("0").alias("0")
    is_packed = path.suffix.lower() == ".gz"
    with path.open("wb") as raw, gzip.GzipFile("", "wb", 6, raw, mtime=0) if is_packed else nullcontext(raw) as file:
        file.write(header.write_csv(include_header=False, separator=delimiter).encode())
        for part in table.iter_slices(ROWS_AT_ONCE):
            text = pl.DataFrame({str(j): _as_text(series, columns[series.name]) for j, series in enumerate(part)})
            file.write(text.with_columns(first_cell).write_csv(include_header=False, separator=delimiter).encode())


def _as_text(series: pl.Series, column: Column) -> pl.Series:
    if series.dtype.is_float():
        text = _floats_as_text(series.fill_nan(None), 0 if column.type == "integer" else column.decimals)
    elif series.dtype.is_temporal():
        has_offset = getattr(series.dtype, "time_zone", None)
        spelling = {pl.Date: "%Y-%m-%d", pl.Time: "%H:%M:%S%.f"}.get(series.dtype.base_type(), "%Y-%m-%d %H:%M:%S%.f")
        text = series.dt.to_string(column.format or spelling + ("%:z" if has_offset else ""))
    else:
        text = series.cast(pl.String) if series.dtype.is_numeric() else _disarmed(series.cast(pl.String))
    return text.fill_null(_disarmed(pl.Series(column.empty))[0]) if column.empty else text


def _floats_as_text(series: pl.Series, decimals: int | None) -> pl.Series:
    """With trailing zeros up to `decimals`, but never rounded: a cell that has more digits keeps them."""
    shortest = series.cast(pl.String)
    if decimals is None:
        return shortest
    lines = series.to_frame("value").write_csv(include_header=False, float_precision=decimals, float_scientific=False)
    fixed = pl.Series(lines.split("\n")[:-1], dtype=pl.String)
    return fixed.zip_with((fixed.cast(series.dtype, strict=False) == series).fill_null(False), shortest)


def _disarmed(text: pl.Series) -> pl.Series:
    """An apostrophe before text that a spreadsheet would run. Our reader takes it off again."""
    return ("'" + text).zip_with(is_formula(text).fill_null(False), text)


def _write_parquet(table: pl.DataFrame, path: Path, columns: Columns, label: str | None) -> None:
    table = pl.DataFrame([_ordered(series, columns[series.name]) for series in table])
    described = {
        name: column.model_dump(
            include=DESCRIBED_FIELDS | (ORDINAL_FIELDS if column.type == "ordinal" else set()), exclude_defaults=True
        )
        for name, column in columns.items()
    }
    metadata = {DESCRIPTION_KEY: json.dumps({name: fields for name, fields in described.items() if fields})}
    schema = table.clear().to_arrow().schema.with_metadata(metadata | ({"label": label} if label else {}))
    with pq.ParquetWriter(path, schema, compression="zstd") as file:
        # In whole parts, so that the bytes do not depend on how the table was put together.
        for part in table.iter_slices(ROWS_AT_ONCE):
            file.write_table(part.rechunk().to_arrow())


def _ordered(series: pl.Series, column: Column) -> pl.Series:
    """An ordinal's dictionary is marked as ordered, which pandas and R then keep."""
    if column.type == "ordinal" and series.dtype == pl.Categorical and (codes := column.allowed_codes):
        text = series.cast(pl.String)
        return text.cast(pl.Enum(codes)) if text.is_in(codes).all() else series
    return series


WRITERS: dict[str, Writer] = {
    **dict.fromkeys([".csv", ".csv.gz", ".tsv", ".tsv.gz"], _write_text),
    ".parquet": _write_parquet,
    ".xlsx": write_excel,
    ".sav": write_spss,
    ".dta": write_stata,
}
