"""Where the spec names no method, one is chosen from the risk-utility frontier, on the training part alone."""

from pathlib import Path

import numpy as np

from ..core.dataset import Dataset
from ..core.parallel import Progress
from ..measures.gate.search import MOST_TRIALS, Search, Trial, walk
from ..measures.split.folds import Pseudonyms
from ..models.release import synthesis_method
from ..models.survey.strata import Population
from ..models.synthesizers.frontier import FRONTIER, RELATIVE_RISKS
from ..schemas.release.candidate import Candidate
from ..schemas.spec.document import Spec
from ..schemas.spec.section import Method
from ..storage.vault.artifacts import Artifact, write_record
from ..storage.vault.versions import read_version
from .display import shown_progress
from .stage import Run, stage


def choose_methods(run: Run, version: Path, parts: Artifact, completed: Artifact) -> tuple[list[Method], list[Trial]]:
    """Those that the gate is to judge, and the trials that led there."""
    if run.spec.synthesis.methods or run.spec.imputation.release:
        return run.spec.synthesis.methods, []
    found = search(run, version, parts, completed).record(Search)
    return [found.chosen], found.trials


@stage
def search(run: Run, version: Path, parts: Artifact, completed: Artifact) -> Artifact:
    spec, policy = run.spec, run.spec.policy

    def build(folder: Path, rng: np.random.Generator) -> None:
        source = run.dataset(read_version(version))
        population, size = Population.of(source, spec.synthesis), source.rows.height
        del source  # a long table must make room
        training, filled = (run.dataset(one.table("training")) for one in (parts, completed))
        pseudonyms = parts.table("training-pseudonyms").to_series().to_numpy()
        with shown_progress("Searching") as progress:
            write_record(folder, _search(spec, training, filled, pseudonyms, population, size, rng, progress))

    judged_by = [policy.limits, policy.confidence, policy.holdout, policy.purpose]
    return run.drawn("search", [parts, completed], [spec.synthesis, spec.analysis.regressions], build, judged_by)


def _search(
    spec: Spec,
    training: Dataset,
    completed: Dataset,
    pseudonyms: Pseudonyms,
    population: Population,
    source_rows: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Search:
    from ..measures.gate.trials import InnerSplits  # a rerun should not wait for its libraries

    splits = InnerSplits(training, completed.rows, pseudonyms, spec.policy, spec.analysis, rng.bytes(32))
    # A file's risk depends on its length against its source's, so a trial keeps that ratio. No attack sees the raking.
    scaled = population._replace(rows=np.ceil(population.rows * splits.rows / source_rows).astype(np.intp))
    settings, made = spec.synthesis.model_copy(update={"totals": {}}), []

    def make(method: Method, rows: Dataset) -> Candidate:
        copies = []
        for own in rng.spawn(settings.copies):
            model = synthesis_method(method, settings, spec.analysis.regressions)
            model.fit(rows, own)
            copies.append(model.generate(own, scaled))
        made.append(method)
        progress(len(made), MOST_TRIALS * splits.fits)
        return Candidate.of_copies(copies)

    steps = FRONTIER if spec.policy.purpose == "code" else FRONTIER[:-1]  # margins alone keep no relation
    return walk(steps, RELATIVE_RISKS, lambda method: splits.attempt(method, make))
