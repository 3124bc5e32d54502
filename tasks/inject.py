"""Amputation: known cells are hidden, to score the imputers. They never reach a candidate."""

from pathlib import Path

import numpy as np

from ..measures.utility.imputation import judge_trial
from ..models.imputation.trial import run_trial
from ..reports.progress import progress_bar
from ..storage.vault.artifacts import Artifact, write_record
from .stage import Run, stage


@stage
def inject(run: Run, parts: Artifact) -> Artifact:
    imputation = run.spec.imputation

    def build(folder: Path, rng: np.random.Generator) -> None:
        with progress_bar("Scoring imputers") as progress:
            trial = run_trial(parts.table("training"), run.spec.columns, imputation, rng, progress)
        write_record(folder, judge_trial(trial))

    return run.drawn("inject", [parts], [*imputation.methods, imputation.trial], build)
