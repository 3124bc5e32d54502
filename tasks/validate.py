"""Pandera decides which rows may enter."""

from pathlib import Path

import polars as pl
from pydantic import BaseModel

from ..measures.holdout import content_digest
from ..schemas.set_aside import set_aside
from ..storage.artifacts import Artifact, write_record
from ..storage.versions import check_version
from .stage import Run, stage


class Edition(BaseModel):
    digest: str
    """Of the content: the same records, saved again in another order or format, are the same edition."""
    notes: list[str]


@stage
def validate(run: Run, version: Path) -> Artifact:
    def build(folder: Path) -> None:
        table = check_version(version, run.spec.columns)
        sound, notes = set_aside(table, run.spec.columns, run.spec.policy.most_set_aside)
        pl.DataFrame({"sound": sound}).write_parquet(folder / "sound.parquet")
        write_record(folder, Edition(digest=content_digest(table), notes=notes))

    return run.stored("validate", [version.name, run.spec.policy.most_set_aside], build)
