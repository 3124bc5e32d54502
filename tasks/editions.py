"""Great Expectations profiles the table, and compares it with the last edition that was accepted."""

from pathlib import Path

from ..schemas import expectations
from ..storage.artifacts import Artifact, write_record
from ..storage.versions import load_version
from .stage import Run, stage


@stage
def profile(run: Run, version: Path, valid: Artifact) -> Artifact:
    def build(folder: Path) -> None:
        table = load_version(version, run.spec.source, run.spec.columns)
        write_record(folder, expectations.profile(table, run.spec.columns))

    return run.stored("profile", [valid], build)
