"""The source file becomes an immutable DuckDB version in the vault."""

import sys
from pathlib import Path

from ..storage.vault import versions
from .stage import Run, stage


@stage
def ingest(run: Run) -> Path:
    version = versions.ingest(run.spec.source, run.spec.columns, run.home.vault / "data", run.spec.keep)
    for message in versions.version_warnings(version):
        print(f"Warning: {message}", file=sys.stderr)  # not logged: a server's runs have their console log silenced
    return version
