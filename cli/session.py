"""Running a flow from the command line: on the home's `serve`, on the server at PREFECT_API_URL, or on its own."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

import typer

from ..core.errors import InputError, SynthgateError
from ..storage.vault.finding import nearest_home
from ..storage.vault.home import Home
from .options import BLOCKED
from .server import own_server, point_prefect_at, serving_address, warn_of_disk

if TYPE_CHECKING:
    from prefect import Flow, State

RECORDING_SECONDS = 10


def join_server(home: Home) -> bool:
    """Points Prefect at a server that is up, if there is one. Call before Prefect is imported."""
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
    if address := serving_address(home):
        point_prefect_at(home, address)
    elif os.environ.get("PREFECT_API_URL"):
        warn_of_disk(home, has_database=False)
        os.environ.setdefault("PREFECT_HOME", str(home.vault / "prefect"))
    return bool(os.environ.get("PREFECT_API_URL"))


def check_server() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if client.api_healthcheck():
            raise InputError("The Prefect server at PREFECT_API_URL does not answer. Start it, or unset the variable.")
        try:
            client.api_version()
        except Exception:
            raise InputError("The Prefect server refused the login. Check PREFECT_API_AUTH_STRING.") from None


def run_flow(module: str, home: Home, **parameters: Any) -> tuple[str, "State"]:
    """Runs the flow of that name in `flows/`, and gives the run's name and final state. A failure is raised."""

    def load() -> "Flow[..., Any]":
        return getattr(import_module(f"..flows.{module}", __package__), module)

    with _any_server(home, load) as is_temporary:
        from prefect import get_client

        state = load()(return_state=True, home=home.root, **parameters)
        if is_temporary:
            _await_records(state)
        if not state.is_completed() and state.name != "Blocked":
            error = state.result(raise_on_failure=False)
            raise error if isinstance(error, BaseException) else SynthgateError(f"The flow ended as {state.name}.")
        with get_client(sync_client=True) as client:
            return client.read_flow_run(state.state_details.flow_run_id).name, state  # pyright: ignore[reportArgumentType]


def decide(flow: str, home: Home, as_json: bool, **parameters: Any) -> None:
    """Runs a flow that ends in a verdict, and shows it."""
    is_nearest = home.root.resolve() == nearest_home().resolve()  # asked now, as the flow may change folder
    name, _ = run_flow(flow, home, **parameters)

    from ..measures.gate.outcome import Outcome
    from ..reports.terminal import show_outcome
    from ..storage.vault.artifacts import read_record

    outcome = read_record(home.run_folder(name), Outcome)
    if as_json:
        typer.echo(outcome.model_dump_json())
    else:
        show_outcome(outcome, None if is_nearest else home.root)
    if outcome.status == "blocked":
        raise typer.Exit(BLOCKED)


@contextmanager
def _any_server(home: Home, load: Callable[[], object]) -> Iterator[bool]:
    if join_server(home):
        check_server()
        yield False
    else:
        with own_server(home, None, meanwhile=load):
            yield True


def _await_records(state: "State") -> None:
    """A temporary server would lose the task records that it has not yet written."""
    from prefect import get_client
    from prefect.client.schemas.filters import FlowRunFilter

    from ..tasks.stage import STARTED

    own = FlowRunFilter.model_validate({"id": {"any_": [state.state_details.flow_run_id]}})
    deadline = time.monotonic() + RECORDING_SECONDS
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            records = client.read_task_runs(flow_run_filter=own)
            if sum(bool(record.state and record.state.is_final()) for record in records) >= min(len(STARTED), 200):
                return
            time.sleep(0.1)
