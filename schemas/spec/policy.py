"""The gate's limits. A spec can tune each within a range, but switch none off. `checks.py` lists them."""

from typing import Any

from pydantic import Field, create_model

from .checks import CHECKS, Limit
from .purposes import FLOORS, Purpose
from .section import Section

Loosened = dict[str, dict[str, float]]
"""Each limit that is looser than its default, with its `value` and its `default`."""


def _field(limit: Limit) -> Any:
    lowest: Any = {"gt" if limit.excludes_lowest else "ge": limit.lowest}
    return type(limit.default), Field(default=limit.default, le=limit.highest, **lowest)


_FIELDS = {name: _field(check.limit) for name, check in CHECKS.items() if check.limit}


class Limits(create_model("LimitFields", __base__=Section, **_FIELDS)):
    def of(self, check: str) -> float:
        return getattr(self, check) if CHECKS[check].limit else 0


class Policy(Section):
    purpose: Purpose | None = None
    """The utility floor: code, teaching or analysis. By default teaching or, with declared regressions, analysis."""
    sign_off: bool = True
    """A candidate that passed waits for `synthgate approve`."""
    confidence: float = Field(default=0.95, ge=0.9, lt=1)
    """Of each one-sided bound."""
    holdout: float | None = Field(default=None, ge=0.1, le=0.5)
    """The share of units held out, in one split. By default a fifth, with refits where the gate needs more evidence."""
    most_set_aside: float = Field(default=0.02, ge=0, le=0.5)
    """The share of real rows that may break an edit rule. They are left out, and counted."""
    limits: Limits = Limits()
    reason: str | None = None
    """Why a limit is looser than its default. Without one here, the signer must give one. It goes into the ledger."""

    def requires(self, check: str) -> bool:
        """False for a utility check that only a higher purpose needs. It is still measured."""
        return check in FLOORS[self.purpose or "analysis"] or check not in FLOORS["analysis"]

    @property
    def loosened(self) -> Loosened:
        usual = Policy()
        looser = {name: (value, usual.limits.of(name)) for name, value in self.limits if value > usual.limits.of(name)}
        looser |= {"confidence": (self.confidence, usual.confidence)} if self.confidence < usual.confidence else {}
        return {name: {"value": value, "default": default} for name, (value, default) in looser.items()}


def loosened_notice(loosened: Loosened) -> str:
    """Empty under the default limits."""
    limits = ", ".join(f"{name} {limit['value']:g} (default {limit['default']:g})" for name, limit in loosened.items())
    return limits and f"Limits looser than the defaults: {limits}."
