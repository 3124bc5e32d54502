"""The audit flow: the release gate, on a file made anywhere."""

from pathlib import Path

from prefect import State

from ..core.errors import safe_errors
from ..tasks.audit import judge, read_files, report
from ..tasks.conclude import conclude_audit
from ..tasks.lifecycle import current_run, vault_flow


@vault_flow("audit")
def audit(
    file: Path, training: Path, holdout: Path, home: Path, spec: Path | None = None, row_linked: bool = False
) -> State:
    with safe_errors():
        vault, run = current_run(home)
        described, case = read_files(file, training, holdout, spec, row_linked)
        report(vault, run, file, described, case, judge(described, case))
        return conclude_audit(vault, run)
