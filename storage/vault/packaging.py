"""A candidate that passed is packed in its run's folder, with its documents and all that later runs are judged with."""

import json
import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import polars as pl

from ...schemas.release.candidate import Candidate
from ...schemas.release.earlier import Treatment
from .artifacts import write_record
from .candidates import FILES, write_carried
from .hashes import digest, folder_digests
from .home import JUDGED_ROWS, MEMBERS, PACKAGE, REFITS


def pack(run_folder: Path, candidate_folder: Path, documents: Mapping[str, str], notice: Mapping[str, object]) -> str:
    """The digest of the package. Its manifest holds the `notice`."""
    package = shutil.copytree(candidate_folder / FILES, run_folder / PACKAGE)
    for name, text in documents.items():
        (package / name).write_text(text, encoding="utf-8")
    made = {"made": f"{datetime.now(UTC):%Y-%m-%d}", "synthgate": version("synthgate")}
    manifest = {"format_version": 1, **notice, **made, "sha256": folder_digests(package)}
    (package / "manifest.json").write_text(json.dumps(manifest, indent=1, ensure_ascii=False), encoding="utf-8")
    return digest(folder_digests(package))


def keep_for_unions(run_folder: Path, candidate: Candidate, members: list[pl.Series], treatment: Treatment) -> None:
    """`members` are the pseudonyms behind the candidate, and behind each of its refits."""
    for fit, (file, own) in enumerate(zip([candidate, *candidate.refits], members, strict=True)):
        (folder := run_folder / REFITS / str(fit) if fit else run_folder).mkdir(parents=True, exist_ok=True)
        file.stacked_as_drawn.write_parquet(folder / JUDGED_ROWS)
        write_carried(folder, file)
        own.to_frame().write_parquet(folder / MEMBERS)
    write_record(run_folder, treatment)
