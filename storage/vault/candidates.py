"""A candidate on disk: the very files that would be released, beside what the gate needs and the vault keeps."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from ...core.columns import Columns
from ...core.encoding import Mask
from ...core.record import Record
from ...schemas.release.candidate import Candidate
from ...schemas.release.description import as_released
from ...schemas.release.kinds import Kind
from ...schemas.spec.columns import Column
from ...schemas.spec.document import Spec
from ..writers.formats import ROWS_AT_ONCE, write_table
from .artifacts import read_compactly, read_record, write_record
from .home import CARRIED

FILES = "files"


class Origin(Record):
    file_name = "origin.json"

    kind: Kind
    method: str
    notes: list[str]
    """What protection changed."""
    tables: list[str]
    """The Parquet files under `files/`."""
    digest: str
    """Of the rows alone, so that the same draw under another label or format is the same try."""
    columns: dict[str, Column]
    updates: str = ""
    """The run from whose release rows were carried over."""


def write_candidate(
    folder: Path, candidate: Candidate, columns: Columns, spec: Spec, method: str, notes: list[str], updates: str = ""
) -> None:
    """Parquet is always among the formats: it is the copy that the gate reads back and judges."""
    (folder / FILES).mkdir()
    public, count = as_released(candidate.stacked, columns), len(candidate.tables)
    kind = candidate.kind.restricted() if spec.loosened else candidate.kind
    stems = [kind.stem if count == 1 else f"{kind.stem}-{number + 1}" for number in range(count)]
    content = hashlib.sha256()
    for stem, table in zip(stems, candidate.tables, strict=True):
        for extension in {*spec.output.formats, "parquet"}:
            write_table(table, folder / FILES / f"{stem}.{extension}", public, kind.label)
        for part in table.iter_slices(ROWS_AT_ONCE):
            content.update(part.write_csv().encode())
    if candidate.unscaled:
        candidate.stacked_as_drawn.write_parquet(folder / "unscaled.parquet")
    if candidate.replaced is not None:
        candidate.replaced.write_parquet(folder / "replaced.parquet")
    if candidate.link is not None:
        pl.DataFrame({"source_row": candidate.link}).write_parquet(folder / "link.parquet")
    write_carried(folder, candidate)
    tables, digest = [f"{stem}.parquet" for stem in stems], content.hexdigest()
    write_record(
        folder,
        Origin(
            kind=kind, method=method, notes=notes, tables=tables, digest=digest, columns={**columns}, updates=updates
        ),
    )


def read_candidate(folder: Path, compact: bool = False, refits: Sequence[Path] = ()) -> Candidate:
    def read(*names: str) -> list[pl.DataFrame]:
        return [
            read_compactly(folder / name) if compact else pl.read_parquet(folder / name, glob=False) for name in names
        ]

    def if_there(name: str) -> list[pl.DataFrame]:
        return read(name) if (folder / name).exists() else []

    origin = read_record(folder, Origin)
    link = next((table.to_series().to_numpy() for table in if_there("link.parquet")), None)
    tables = read(*(f"{FILES}/{name}" for name in origin.tables))
    replaced = next(iter(if_there("replaced.parquet")), None)
    unscaled, others = if_there("unscaled.parquet"), [read_candidate(other, compact) for other in refits]
    if unscaled:  # the attacks take the copies one by one too
        ends = np.cumsum([table.height for table in tables])
        unscaled = [unscaled[0][end - table.height : end] for table, end in zip(tables, ends.tolist(), strict=True)]
    return Candidate(tables, origin.kind, link, unscaled, replaced, others, read_carried(folder))


def write_carried(folder: Path, candidate: Candidate) -> None:
    if candidate.carried is not None:
        pl.DataFrame({"carried": candidate.carried}).write_parquet(folder / CARRIED)


def read_carried(folder: Path) -> Mask | None:
    return pl.read_parquet(file, glob=False).to_series().to_numpy() if (file := folder / CARRIED).exists() else None
