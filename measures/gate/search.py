"""The search along the risk-utility frontier: which step to try next, and which to put before the gate."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel

from ...core.record import Record
from ...schemas.spec.section import Method

MOST_TRIALS = 3  # with the candidate itself, they cost under three times as much as one
FARTHEST_JUMP = 2  # the steps beyond this one cost too much utility to be reached on a forecast alone
WORSE = 2  # times the risk of an earlier trial. Beyond it, smoothing does this table harm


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
            last = min(max(step + 1, FARTHEST_JUMP), end - 1)
            risky, wanted = step, relative_risks[step] * trial.shrinkage
            step = next((later for later in range(step + 1, last) if relative_risks[later] <= wanted), last)
        else:
            break
        if step == risky:
            break
    safest = min((one for one in trials if not one.too_poor), key=lambda one: one.risk, default=trials[0])
    is_worse = trials[-1].too_risky and trials[-1].risk > WORSE * safest.risk
    return Search(trials=trials, chosen=safest.method if is_worse else frontier[step])
