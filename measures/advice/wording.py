"""The sentences that the advice of a release and of an audit share."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from ...core.dataset import Dataset
from ..gate.verdict import Assessment, Check
from .results import Advice, Plan

RowNumber = Callable[[int], int]
"""From a place in the training part to the row that the user can look up. The first is 1."""


def with_advice(assessment: Assessment, first_steps: Mapping[str, Sequence[str]], advice: Advice) -> Assessment:
    """Each blocking check's own steps follow its finding."""

    def advised(check: Check) -> Check:
        if check.verdict == "pass":
            return check
        remedy = " ".join(first_steps[check.name])
        words = f"{check.advice} {remedy or _without_a_change(check)}"
        return check.model_copy(update={"advice": words.strip(), "remedy": remedy})

    return assessment.model_copy(update={"checks": list(map(advised, assessment.checks)), "advice": advice})


def recommended(plans: Sequence[Plan]) -> list[str]:
    return ["Recommended:", *(f"  {step}" for step in plans[0].steps)] if plans else []


def carrying_columns(assessment: Assessment) -> Iterator[str]:
    """Without any cell value."""
    risks = [check for check in assessment.blocking if check.definition.group == "risk"]
    by_columns: dict[str, list[str]] = {}
    for check in (check for check in risks if check.columns):
        by_columns.setdefault(", ".join(check.columns), []).append(check.name)
    yield from (f"The risk in {', '.join(names)} lies in {columns}." for columns, names in by_columns.items())
    if shares := assessment.carriers.columns:
        named = ", ".join(f"{name} ({share:.0%})" for name, share in shares.items())
        yield f"The columns whose counts tell most about who was in the training part: {named}."
    elif assessment.carriers.are_measured and not by_columns:
        yield "No column stands out as carrying the risk."


def carrying_people(assessment: Assessment, training: Dataset, row_number: RowNumber) -> Iterator[str]:
    """For the internal report alone."""
    carriers, unit = assessment.carriers, training.unit.name

    def name(place: int) -> str:
        known = training.rows[unit][place] if unit in training.rows.columns else None
        return f"row {row_number(place):,}" if known is None else f"{unit} {known}"

    if carriers.group:
        yield carriers.group
    if carriers.isolated:
        named = "; ".join(dict.fromkeys(map(name, carriers.isolated)))
        yield f"Isolated records that the file gives away, the most isolated first: {named}."
    if carriers.large_units:
        named = "; ".join(f"{name(place)} has {rows:,}" for place, rows in carriers.large_units.items())
        yield f"Units with far more training rows than most, on which a model leans heavily: {named}."


def _without_a_change(check: Check) -> str:
    """For a check that no setting answers."""
    if check.value is None or not check.definition.remedies:
        return ""
    if check.definition.group == "utility":
        return "Check the columns' types, special codes and skips, and give ordered answers `type: ordinal`."
    if check.is_beyond_any_file:
        return "With so few units as controls, even a file that leaks nothing would seldom be cleared."
    return "No change that is left is likely to answer it."
