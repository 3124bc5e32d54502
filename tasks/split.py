"""The holdout is set apart."""

from pathlib import Path

import numpy as np
import polars as pl

from ..measures.holdout import is_held_out, mark_units
from ..storage.artifacts import Artifact
from ..storage.ledger import read_ledger
from ..storage.releases import PEOPLE
from ..storage.versions import read_version
from .stage import Run, stage


@stage
def split(run: Run, version: Path, valid: Artifact) -> Artifact:
    released = [entry.run for entry in read_ledger(run.home) if entry.event == "released"]

    def build(folder: Path) -> None:
        table = read_version(version)
        earlier = (pl.read_parquet(run.home.run_folder(name) / PEOPLE, glob=False) for name in released)
        # One key for the whole vault, so that every spec on the same people holds out the same people.
        marks = mark_units(table, run.spec.columns, run.home.secret("split"), earlier)
        table.with_columns(pl.Series("\x1emark", marks)).write_parquet(folder / PEOPLE)
        held_out, order = is_held_out(marks, run.spec.policy.holdout), np.argsort(marks, kind="stable")
        order = order[valid.table("sound").to_series().to_numpy()[order]]
        for name, rows in (("training", order[~held_out[order]]), ("holdout", order[held_out[order]])):
            table[rows].write_parquet(folder / f"{name}.parquet")
            pl.DataFrame({"mark": marks[rows]}).write_parquet(folder / f"{name}-marks.parquet")

    return run.stored("split", [version.name, valid, run.spec.policy.holdout, released], build)
