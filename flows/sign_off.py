"""Approval in Prefect's UI. It does what `synthgate approve` does."""

from pathlib import Path

from prefect import State
from prefect.states import Completed

from ..schemas.errors import safe_errors
from ..tasks.lifecycle import current_run, vault_flow
from ..tasks.sign_off import approve


@vault_flow("sign-off")
def sign_off(run: str, by: str, home: Path) -> State:
    """Releases a candidate that passed the gate. Read its internal report first.

    Args:
        run: The run that awaits sign-off.
        by: Who signs. The name goes into the ledger.
        home: The folder that holds the vault.
    """
    with safe_errors():
        vault, _ = current_run(home)
        approve(vault, run.strip(), by)
        return Completed(name="Approved", message=f"Run {run} is released.")
