"""Pandera decides which rows may enter."""

from pathlib import Path

import polars as pl

from ..core.record import Record
from ..core.units import Unit
from ..measures.split.pseudonyms import content_digest
from ..schemas.validation.set_aside import set_aside
from ..storage.vault.artifacts import Artifact, write_record
from ..storage.vault.versions import check_version, version_warnings
from .stage import Run, stage


class Edition(Record):
    file_name = "edition.json"

    digest: str
    """Of the content: the same records, saved again in another order or format, are the same edition."""
    unit: Unit
    units: int
    about_unit: str
    notes: list[str]


@stage
def validate(run: Run, version: Path) -> Artifact:
    def build(folder: Path) -> None:
        table = check_version(version, run.spec.columns)
        sound, notes = set_aside(table, run.spec.columns, run.spec.policy.most_set_aside)
        pl.DataFrame({"sound": sound}).write_parquet(folder / "sound.parquet")
        dataset, digest, notes = run.dataset(table), content_digest(table), version_warnings(version) + notes
        unit = {"unit": dataset.unit, "units": dataset.unit_count, "about_unit": dataset.describe_unit()}
        write_record(folder, Edition(digest=digest, notes=notes, **unit))

    return run.stored("validate", [version.name, run.spec.policy.most_set_aside], build)
