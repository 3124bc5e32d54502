"""Each stage's output, stored under a key made of its inputs, its settings and the code version."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import polars as pl

from ...core.record import Record
from .hashes import code_version, digest, folder_digests
from .home import Home

FORMAT_VERSION = 1
LONG_TABLE = 200_000
"""Below this, text takes too little memory to be worth a conversion."""
USED = "used.txt"

Model = TypeVar("Model", bound=Record)


@dataclass(frozen=True)
class Artifact:
    folder: Path
    digest: str
    """Of the content. Later stages key on it, so they are reused if this one is rebuilt to the same bytes."""
    reused: bool
    lineage: str = ""
    """Of the data and settings behind it, but not of the code. Later stages' random streams are keyed on it."""

    def table(self, name: str) -> pl.DataFrame:
        return pl.read_parquet(self.folder / f"{name}.parquet", glob=False)

    def compact_table(self, name: str, columns: list[str] | None = None) -> pl.DataFrame:
        return read_compactly(self.folder / f"{name}.parquet", columns)

    def record(self, kind: type[Model]) -> Model:
        return read_record(self.folder, kind)


def read_compactly(path: Path, columns: list[str] | None = None) -> pl.DataFrame:
    """For a table that is only measured. A long one holds repeated text as Categorical, in a quarter of the room."""
    table = pl.scan_parquet(path, glob=False)
    table = table if columns is None else table.select(columns)
    if len(first := table.head(LONG_TABLE).collect()) < LONG_TABLE:
        return first
    repeated = [series.name for series in first if series.dtype == pl.String and series.n_unique() < LONG_TABLE / 10]
    return table.cast(dict.fromkeys(repeated, pl.Categorical)).collect(engine="streaming")


def write_record(folder: Path, record: Record) -> None:
    (folder / record.file_name).write_text(record.model_dump_json(indent=1), encoding="utf-8")


def read_record(folder: Path, kind: type[Model]) -> Model:
    return kind.model_validate_json((folder / kind.file_name).read_bytes())


def note_use(home: Home, run: str, stored: Path) -> None:
    """Records that a run used an artifact or a data version, which `prune` then knows."""
    home.run_folder(run).mkdir(parents=True, exist_ok=True)
    with (home.run_folder(run) / USED).open("a") as file:
        file.write(f"{stored.with_suffix('').relative_to(home.vault).as_posix()}\n")


def used_by(home: Home, run: str) -> list[str]:
    return file.read_text().split() if (file := home.run_folder(run) / USED).exists() else []


def obtain(home: Home, stage: str, inputs: list[object], build: Callable[[Path], None]) -> Artifact:
    """The stored artifact if it is whole and untouched; otherwise `build` fills a new folder."""
    named = [item.digest if isinstance(item, Artifact) else item for item in inputs]
    key = digest([FORMAT_VERSION, stage, code_version(), named])[:32]
    folder = home.vault / "artifacts" / stage / key
    seal, draft = folder.with_suffix(".seal"), folder.with_suffix(".draft")

    def sealed(content: str) -> bytes:
        return home.secret("artifact", key, content).hex().encode()

    with home.lock(key):
        is_there = folder.is_dir() and seal.is_file()
        if is_there and seal.read_bytes() == sealed(content := digest(folder_digests(folder))):
            return Artifact(folder, content, reused=True)
        for stale in (folder, draft):
            shutil.rmtree(stale, ignore_errors=True)
        draft.mkdir(parents=True)
        try:
            build(draft)
        except BaseException:
            shutil.rmtree(draft, ignore_errors=True)  # the disk may be full
            raise
        content = digest(folder_digests(draft))
        draft.rename(folder)
        seal.write_bytes(sealed(content))
        return Artifact(folder, content, reused=False)
