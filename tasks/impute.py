"""Declared nonresponse is imputed in both parts, by a model of the training part alone."""

from pathlib import Path

import numpy as np

from ..models.imputation.tables import complete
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
