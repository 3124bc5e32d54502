"""What each remedy means for one spec. Each gives no change where it is impossible, or has been made already."""

from collections.abc import Callable, Iterator

from ...core.columns import modelled, with_role
from ...schemas.release.kinds import Keeps
from ...schemas.spec.checks import Remedy
from ...schemas.spec.editing import Edit
from ...schemas.spec.purposes import FIT_FOR, FLOORS, Purpose
from ...schemas.spec.section import Method
from ..gate.verdict import UNION, Assessment, Check
from ..split.folds import FOLDS, count_fits
from .columns import cap, coarsen
from .situation import Change, Situation

METHODS = "synthesis", "methods"
HELD_OUT = 1 / FOLDS
SUPPRESS_BELOW = 3  # the usual k of k-anonymity in a file for researchers


def options(situation: Situation, check: Check) -> Iterator[list[Change]]:
    """The ways to answer a check, the likeliest first."""
    remedies = check.definition.remedies
    if check.value is None:
        remedies = ("purpose",) if "purpose" in remedies else ()
    elif "smooth" in remedies and _steps_taken(situation) is None:  # then the method is the likeliest cause
        remedies = ("smooth", *remedies)
    if check.lacks_evidence:
        remedies = ("refit",) if is_beyond_any_file(check) else ("refit", *remedies)
    for remedy in dict.fromkeys(remedies):
        if changes := REMEDIES[remedy](situation, check):
            yield changes


def is_beyond_any_file(check: Check) -> bool:
    """An AUC's interval is as wide for one file as for another, so one that scored chance would be blocked too."""
    if not check.lacks_evidence or check.definition.chance != 0.5 or check.value is None or check.high is None:
        return False
    return check.high - check.value > check.limit - check.definition.chance


def lower_purpose(assessment: Assessment) -> Purpose | None:
    """The highest whose floor the file meets, under the default limits and under the spec's."""
    blocking, purposes = {one.name for one in assessment.blocking}, list(FLOORS)
    met = purposes[: purposes.index(assessment.purpose) + 1] if assessment.purpose else []
    return next((purpose for purpose in reversed(met) if not blocking & {*FLOORS[purpose]}), None)


def _steps_taken(situation: Situation) -> list[int] | None:
    """The places on the frontier of this run's methods. None if it has none of them."""
    used = {_settled(method) for method in situation.methods}
    return [place for place, step in enumerate(situation.frontier) if _settled(step) in used] or None


def _settled(method: Method) -> frozenset[tuple[str, object]]:
    """A spec's settings are text, in which 1 and 1.0 differ."""

    def number(value: object) -> object:
        try:
            return float(str(value))
        except ValueError:
            return str(value)

    return frozenset((key, number(value)) for key, value in method.model_dump().items())


def _untried(situation: Situation, steps: slice) -> Method | None:
    return next((step for step in situation.frontier[steps] if str(step) not in situation.tried), None)


def _take(step: Method, way: str, *more: Edit) -> list[Change]:
    words = f"Fit {way} closely: name {step} under synthesis.methods."
    return [Change("methods", words, (Edit(METHODS, [step.model_dump()]), *more))]


def _search(situation: Situation) -> list[Change]:
    """For a method that is off the frontier. Once a step has been blocked, a search may only choose it again."""
    blocked = [place for place, step in enumerate(situation.frontier) if str(step) in situation.tried]
    if blocked:
        return _take(step, "less") if (step := _untried(situation, slice(blocked[-1] + 1, None))) else []
    words = "Remove synthesis.methods, so that the flow searches for the closest fit that is safe."
    return [Change("methods", words, (Edit(METHODS), Edit(("synthesis", "hybrid"))))]


def _smooth(situation: Situation, check: Check) -> list[Change]:
    if (taken := _steps_taken(situation)) is None:
        return _search(situation)
    return _take(step, "less") if (step := _untried(situation, slice(taken[-1] + 1, None))) else []


