"""What each remedy means for one spec. Each gives no change where it is impossible, or has been made already."""

from collections.abc import Callable, Iterator

from ...core.columns import modelled, with_role
from ...schemas.release.kinds import Keeps
from ...schemas.spec.checks import Remedy
from ...schemas.spec.editing import Edit
from ...schemas.spec.purposes import FIT_FOR, FLOORS, Purpose
from ..gate.verdict import UNION, Assessment, Check
from ..split.folds import FOLDS, count_fits
from .columns import cap, coarsen
from .methods import METHODS, closer, smooth, steps_taken
from .situation import Change, Situation

HELD_OUT = 1 / FOLDS
SUPPRESS_BELOW = 3  # the usual k of k-anonymity in a file for researchers


def options(situation: Situation, check: Check) -> Iterator[list[Change]]:
    """The ways to answer a check, the likeliest first."""
    remedies = check.definition.remedies
    if check.value is None:
        remedies = ("purpose",) if "purpose" in remedies else ()
    elif "smooth" in remedies and not steps_taken(situation):  # then the method is the likeliest cause
        remedies = ("smooth", *remedies)
    if check.lacks_evidence:
        remedies = ("refit",) if check.is_beyond_any_file else ("refit", *remedies)
    for remedy in dict.fromkeys(remedies):
        if changes := REMEDIES[remedy](situation, check):
            yield changes


def lower_purpose(assessment: Assessment) -> Purpose | None:
    """The highest whose floor the file meets, under the default limits and under the spec's."""
    blocking, purposes = {one.name for one in assessment.blocking}, list(FLOORS)
    met = purposes[: purposes.index(assessment.purpose) + 1] if assessment.purpose else []
    return next((purpose for purpose in reversed(met) if not blocking & {*FLOORS[purpose]}), None)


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
    "smooth": smooth,
    "coarsen": coarsen,
    "cap": cap,
    "shorten": _shorten,
    "uncalibrate": _uncalibrate,
    "unlink": _unlink,
    "replace": _replace,
    "suppress": _suppress,
    "refit": _refit,
    "closer": closer,
    "purpose": _purpose,
}
