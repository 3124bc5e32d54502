"""What a run shows in Prefect's UI: progress, checks and the risk-utility map. Never a cell, level or amount."""

import base64
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

import httpx
from prefect import artifacts, get_client
from prefect.exceptions import ObjectNotFound

from ..core.parallel import Progress
from ..measures.gate.outcome import Outcome
from ..measures.gate.search import Trial
from ..measures.gate.verdict import Assessment
from ..reports.figures import number
from ..reports.progress import progress_bar
from ..schemas.spec.policy import loosened_notice

UPDATE_SECONDS = 2
SIGN_OFF = "sign-off/approve"
"""The deployment that `serve` registers for approval in the UI."""

# The vault holds the record. A server that has gone away must not cost a run its result.
unless_unreachable = suppress(httpx.HTTPError, ObjectNotFound)


@contextmanager
def shown_progress(label: str) -> Iterator[Progress]:
    """A bar in the terminal and in the UI."""
    shown: Any = None
    with unless_unreachable:
        shown = artifacts.create_progress_artifact(0.0, key="training", description=label)
    last = time.monotonic()

    def show(percent: float) -> None:
        nonlocal last
        last = time.monotonic()
        with unless_unreachable:
            if shown:
                artifacts.update_progress_artifact(shown, percent, description=label)

    with progress_bar(label) as bar:

        def advance(done: int, total: int) -> None:
            bar(done, total)
            if time.monotonic() - last > UPDATE_SECONDS:
                show(100 * done / max(done, total, 1))

        yield advance
    show(100.0)


def show_risk_map(assessments: list[tuple[str, Assessment]], path: list[Trial]) -> None:
    from ..reports.charts import risk_utility_map

    picture = base64.b64encode(risk_utility_map(assessments, path).encode()).decode()
    with unless_unreachable:
        artifacts.create_image_artifact(f"data:image/svg+xml;base64,{picture}", "risk-utility-map", "Risk and utility")


def show_outcome(outcome: Outcome) -> None:
    rows = [
        {
            "check": check.name,
            "verdict": check.verdict,
            "value": number(check.value),
            "at most": number(check.high),
            "limit": number(check.limit),
        }
        for check in sorted(outcome.checks, key=lambda check: check.verdict == "pass")
    ]
    with unless_unreachable:
        artifacts.create_table_artifact(rows, "checks", "The checks")
        if outcome.status == "awaiting_sign_off":
            with get_client(sync_client=True) as client:
                deployment = client.read_deployment_by_name(SIGN_OFF)
            form = (
                f"/v2/deployments/deployment/{deployment.id}/run?parameters={quote(json.dumps({'run': outcome.run}))}"
            )
            about = f"Read the internal report first. {loosened_notice(outcome.loosened)}".strip()
            artifacts.create_link_artifact(form, "Approve this candidate", "sign-off", about)
