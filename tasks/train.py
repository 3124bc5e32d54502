"""A synthesizer is fitted on one copy's completed training part."""

from pathlib import Path

import numpy as np

from ..models.release import synthesis_method
from ..schemas.spec.section import Method
from ..storage.vault.artifacts import Artifact
from .display import shown_progress
from .impute import training_of
from .stage import Run, stage


@stage
def train(run: Run, completed: Artifact, method: Method, copy: int) -> Artifact:
    settings = run.spec.synthesis

    def build(folder: Path, rng: np.random.Generator) -> None:
        model = synthesis_method(method, settings)
        with shown_progress(f"Training {method.name}") as progress:
            model.fit(run.dataset(training_of(completed, copy)), rng, progress)
        model.save(folder)

    shaping = settings.model_dump(include={"copies", "strata", "min_units", "partial"}, exclude_defaults=True)
    return run.drawn("train", [completed], [method, copy, shaping], build)
