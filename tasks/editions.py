"""Great Expectations compares the edition with the last accepted one, and profiles it for the candidate's checks."""

from pathlib import Path

from ..measures.drift.comparison import EditionChanges, compare
from ..measures.drift.profile import Outline
from ..schemas.validation import expectations
from ..storage.vault.artifacts import Artifact, note_use, read_record, write_record
from ..storage.vault.editions import last_accepted
from ..storage.vault.versions import read_version
from .stage import Run, stage
from .validate import Edition


@stage
def profile(run: Run, version: Path, valid: Artifact) -> Artifact:
    def build(folder: Path) -> None:
        table = read_version(version)
        write_record(folder, expectations.profile(table, run.spec.columns))
        write_record(folder, Outline.of(table, run.spec.columns))

    return run.stored("profile", [version.name, valid], build)


@stage
def compare_editions(run: Run, version: Path, edition: Edition, profiled: Artifact) -> EditionChanges:
    note_use(run.home, run.name, version)
    write_record(run.folder, now := profiled.record(Outline))
    baseline = last_accepted(run.home, run.spec.name)
    if baseline is None or baseline.data == edition.digest:
        return EditionChanges()
    before = read_record(run.home.run_folder(baseline.run), Outline)
    return compare(before, now, read_version(version), run.spec.columns, run.spec.editions)
