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
        write_record(folder, expectations.check_expectations(read_version(version), run.spec.columns))
        source = run.ingested(version)  # so that a change of mask is no drift, and a mask hides none
        write_record(folder, now := EditionProfile.of(read_version(source.version), source.columns))
        write_record(folder, edition_suite(now))

    return run.stored("profile", [version.name, valid], build)


@stage
def compare_editions(run: Run, version: Path, edition: Edition, profiled: Artifact) -> EditionChanges:
    version, columns = run.ingested(version)
    note_use(run.home, run.name, version)
    write_record(run.folder, now := profiled.record(EditionProfile))
    write_record(run.folder, profiled.record(Suite))
    baseline = last_accepted(run.home, run.spec.name)
    if baseline is None or baseline.data == edition.digest:
        return EditionChanges()
    before = read_record(folder := run.home.run_folder(baseline.run), EditionProfile)
    # The runs of synthgate 0.1.0 kept the profile alone.
    suite = read_record(folder, Suite) if (folder / Suite.file_name).exists() else edition_suite(before)
    return compare(suite, before, now, read_version(version), columns, run.spec.editions)
