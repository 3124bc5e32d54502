"""What every flow shares: a readable name, a lock that shows it is alive, and notice of a failure."""

import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, State, flow
from prefect.client.schemas.objects import FlowRun
from prefect.runtime import flow_run as this_run

from ..core.errors import InputError
from ..reports.webhook import notify
from ..schemas.spec.document import load_spec
from ..storage.vault import presence
from ..storage.vault.home import Home
from .cluster import task_runner

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

BLOCKED = "Blocked"
LONGEST_SUBJECT = 200
"""In bytes. A run's name is a folder's, and those end at 255."""


def vault_flow(name: str) -> Callable[[Callable[Arguments, Result]], Flow[Arguments, Result]]:
    """Makes a Prefect flow of a function that has a `home`. Prefect stores its parameters, so they must be paths."""

    def name_the_run() -> str:
        parameters = this_run.parameters
        if name == "release":
            with suppress(InputError):
                return run_name(load_spec(Path(parameters["spec"])).name)
        return f"{name} {parameters['run']}" if "run" in parameters else run_name(name)

    return flow(
        name=name,
        flow_run_name=name_the_run,
        persist_result=False,
        retries=0,
        task_runner=task_runner(),
        on_running=[_arrive],  # a run that crashes or is cancelled does not leave: `upkeep` clears up after it
        on_completion=[_leave],
        on_failure=[report_failure, _leave],
    )


def run_name(subject: str) -> str:
    subject = subject.encode()[:LONGEST_SUBJECT].decode(errors="ignore")
    return f"{subject}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def current_run(home: Path) -> tuple[Home, str]:
    """The home, and the name that Prefect shows for the run under way."""
    return Home.open(home), str(this_run.name)


def report_failure(_: Any, flow_run: FlowRun, state: State) -> None:
    """A run that reaches a verdict gives notice of that itself."""
    if state.name != BLOCKED and (spec := flow_run.parameters.get("spec")) and "training" not in flow_run.parameters:
        notify(Path(spec), flow_run.name, "failed")


def _arrive(_: Any, flow_run: FlowRun, state: State) -> None:
    presence.arrive(Home.open(Path(flow_run.parameters["home"])), str(flow_run.id))


def _leave(_: Any, flow_run: FlowRun, state: State) -> None:
    if flow_run.deployment_id:  # into the server's log
        message = (state.message or "").removeprefix("Flow run encountered an exception: ")
        print(f"{flow_run.name}: {state.name}. {message}", file=sys.stderr)
    presence.leave(Home.open(Path(flow_run.parameters["home"])), str(flow_run.id))
