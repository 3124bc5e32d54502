"""Approval in Prefect's UI. It does what `synthgate approve` does."""

from pathlib import Path

from prefect import State
from prefect.states import Completed

from ..core.errors import safe_errors
from ..schemas.spec.policy import loosened_notice
from ..tasks.lifecycle import current_run, vault_flow
from ..tasks.sign_off import approve


@vault_flow("sign-off")
def sign_off(run: str, by: str, home: Path, reason: str = "") -> State:
    """Releases a candidate that passed the gate. Read its internal report first.

    Args:
        run: The run that awaits sign-off.
        by: Who signs. The name goes into the ledger.
        home: The folder that holds the vault.
        reason: Why looser limits are acceptable, if the run had any and its spec does not say.
    """
    with safe_errors():
        vault, _ = current_run(home)
        entry = approve(vault, run.strip(), by, reason)
        return Completed(name="Approved", message=f"Run {run} is released. {loosened_notice(entry.loosened)}".strip())
