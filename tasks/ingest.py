"""The source file becomes an immutable DuckDB version in the vault."""

from pathlib import Path

from ..storage import versions
from .stage import Run, stage


@stage
def ingest(run: Run) -> Path:
    return versions.ingest(run.spec.source, run.spec.columns, run.home.vault / "data")
