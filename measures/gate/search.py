"""The search along the risk-utility frontier: which step to try next, and which to put before the gate."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel

from ...core.record import Record
from ...schemas.spec.section import Method

MOST_TRIALS = 3  # with the candidate itself, they cost under three times as much as one
LONGEST_JUMP = 3  # so that the last step, which gives up the relations, is never taken on a forecast alone


class Trial(BaseModel):
    """How one step did inside the training part."""

    method: Method
    utility: float = 0.0
    risk: float = 0.0
    """The share of its limit that the worst attack has used, with the margin that a step needs."""
    too_risky: list[str] = []
    too_poor: list[str] = []
    """The checks that it might not pass."""
    shrinkage: float = 1.0
    """The factor by which its excess risk has to fall."""


class Search(Record):
    file_name = "Search.json"

    trials: list[Trial]
    chosen: Method


def walk(frontier: Sequence[Method], relative_risks: Sequence[float], attempt: Callable[[Method], Trial]) -> Search:
    """The closest fit that has room to spare. From a step that has none, it jumps to the first that should have."""
    trials, step, end = [], 0, len(frontier)
    risky = 0  # the last step that was too risky. It is the only hope if those after it are too poor
    while len(trials) < MOST_TRIALS:
        trials.append(trial := attempt(frontier[step]))
        if trial.too_poor and step:
            step, end = step - 1, step
        elif trial.too_risky:
            risky, wanted, last = step, relative_risks[step] * trial.shrinkage, min(step + LONGEST_JUMP, end - 1)
            step = next((later for later in range(step + 1, last) if relative_risks[later] <= wanted), last)
        else:
            break
        if step == risky:
            break
    return Search(trials=trials, chosen=frontier[step])