def _closer(situation: Situation, check: Check) -> list[Change]:
    """A search has found the closer steps too risky, and so has a gate that blocks on risk."""
    if (taken := _steps_taken(situation)) is None:
        return [] if any(str(step) in situation.tried for step in situation.frontier) else _search(situation)
    is_risky = any(one.definition.group == "risk" for one in situation.assessment.blocking)
    if is_risky or not situation.spec.synthesis.methods or not taken[0]:
        return []
    step = situation.frontier[taken[0] - 1]
    return [] if str(step) in situation.tried else _take(step, "more")


def _purpose(situation: Situation, check: Check) -> list[Change]:
    if not (purpose := lower_purpose(situation.assessment)):
        return []
    words = f"Set policy.purpose to {purpose}: the file is fit for {FIT_FOR[purpose]}, and will say so."
    return [Change("purpose", words, (Edit(("policy", "purpose"), purpose),), is_new_try=False)]


def _refit(situation: Situation, check: Check) -> list[Change]:
    """Only if it gives more controls. In a stack, those of an earlier release are fixed."""
    share = situation.spec.policy.holdout
    if not share or check.name.startswith(UNION) or count_fits(situation.units) * HELD_OUT <= share:
        return []
    words = "Remove policy.holdout, so that the flow refits and has more controls."
    return [Change("holdout", words, (Edit(("policy", "holdout")),))]


def _shorten(situation: Situation, check: Check) -> list[Change]:
    synthesis, changes = situation.spec.synthesis, []
    if synthesis.copies > 1:
        fewer = synthesis.copies // 2
        words = f"Lower synthesis.copies to {fewer}."
        changes.append(Change("copies", words, (Edit(("synthesis", "copies"), fewer),)))
    if (synthesis.rows or 0) > situation.training.rows.height / (1 - (situation.spec.policy.holdout or HELD_OUT)):
        words = "Remove synthesis.rows, so that the file is no longer than the source."
        changes.append(Change("rows", words, (Edit(("synthesis", "rows")),)))
    return changes


def _uncalibrate(situation: Situation, check: Check) -> list[Change]:
    change = Change("calibrate", "Remove synthesis.calibrate.", (Edit(("synthesis", "calibrate")),))
    return [change] if situation.spec.synthesis.calibrate else []


def _replace(situation: Situation, check: Check) -> list[Change]:
    spec = situation.spec
    if not (partial := spec.synthesis.partial):
        return []
    replaced = partial.columns or with_role(spec.columns, "key")
    keys = [name for name in with_role(spec.columns, "key") if name in modelled(spec.columns) and name not in replaced]
    if not keys:
        return []
    words = f"Replace the other keys too: add {', '.join(keys)} to synthesis.partial.columns."
    return [Change("kind", words, (Edit(("synthesis", "partial", "columns"), replaced + keys),))]


def _unlink(situation: Situation, check: Check) -> list[Change]:
    paths = {
        Keeps.NOTHING: [],
        Keeps.ROWS: [METHODS, *[("synthesis", "hybrid")] * bool(situation.spec.synthesis.hybrid)],
        Keeps.CELLS: [("synthesis", "partial")],
        Keeps.RECORDS: [("imputation", "release")],
    }[situation.kind.keeps]
    words = f"Release a fully synthetic file: remove {' and '.join('.'.join(path) for path in paths)}."
    return [Change("kind", words, tuple(map(Edit, paths)))] if paths else []


def _suppress(situation: Situation, check: Check) -> list[Change]:
    """The union counts the keys as not masked at all, so suppression does nothing for it."""
    release = situation.spec.imputation.release
    if not release or release.suppress_below or check.name.startswith(UNION):
        return []
    words = f"Set imputation.release.suppress_below to {SUPPRESS_BELOW}, which blanks the keys of rare records."
    return [Change("suppression", words, (Edit(("imputation", "release", "suppress_below"), SUPPRESS_BELOW),))]


REMEDIES: dict[Remedy, Callable[[Situation, Check], list[Change]]] = {
    "smooth": _smooth,
    "coarsen": coarsen,
    "cap": cap,
    "shorten": _shorten,
    "uncalibrate": _uncalibrate,
    "unlink": _unlink,
    "replace": _replace,
    "suppress": _suppress,
    "refit": _refit,
    "closer": _closer,
    "purpose": _purpose,
}
