"""From findings to checks, and from checks to a verdict. Only an upper bound within its limit passes."""

import math
from typing import Literal, Self

import polars as pl
from pydantic import BaseModel, Field

from ...core.record import Record
from ...schemas.spec.checks import CHECKS, CheckDefinition
from ...schemas.spec.policy import Limits, Loosened, Policy
from ...schemas.spec.purposes import FLOORS, Purpose
from ..utility.absent_levels import Levels
from ..utility.regression import Coefficient
from .findings import Figure, Finding

Verdict = Literal["pass", "fail", "inconclusive"]
MORE_EVIDENCE = "Give an audit more real records. A release gets the most from its own without a policy.holdout."
UNION = "union_"
"""Before the name of a check on the file taken together with earlier releases."""


class Measured(BaseModel):
    """A finding as it is stored and shown. What could not be measured is None."""

    name: str
    value: float | None
    low: float | None
    high: float | None
    training: float | None = None
    holdout: float | None = None
    note: str = ""

    @classmethod
    def of(cls, finding: Finding, **more: object) -> Self:
        numbers = finding.estimate._asdict() | {"training": finding.training, "holdout": finding.holdout}
        known = {
            key: None if number is None or not math.isfinite(number) else number for key, number in numbers.items()
        }
        return cls.model_validate({"name": finding.name, "note": finding.note, **known, **more})


class Check(Measured):
    limit: float
    verdict: Verdict
    advice: str = ""
    """What to change after a failure, or what would settle an inconclusive result."""
    detail: str = Field(default="", exclude=True, repr=False)
    """It may quote a level, so it is stored with the assessment alone."""

    @property
    def definition(self) -> CheckDefinition:
        return CHECKS[self.name.removeprefix(UNION)]

    @property
    def question(self) -> str:
        return self.definition.question + (", with the earlier releases" if self.name.startswith(UNION) else "")

    @property
    def share_of_limit(self) -> float | None:
        """How much of the way from chance to the limit the upper bound has gone. Above 1 blocks."""
        if self.high is None:
            return None
        room = self.limit - self.definition.chance
        return (self.high - self.definition.chance) / room if room > 0 else 0.0 if self.verdict == "pass" else 2.0


def hold_to(policy: Policy, finding: Finding) -> Check:
    name, (value, low, high) = finding.name.removeprefix(UNION), finding.estimate
    definition, limit = CHECKS[name], policy.limits.of(name)
    if definition.limit and limit >= definition.limit.default:  # a spec that asks for less risk gets it
        limit = max(limit, finding.least_limit)
    remedy = definition.remedy.format(note=finding.note)
    if not definition.can_fail and not finding.is_error and not high <= limit:
        verdict, advice = "inconclusive", remedy
    elif not all(map(math.isfinite, finding.estimate)):
        reason = finding.note if finding.is_error else "It needs more records that differ from each other."
        verdict, advice = "inconclusive", f"It could not be measured. {reason}"
    elif high <= limit:
        verdict, advice = "pass", ""
    elif low > limit:
        verdict, advice = "fail", remedy
    elif value < limit:
        times = ((high - value) / (limit - value)) ** 2
        more = f"about {math.ceil(times * 10) / 10:g}" if times < 50 else "over 50"
        advice = f"It is probably within the limit, but it would take {more} times the evidence to show that."
        # Where the file is clearly worse than chance, a better one would be cleared on the same evidence.
        way_on = remedy if low > definition.chance else definition.why_imprecise or MORE_EVIDENCE
        verdict, advice = "inconclusive", f"{advice} {way_on}"
    else:
        verdict, advice = "inconclusive", f"It is probably above the limit. {remedy}"
    return Check.of(finding, limit=limit, verdict=verdict, advice=advice, detail=finding.detail)


def utility_of(checks: list[Check]) -> float:
    """1 when trees cannot tell the file from real rows, and 0 when they always can."""
    detection = next((one.value for one in checks if one.name == "detection_auc"), None)
    return 0.0 if detection is None else min(1.0, 2 * (1 - detection))


class Assessment(Record):
    """All that the gate found about one file. It is confidential."""

    file_name = "Assessment.json"

    kind: str
    checks: list[Check]
    optional_checks: list[Check] = []
    """The utility checks that only a higher purpose than the spec's needs. They do not block."""
    risk_figures: list[Measured] = []
    utility_figures: list[Figure] = []
    coefficients: dict[str, list[Coefficient]] = {}
    regressions: dict[str, str] = {}
    """For each formula, which model was fitted to which real rows."""
    relations: list[str] = []
    """Those that the file clearly changes, in words and worst first."""
    absent_levels: Levels = {}
    fits: int = 1
    """How many the checks pool."""
    notes: list[str] = []
    """What was chosen for the user, and where a sample was used."""
    details: dict[str, str] = {}
    """For some checks, whom the finding is about. These may quote levels."""
    loosened: Loosened = {}
    judged_with: list[str] = []
    """The earlier releases that the union checks took in."""

    @property
    def blocking(self) -> list[Check]:
        return [one for one in self.checks if one.verdict != "pass"]

    @property
    def passed(self) -> bool:
        return bool(self.checks) and not self.blocking

    def table(self) -> pl.DataFrame:
        """The checks, for a notebook."""
        shown = ("name", "value", "low", "high", "limit", "verdict")
        return pl.DataFrame({key: [getattr(one, key) for one in self.checks] for key in shown})

    def find(self, name: str) -> Check | None:
        return next((one for one in self.checks + self.optional_checks if one.name == name), None)

    def is_within(self, name: str, most: float) -> bool:
        """Whatever the limit was, since a spec can loosen it."""
        check = self.find(name)
        return check is not None and check.high is not None and check.high <= most

    @property
    def purpose(self) -> Purpose | None:
        """The highest whose floor the file meets under the default limits. Real records have no floor."""
        met: list[Purpose] = [
            purpose
            for purpose, names in FLOORS.items()
            if all(self.is_within(name, Limits().of(name)) for name in names)
            if purpose != "analysis" or self.coefficients
        ]
        return met[-1] if met else None

    @property
    def risk(self) -> float:
        """The share of its limit that the worst risk check has used."""
        shares = [one.share_of_limit for one in self.checks if one.definition.group == "risk"]
        return max((2.0 if share is None else share for share in shares), default=0.0)

    @property
    def utility(self) -> float:
        return utility_of(self.checks + self.optional_checks)

    @property
    def usefulness(self) -> tuple[int, float]:
        """For ranking files: by their purpose, and then by their utility."""
        return [None, *FLOORS].index(self.purpose), self.utility
