"""Changes to the synthesizer: another step of the frontier, or the search for one."""

from ...schemas.spec.editing import Edit
from ...schemas.spec.section import Method
from ..gate.verdict import Check
from .situation import Change, Situation

METHODS = "synthesis", "methods"
WIDENING = 1.8
"""Of an interval: 1.2 from the first try to the second, and one standard error more for the luck of a new draw."""


def steps_taken(situation: Situation) -> list[int]:
    """The places of this run's methods on the frontier, for those that have one."""
    used = {_settled(method) for method in situation.methods}
    return [place for place, step in enumerate(situation.frontier) if _settled(step) in used]


def smooth(situation: Situation, check: Check) -> list[Change]:
    """Once a step has been judged, a search may only choose it again, so it is not proposed."""
    if not (judged := steps_taken(situation) + _steps_tried(situation)):
        return _search()
    if not (left := range(max(judged) + 1, len(situation.frontier))):
        return []
    place = next((place for place in left if _would_pass(situation, place)), left[-1])
    changes = [_take(situation.frontier[place], "less")]
    if place == left[-1] and situation.spec.policy.purpose != "code":
        words = "Set policy.purpose to code, as that step keeps no relation between columns."
        changes.append(Change("purpose", words, (Edit(("policy", "purpose"), "code"),), strength=1))
    return changes


def closer(situation: Situation, check: Check) -> list[Change]:
    """A search has found the closer steps too risky, and so has a gate that blocks on risk."""
    if not (taken := steps_taken(situation)):
        return [] if _steps_tried(situation) else _search()
    is_risky = any(one.definition.group == "risk" for one in situation.assessment.blocking)
    if is_risky or not situation.spec.synthesis.methods or not taken[0] or taken[0] - 1 in _steps_tried(situation):
        return []
    return [_take(situation.frontier[taken[0] - 1], "more")]


def _would_pass(situation: Situation, place: int) -> bool:
    """Going by the AUCs, whose excess falls along the frontier at a known rate. Every step short costs a try."""
    if not (taken := steps_taken(situation)):
        return True
    left = situation.relative_risks[place] / situation.relative_risks[taken[-1]]
    return all(
        0.5 + left * (one.value - 0.5) + WIDENING * (one.high - one.value) <= one.limit
        for one in situation.assessment.blocking
        if one.definition.group == "risk" and one.definition.chance == 0.5 and not one.is_beyond_any_file
        if one.value is not None and one.high is not None
    )


def _steps_tried(situation: Situation) -> list[int]:
    return [place for place, step in enumerate(situation.frontier) if str(step) in situation.tried]


def _settled(method: Method) -> frozenset[tuple[str, object]]:
    """A spec's settings are text, in which 1 and 1.0 differ."""

    def number(value: object) -> object:
        try:
            return float(str(value))
        except ValueError:
            return str(value)

    return frozenset((key, number(value)) for key, value in method.model_dump().items())


def _take(step: Method, way: str) -> Change:
    words = f"Fit {way} closely: name {step} under synthesis.methods."
    return Change("methods", words, (Edit(METHODS, [step.model_dump()]), Edit(("synthesis", "hybrid"))))


def _search() -> list[Change]:
    words = "Remove synthesis.methods, so that the flow searches for the closest fit that is safe."
    return [Change("methods", words, (Edit(METHODS), Edit(("synthesis", "hybrid"))))]
