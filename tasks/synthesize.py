"""A protected candidate is drawn and written in the formats of the release."""

from pathlib import Path

from ..models.strata import Population
from ..models.synthesis import Protected
from ..reports.progress import progress_bar
from ..schemas.candidate import Candidate
from ..schemas.section import Method
from ..storage.artifacts import Artifact
from ..storage.candidates import write_candidate
from ..storage.versions import read_version
from .impute_copies import training_of
from .stage import Run, stage


@stage
def synthesize(run: Run, version: Path, completed: Artifact, method: Method, trained: list[Artifact]) -> Artifact:
    spec = run.spec

    def build(folder: Path) -> None:
        population = Population.of(read_version(version), spec.columns, spec.synthesis)
        copies, notes = [], []
        for copy, stored in enumerate(trained):
            model = Protected(training_of(completed, copy), spec.columns, method, spec.synthesis)
            model.restore(stored.folder)
            with progress_bar("Synthesizing") as progress:
                copies.append(model.sample(population, run.stream("synthesize", str(method), copy), progress))
            notes += [note for note in model.notes if note not in notes]
            del model  # a long table's encoded rows must make room for the next copy's, or for writing
        write_candidate(
            folder, Candidate.of_copies(copies), spec.columns, list(spec.output.formats), str(method), notes
        )

    settings = spec.synthesis.model_dump(exclude={"methods"})
    inputs = [version.name, completed, method, *trained, settings, spec.output, spec.seed]
    return run.stored("synthesize", inputs, build)
