"""Each edition gets a profile and an expectation suite, and is validated against those of the last accepted one."""

from pathlib import Path

from ..measures.drift.comparison import EditionChanges, compare
from ..measures.drift.profile import EditionProfile
from ..measures.drift.suite import edition_suite
from ..schemas.validation import expectations
from ..schemas.validation.suites import Suite
from ..storage.vault.artifacts import Artifact, note_use, read_record, write_record
from ..storage.vault.editions import last_accepted
from ..storage.vault.versions import read_version
from .stage import Run, stage
from .validate import Edition


@stage
def profile(run: Run, version: Path, valid: Artifact) -> Artifact:
    def build(folder: Path) -> None:
        table = read_version(version)
        write_record(folder, expectations.check_expectations(table, run.spec.columns))
        write_record(folder, now := EditionProfile.of(table, run.spec.columns))
        write_record(folder, edition_suite(now))

    return run.stored("profile", [version.name, valid], build)


@stage
def compare_editions(run: Run, version: Path, edition: Edition, profiled: Artifact) -> EditionChanges:
    note_use(run.home, run.name, version)
    write_record(run.folder, now := profiled.record(EditionProfile))
    write_record(run.folder, profiled.record(Suite))
    baseline = last_accepted(run.home, run.spec.name)
    if baseline is None or baseline.data == edition.digest:
        return EditionChanges()
    before = read_record(folder := run.home.run_folder(baseline.run), EditionProfile)
    # The runs of synthgate 0.1.0 kept the profile alone.
    suite = read_record(folder, Suite) if (folder / Suite.file_name).exists() else edition_suite(before)
    return compare(suite, before, now, read_version(version), run.spec.columns, run.spec.editions)
