"""Declared nonresponse is imputed in both parts, by a model of the training part alone."""

from pathlib import Path

import numpy as np
import polars as pl

from ..models.imputation.tables import complete, impute_multiple
from ..reports.progress import progress_bar
from ..schemas.imputer_trial import ImputerTrial
from ..storage.vault.artifacts import Artifact
from .stage import Run, stage


@stage
def impute(run: Run, parts: Artifact, trial: Artifact) -> Artifact:
    method = trial.record(ImputerTrial).best

    def build(folder: Path, rng: np.random.Generator) -> None:
        training, holdout = parts.table("training"), parts.table("holdout")
        with progress_bar("Imputing") as progress:
            training, holdout = complete(training, [holdout], run.spec.columns, method, rng, progress)
        training.write_parquet(folder / "training.parquet")
        holdout.write_parquet(folder / "holdout.parquet")

    return run.drawn("impute", [parts], [method], build)


@stage
def impute_copies(run: Run, parts: Artifact, trial: Artifact) -> Artifact:
    """Each copy of a release gets an imputation of its own, so that their spread shows its uncertainty."""
    spec, method = run.spec, trial.record(ImputerTrial).best

    def build(folder: Path, rng: np.random.Generator) -> None:
        seed = int(rng.integers(2**63))
        with progress_bar("Imputing each copy") as progress:
            tables = impute_multiple(
                parts.table("training"), spec.synthesis.copies, spec.columns, method, seed, progress
            )
        for copy, table in enumerate(tables):
            table.write_parquet(folder / f"{_name(copy)}.parquet")

    return run.drawn("copies", [parts], [method, spec.synthesis.copies], build)


def training_of(completed: Artifact, copy: int) -> pl.DataFrame:
    """From the artifact of either stage."""
    return completed.table(_name(copy))


def _name(copy: int) -> str:
    return f"training-{copy}" if copy else "training"
