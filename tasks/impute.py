"""The imputers are scored, and the best fills the declared nonresponse of both parts from the training part alone."""

from pathlib import Path

import numpy as np
import polars as pl

from ..measures.utility.imputation import judge_trial
from ..models.imputation.tables import complete, impute_multiple
from ..models.imputation.trial import run_trial
from ..reports.progress import progress_bar
from ..schemas.imputer_trial import ImputerTrial
from ..storage.vault.artifacts import Artifact, write_record
from .stage import Run, stage


@stage
def inject(run: Run, parts: Artifact) -> Artifact:
    """Amputation: known cells are hidden, to score the imputers. They never reach a candidate."""
    imputation = run.spec.imputation

    def build(folder: Path, rng: np.random.Generator) -> None:
        with progress_bar("Scoring imputers") as progress:
            trial = run_trial(parts.table("training"), run.spec.columns, imputation, rng, progress)
        write_record(folder, judge_trial(trial))

    return run.drawn("inject", [parts], [*imputation.methods, imputation.trial], build)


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
