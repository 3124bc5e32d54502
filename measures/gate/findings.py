"""What a measure finds, before any limit is applied."""

from typing import NamedTuple

from pydantic import BaseModel

from ..inference.intervals import Estimate


class Finding(NamedTuple):
    name: str
    estimate: Estimate
    training: float | None = None
    holdout: float | None = None
    """An attack's raw success on people whom the model saw, and on people whom it never saw."""
    note: str = ""
    """Which attack or column was worst, or how many attacks were made. Never a cell value."""
    broke: bool = False
    """The measure raised an error, which the note describes."""


class Figure(BaseModel):
    """Reported, but not held to a limit."""

    name: str
    candidate: float | None
    real_sample: float | None
    independent: float | None
