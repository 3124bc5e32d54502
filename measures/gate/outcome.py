"""How a run or an audit ended."""

from pathlib import Path
from typing import Literal

from ...core.record import Record
from ...schemas.spec.policy import Loosened
from ...schemas.spec.purposes import Purpose
from .verdict import Assessment, Check

Status = Literal["released", "awaiting_sign_off", "unchanged", "blocked", "passed"]

DRIFT = "edition:"
"""Before a column's name, it names the check that drift in that column fails."""


class Outcome(Record):
    file_name = "Outcome.json"

    status: Status
    run: str
    release: Path | None = None
    report: Path
    """The internal report, in the vault."""
    checks: list[Check]
    loosened: Loosened = {}
    purpose: Purpose | None = None
    """The highest that the file was shown to be fit for. A blocked file has none."""
    is_kept: bool = False
    """The data have changed, but an earlier run's file still describes them."""
    notes: list[str] = []
    """Further sentences for the terminal, without any cell value."""
    advice: list[str] = []
    """After a block: the columns that carry the risk and the recommended change, as lines without any cell value."""

    @property
    def blocked_by(self) -> list[str]:
        return [check.name for check in self.checks if check.verdict != "pass"]


def drift_check(column: str | None, problem: str) -> Check:
    return Check(name=DRIFT + (column or "rows"), value=1, low=1, high=1, limit=0, verdict="fail", advice=f"{problem}.")


def choose(assessments: list[Assessment]) -> int:
    """The most useful candidate that passed or, if none did, the one that came nearest."""
    return max(range(len(assessments)), key=lambda i: (-len(assessments[i].blocking), *assessments[i].usefulness))
