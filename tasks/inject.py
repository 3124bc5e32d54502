"""Known cells are hidden, to score the imputers. These holes never reach a candidate."""

from pathlib import Path

from ..measures.imputation import judge_trial
from ..models.imputer_trial import run_trial
from ..reports.progress import progress_bar
from ..storage.artifacts import Artifact, write_record
from .stage import Run, stage


@stage
def inject(run: Run, parts: Artifact) -> Artifact:
    imputation = run.spec.imputation

    def build(folder: Path) -> None:
        with progress_bar("Scoring imputers") as progress:
            trial = run_trial(parts.table("training"), run.spec.columns, imputation, run.stream("inject"), progress)
        write_record(folder, judge_trial(trial))

    return run.stored("inject", [parts, imputation.methods, imputation.trial, run.spec.seed], build)
