"""Where one holdout has too few controls, a method is fitted again without another fold. Its file is only evidence."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from ..measures.split.folds import count_fits, is_held_out
from ..schemas.spec.section import Method
from ..storage.vault.artifacts import Artifact
from ..storage.vault.hashes import digest
from .impute import impute, impute_copies
from .split import pseudonyms_of
from .stage import Run, stage
from .standing import Update
from .synthesize import synthesize, train
from .validate import Edition


def refit_each(
    run: Run,
    version: Path,
    edition: Edition,
    parts: Artifact,
    trial: Artifact,
    methods: list[Method],
    update: Update | None,
) -> list[list[Artifact]]:
    """The refits of each candidate. Real records are not attacked against controls, so they need none."""
    if run.spec.imputation.release:
        return [[]]
    folds = range(1, count_fits(edition.units, run.spec.policy.holdout))
    return [refit.each((run, version, parts, trial, one, fold, update) for fold in folds) for one in methods]


@stage
def refit(
    run: Run, version: Path, parts: Artifact, trial: Artifact, method: Method, fold: int, update: Update | None
) -> Artifact:
    """By the stages that made the candidate. The imputer is fitted again too, or it would have seen the controls."""
    own, copies = _without_fold(run, parts, fold), run.spec.synthesis.copies
    completed = (impute_copies if copies > 1 else impute).__wrapped__(run, own, trial)
    models = [train.__wrapped__(run, completed, method, copy) for copy in range(copies)]
    return synthesize.__wrapped__(run, version, completed, method, models, update and replace(update, fit=fold))


def _without_fold(run: Run, parts: Artifact, fold: int) -> Artifact:
    def build(folder: Path) -> None:
        table = pl.concat([parts.table("training"), parts.table("holdout")])
        is_control = is_held_out(pseudonyms_of(parts).to_numpy(), fold=fold)
        table.filter(~is_control).write_parquet(folder / "training.parquet")
        table.filter(is_control).write_parquet(folder / "holdout.parquet")

    return replace(run.stored("fold", [parts, fold], build), lineage=digest([parts.lineage, fold]))
