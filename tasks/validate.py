"""Pandera decides which rows may enter."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import polars as pl

from ..core.dataset import Dataset
from ..core.record import Record
from ..core.units import Unit
from ..measures.split.pseudonyms import content_digest
from ..schemas.drafting import with_unlisted
from ..schemas.recoding.table import recode
from ..schemas.spec.columns import Column
from ..schemas.spec.keeping import in_use
from ..schemas.validation.set_aside import set_aside
from ..storage.vault.artifacts import Artifact, write_record
from ..storage.vault.versions import check_version, version_warnings
from .stage import Ingested, Run, stage


class Edition(Record):
    file_name = "edition.json"

    digest: str
    """Of the content: the same records, saved again in another order or format, are the same edition."""
    unit: Unit
    units: int
    about_unit: str
    notes: list[str]


class Descriptions(Record):
    """Only for a spec with `keep` or `synthesis.mask`."""

    file_name = "descriptions.json"

    ingested: dict[str, Column]
    version: str
    """The file with the columns in use, recoded."""
    columns: dict[str, Column]


@stage
def validate(run: Run, version: Path) -> Artifact:
    spec = run.spec
    inputs = [version.name, spec.policy.most_set_aside, spec.keep, *chain(*spec.synthesis.mask.items())]

    def build(folder: Path) -> None:
        table = check_version(version, spec.columns)
        columns = in_use(ingested := with_unlisted(table, spec.columns), spec.keep)
        table = table.select(name for name in table.columns if name in columns)
        sound, notes = set_aside(table, columns, spec.policy.most_set_aside)
        pl.DataFrame({"sound": sound}).write_parquet(folder / "sound.parquet")
        if spec.keep or spec.synthesis.mask:
            recoded, name = recode(table, columns, spec.synthesis.mask), f"{folder.stem}.parquet"
            recoded.table.write_parquet(folder / name)
            write_record(folder, Descriptions(ingested=ingested, version=name, columns=recoded.columns))
            notes += recoded.notes
        dataset, digest, notes = Dataset.flat(table, columns), content_digest(table), version_warnings(version) + notes
        unit = {"unit": dataset.unit, "units": dataset.unit_count, "about_unit": dataset.describe_unit()}
        write_record(folder, Edition(digest=digest, notes=notes, **unit))

    return run.stored("validate", inputs, build)


def as_validated(run: Run, version: Path, valid: Artifact) -> tuple[Run, Path]:
    """The run and the data version for all later stages: with the unit, the columns in use, and the mask applied."""
    run = replace(run, unit=valid.record(Edition).unit)
    if not (valid.folder / Descriptions.file_name).exists():
        return run, version
    found = valid.record(Descriptions)
    run = replace(run, spec=run.spec.describing(found.columns), whole=Ingested(version, found.ingested))
    return run, valid.folder / found.version
