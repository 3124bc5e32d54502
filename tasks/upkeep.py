"""Keeping Prefect's record true to the vault: of runs that died, and of sign-offs and withdrawals."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.states import Completed, Crashed

from ..measures.gate.outcome import Outcome
from ..storage.vault.artifacts import read_record
from ..storage.vault.home import Home
from ..storage.vault.ledger import read_ledger
from ..storage.vault.presence import dead_runs, has_arrived, leave
from ..storage.vault.releases import successor
from .lifecycle import report_failure

START_UP = timedelta(minutes=2)
"""How long a run may take to give its first sign of life."""
UNFINISHED = {"type": {"any_": ["RUNNING", "PENDING", "CANCELLING"]}}
DIED = "Its process ended without a word. The next run resumes from the last stage that finished."


def close_dead_runs(home: Home) -> None:
    with get_client(sync_client=True) as client, home.lock("upkeep"):
        silent = [str(run.id) for run in _runs(client, home, state=UNFINISHED) if _gave_no_sign(home, run)]
        for run_id in [*dead_runs(home), *silent]:
            with suppress(ObjectNotFound):  # it ran on another server
                _close(client, client.read_flow_run(UUID(run_id)))
            leave(home, run_id)


def show_decisions(home: Home) -> None:
    """A run that awaited sign-off is shown as released, withdrawn or superseded once the ledger says so."""
    entries = read_ledger(home)
    cleared = {one.run: one for one in entries if one.event == "cleared"}
    decided = {one.run: one for one in entries if one.event in ("released", "withdrawn")}
    withdrawn = [run for run, entry in decided.items() if entry.event == "withdrawn"]
    with get_client(sync_client=True) as client:
        outdated = list(_runs(client, home, state={"name": {"any_": ["Awaiting sign-off"]}}))
        if withdrawn:
            outdated += _runs(client, home, state={"name": {"any_": ["Released"]}}, name={"any_": withdrawn})
        for run in outdated:
            with suppress(FileNotFoundError):
                judged = read_record(home.run_folder(run.name), Outcome).run
                if entry := decided.get(judged):
                    name = entry.event.capitalize() if entry.run == run.name else "Unchanged"
                    message = f"Run {entry.run} was {entry.event} on {entry.time[:10]}."
                    client.set_flow_run_state(run.id, Completed(name=name, message=message), force=True)
                elif judged in cleared and (later := successor(entries, cleared[judged])):
                    client.set_flow_run_state(run.id, Completed(name="Superseded", message=f"By {later}."), force=True)


def _runs(client: SyncPrefectClient, home: Home, **wanted: Any) -> Iterator[FlowRun]:
    """Those of this home: a server may have others."""
    found = client.read_flow_runs(
        flow_run_filter=FlowRunFilter.model_validate(wanted), sort=FlowRunSort.START_TIME_DESC
    )
    for run in found:
        if isinstance(theirs := run.parameters.get("home"), str) and Path(theirs).resolve() == home.root.resolve():
            yield run


def _gave_no_sign(home: Home, run: FlowRun) -> bool:
    is_overdue = run.state is not None and datetime.now(UTC) - run.state.timestamp > START_UP
    return is_overdue and not has_arrived(home, str(run.id))


def _close(client: SyncPrefectClient, run: FlowRun) -> None:
    state = run.state
    if state is None or not state.is_final():  # else it has ended since it was listed, or its runner saw it die
        client.set_flow_run_state(run.id, state := Crashed(message=DIED), force=True)
    if not state.is_crashed() and not state.is_cancelled():
        return
    for stage in client.read_task_runs(flow_run_filter=FlowRunFilter.model_validate({"id": {"any_": [run.id]}})):
        if not (stage.state and stage.state.is_final()):
            client.set_task_run_state(stage.id, Crashed(message=DIED), force=True)
    if state.is_crashed():
        report_failure(None, run, state)
