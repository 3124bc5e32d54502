"""A synthesizer is fitted on each copy's completed training part, and a protected candidate is drawn and written."""

from pathlib import Path

import numpy as np

from ..models.release import FullySynthetic, synthesis_method
from ..models.survey.strata import Population
from ..reports.progress import progress_bar
from ..schemas.release.candidate import Candidate
from ..schemas.spec.section import Method
from ..storage.vault.artifacts import Artifact
from ..storage.vault.candidates import write_candidate
from ..storage.vault.versions import read_version
from .display import shown_progress
from .impute import training_of
from .stage import Run, stage
from .standing import Update

AFTER_TRAINING = {"methods", "rows", "stratum_rows", "totals", "calibrate", "hybrid"}
"""The settings that can change while a trained model is reused."""


@stage
def train(run: Run, completed: Artifact, method: Method, copy: int) -> Artifact:
    settings, regressions = run.spec.synthesis, run.spec.analysis.regressions

    def build(folder: Path, rng: np.random.Generator) -> None:
        model = synthesis_method(method, settings, regressions)
        with shown_progress(f"Training {method.name}") as progress:
            model.fit(run.dataset(training_of(completed, copy)), rng, progress)
        model.save(folder)

    shaping = settings.model_dump(exclude=AFTER_TRAINING, exclude_defaults=True)
    return run.drawn("train", [completed], [method, copy, shaping, regressions], build)


@stage
def synthesize(
    run: Run, version: Path, completed: Artifact, method: Method, trained: list[Artifact], update: Update | None = None
) -> Artifact:
    spec = run.spec

    def build(folder: Path, rng: np.random.Generator) -> None:
        population = Population.of(run.dataset(read_version(version)), spec.synthesis)
        copies, notes = [], []
        for copy, (stored, own) in enumerate(zip(trained, rng.spawn(len(trained)), strict=True)):
            model = synthesis_method(method, spec.synthesis, spec.analysis.regressions)
            model.restore(run.dataset(training_of(completed, copy)), stored.folder)
            with progress_bar("Synthesizing") as progress:
                if update and isinstance(model, FullySynthetic):
                    copies.append(model.generate(own, population, progress, update.read(run.home)))
                else:
                    copies.append(model.generate(own, population, progress))
            notes += [note for note in model.notes if note not in notes]
            del model  # a long table's encoded rows must make room for the next copy's, or for writing
        file = Candidate.of_copies(copies)
        updates = update.run if update and file.carried is not None else ""
        write_candidate(folder, file, spec.columns, spec, str(method), notes, updates)

    settings = spec.synthesis.model_dump(exclude={"methods"}, exclude_defaults=True)
    beside = [version.name, spec.output, bool(spec.loosened)]
    return run.drawn("synthesize", [completed, *trained], [settings, *([update.key] if update else [])], build, beside)
