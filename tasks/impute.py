"""Declared nonresponse is imputed in both parts, by a model of the training part alone."""

from pathlib import Path

from ..models.imputation import complete
from ..reports.progress import progress_bar
from ..schemas.imputation import ImputerTrial
from ..storage.artifacts import Artifact
from .stage import Run, stage


@stage
def impute(run: Run, parts: Artifact, trial: Artifact) -> Artifact:
    method = trial.record(ImputerTrial).best

    def build(folder: Path) -> None:
        training, holdout = parts.table("training"), parts.table("holdout")
        with progress_bar("Imputing") as progress:
            training, holdout = complete(training, [holdout], run.spec.columns, method, run.stream("impute"), progress)
        training.write_parquet(folder / "training.parquet")
        holdout.write_parquet(folder / "holdout.parquet")

    return run.stored("impute", [parts, method, run.spec.seed], build)
