"""What a measure finds, before any limit is applied."""

from typing import NamedTuple

from pydantic import BaseModel

from ..inference.intervals import UNKNOWN, Estimate


class Finding(NamedTuple):
    name: str
    estimate: Estimate
    training: float | None = None
    holdout: float | None = None
    """An attack's raw success on people whom the model saw, and on people whom it never saw."""
    note: str = ""
    """Which attack or column was worst, or how many attacks were made. Never a cell value."""
    is_error: bool = False
    """The measure gave no result, and the note says why."""
    least_limit: float = 0.0
    """Where what an office publishes anyway gives the attack more than the policy's limit, this takes its place."""
    detail: str = ""
    """It may quote a level, so only the internal report shows it."""
    columns: tuple[str, ...] = ()
    """Those that the attack read, where it read only some."""
    rows: tuple[int, ...] = ()
    """The places in the training part of the records that it names."""


def missing_findings(required: list[str], given: list[str]) -> list[Finding]:
    """A required check that no measure gave is unknown, and so blocks."""
    note = "Its measure gave no result."
    return [Finding(name, UNKNOWN, note=note, is_error=True) for name in required if name not in given]


class Figure(BaseModel):
    """Reported, but not held to a limit."""

    name: str
    candidate: float | None
    real_sample: float | None
    independent: float | None
