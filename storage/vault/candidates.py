"""A candidate on disk: the very files that would be released, beside what the gate needs and the vault keeps."""

import hashlib
from pathlib import Path

import polars as pl

from ...core.columns import Columns
from ...core.record import Record
from ...schemas.release.candidate import Candidate, Kind
from ...schemas.release.description import as_released
from ...schemas.spec.columns import Column
from ..writers.formats import ROWS_AT_ONCE, write_table
from .artifacts import read_compactly, read_record, write_record

FILES = "files"
STEMS: dict[Kind, str] = {
    "synthetic": "synthetic",
    "row_linked": "restricted-synthetic",
    "imputed": "restricted-imputed",
}
LABELS: dict[Kind, str] = {
    "synthetic": "Synthetic data: no row is a real person or unit",
    "row_linked": "Restricted synthetic data: each row was made from a real one, and may keep real values",
    "imputed": "Restricted data: real records, with nonresponse imputed",
}
LOOSENED = "Restricted: cleared only under limits that are looser than the defaults"


class Origin(Record):
    file_name = "origin.json"

    kind: Kind
    method: str
    notes: list[str]
    """What protection changed."""
    is_partial: bool
    tables: list[str]
    """The Parquet files under `files/`."""
    digest: str
    """Of the rows alone, so that the same draw under another label or format is the same try."""
    label: str
    columns: dict[str, Column]


def write_candidate(
    folder: Path,
    candidate: Candidate,
    columns: Columns,
    formats: list[str],
    method: str,
    notes: list[str],
    is_loosened: bool = False,
) -> None:
    """Parquet is always among the formats: it is the copy that the gate reads back and judges."""
    (folder / FILES).mkdir()
    public = as_released(candidate.stacked, columns)
    stem, label, count = STEMS[candidate.kind], LABELS[candidate.kind], len(candidate.tables)
    if is_loosened:
        stem, label = f"restricted-{stem.removeprefix('restricted-')}", f"{LOOSENED}. {label}"
    stems = [stem if count == 1 else f"{stem}-{number + 1}" for number in range(count)]
    for name, table in zip(stems, candidate.tables, strict=True):
        for extension in {*formats, "parquet"}:
            write_table(table, folder / FILES / f"{name}.{extension}", public, label)
    if candidate.unscaled:
        candidate.stacked_as_drawn.write_parquet(folder / "unscaled.parquet")
    if candidate.replaced is not None:
        candidate.replaced.write_parquet(folder / "replaced.parquet")
    if candidate.link is not None:
        pl.DataFrame({"source_row": candidate.link}).write_parquet(folder / "link.parquet")
    tables = [f"{name}.parquet" for name in stems]
    content = hashlib.sha256()
    for part in (part for table in candidate.tables for part in table.iter_slices(ROWS_AT_ONCE)):
        content.update(part.write_csv().encode())
    write_record(
        folder,
        Origin(
            kind=candidate.kind,
            method=method,
            is_partial=candidate.replaced is not None,
            notes=notes,
            tables=tables,
            digest=content.hexdigest(),
            label=label,
            columns=dict(columns),
        ),
    )


def read_candidate(folder: Path, compact: bool = False) -> Candidate:
    def read(*names: str) -> list[pl.DataFrame]:
        return [
            read_compactly(folder / name) if compact else pl.read_parquet(folder / name, glob=False) for name in names
        ]

    def if_there(name: str) -> list[pl.DataFrame]:
        return read(name) if (folder / name).exists() else []

    origin = read_record(folder, Origin)
    link = next((table.to_series().to_numpy() for table in if_there("link.parquet")), None)
    tables, replaced = (
        read(*(f"{FILES}/{name}" for name in origin.tables)),
        next(iter(if_there("replaced.parquet")), None),
    )
    return Candidate(tables, origin.kind, link, if_there("unscaled.parquet"), replaced)
