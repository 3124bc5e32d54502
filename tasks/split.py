"""The holdout is set apart."""

import hashlib
from dataclasses import replace
from itertools import chain
from pathlib import Path

import polars as pl

from ..core.dataset import Dataset
from ..core.units import FEWEST_UNITS
from ..measures.split.folds import split_rows
from ..measures.split.pseudonyms import pseudonymise
from ..schemas.drafting import refuse_undeclared_identifiers
from ..storage.vault.artifacts import Artifact
from ..storage.vault.hashes import digest
from ..storage.vault.home import PEOPLE
from ..storage.vault.ledger import read_ledger
from ..storage.vault.people import read_pseudonyms
from ..storage.vault.versions import read_version
from .stage import Run, stage
from .validate import Edition


@stage
def split(run: Run, version: Path, valid: Artifact) -> Artifact:
    released = [entry.run for entry in read_ledger(run.home) if entry.event == "released"]
    source = run.ingested(version)

    def build(folder: Path) -> None:
        linker = run.linker(version)
        earlier = [(linker.to(name), read_pseudonyms(run.home.run_folder(name)).to_numpy()) for name in released]
        dataset = Dataset.flat(read_version(source.version), source.columns, run.unit)
        refuse_undeclared_identifiers(dataset.rows, dataset.columns)
        dataset.require_units(FEWEST_UNITS)
        # One key for the whole vault, so that every spec on the same people holds out the same people.
        pseudonyms = pseudonymise(dataset, run.home.secret("split"), earlier)
        dataset.rows.with_columns(pl.Series("\x1emark", pseudonyms)).write_parquet(folder / PEOPLE)
        table = read_version(version) if run.whole else dataset.rows
        is_sound = valid.table("sound").to_series().to_numpy()
        for name, rows in split_rows(pseudonyms, is_sound, run.spec.policy.holdout).items():
            table[rows].write_parquet(folder / f"{name}.parquet")
            pl.DataFrame({"pseudonym": pseudonyms[rows]}).write_parquet(folder / f"{name}-pseudonyms.parquet")

    parts = run.stored("split", [version.name, valid, run.spec.policy.holdout, released], build)
    members = parts.table("training-pseudonyms").to_series().to_numpy().astype("<u8").tobytes()
    origin = [valid.record(Edition).digest, hashlib.sha256(members).hexdigest()]
    return replace(parts, lineage=digest([*origin, *chain(*sorted(run.spec.synthesis.mask.items()))]))


def pseudonyms_of(parts: Artifact) -> pl.Series:
    """Each row's, in the training part and then in the holdout."""
    return pl.concat([parts.table(f"{name}-pseudonyms") for name in ("training", "holdout")]).to_series()
