"""Advice on a blocked release: whole plans for its spec, the recommended one first."""

from collections.abc import Iterator, Mapping, Sequence

from ...schemas.spec.editing import Content, as_yaml, edited
from ..gate.verdict import Assessment, Check
from .columns import carrying, needed_by
from .remedies import options
from .results import Advice, Paste, Plan
from .situation import Change, Situation
from .wording import RowNumber, carrying_columns, carrying_people, recommended, with_advice

MOST_PLANS = 3
HOLD_VALUES = {"mask", "stratum_rows", "totals", "release", "regressions", "reason"}
"""The keys of a section that may quote levels or amounts."""
NO_TRIES = "The tries on this data are used up, so no other candidate can be cleared on it."

Options = Mapping[str, list[list[Change]]]


def advise(situation: Situation, row_number: RowNumber) -> tuple[Assessment, Content | None]:
    """The assessment with its advice, and the spec with the recommended changes, if there are any."""
    assessment = situation.assessment
    ways = {check.name: list(_open_to(situation, check)) for check in assessment.blocking}
    changes = _plans(ways)
    specs = [edited(situation.written, [edit for change in plan for edit in change.edits]) for plan in changes]
    pastes = [list(_pastes(situation.written, spec)) for spec in specs]
    plans = [
        Plan(steps=[change.words for change in plan], pastes=[paste for paste, _ in own])
        for plan, own in zip(changes, pastes, strict=True)
    ]
    columns = [*carrying_columns(assessment), *_pinned(situation)]
    summary = [*columns, *_warnings(assessment, ways)]
    advice = Advice(
        carriers=[*summary, *carrying_people(assessment, situation.training, row_number)],
        plans=plans,
        summary=[*summary, *recommended(plans), *_public(pastes[0] if pastes else [])],
    )
    by_check = {name: [change.words for way in own[:1] for change in way] for name, own in ways.items()}
    return with_advice(assessment, by_check, advice), specs[0] if specs else None


def _warnings(assessment: Assessment, ways: Options) -> Iterator[str]:
    if _tries_left(assessment) <= 0:
        yield NO_TRIES
    elif any(ways.values()) and (unanswered := [name for name, own in ways.items() if not own]):
        yield f"The recommended change does not answer {', '.join(unanswered)}, so it may not be enough."


def _tries_left(assessment: Assessment) -> float:
    tries = assessment.find("tries")
    return 1 if tries is None or tries.value is None else tries.limit - tries.value


def _open_to(situation: Situation, check: Check) -> Iterator[list[Change]]:
    left = _tries_left(situation.assessment)
    return (way for way in options(situation, check) if left >= any(change.is_new_try for change in way))


def _plans(ways: Options) -> list[list[Change]]:
    """The nth plan takes each check's nth way, or its last. Of two changes to one thing, the stronger stays."""
    plans: list[list[Change]] = []
    for rank in range(MOST_PLANS):
        changes = [change for own in ways.values() if own for change in own[min(rank, len(own) - 1)]]
        plan = list({change.subject: change for change in sorted(changes, key=lambda one: one.strength)}.values())
        if plan and plan not in plans:
            plans.append(plan)
    return plans


def _pinned(situation: Situation) -> Iterator[str]:
    """Columns that would have been changed, if the spec did not need them."""
    checks = [check for check in situation.assessment.blocking if {"coarsen", "cap"} & {*check.definition.remedies}]
    for name in dict.fromkeys(
        one for check in checks for one in carrying(check, situation.assessment, situation.training)
    ):
        if keys := needed_by(situation.spec, name):
            yield f"To mask or drop {name}, first take it out of {' and '.join(keys)}."


def _pastes(before: Content, after: Content) -> Iterator[tuple[Paste, bool]]:
    """Each with whether it may leave the vault. A key cannot be given twice, so each replaces a whole section."""
    for key in (key for key in before | after if before.get(key) != after.get(key)):
        if key not in after:
            yield Paste(where=f"Delete the {key} section.", lines=""), True
        elif key == "columns":
            entries = {name: entry for name, entry in after[key].items() if entry != before[key].get(name)}
            where = f"Under columns, in place of the {'entries' if len(entries) > 1 else 'entry'} of the same name:"
            yield Paste(where=where, lines=as_yaml({key: entries}).partition("\n")[2]), False
        else:
            where = f"In place of the {key} section:" if key in before else "At the end of the spec:"
            yield Paste(where=where, lines=as_yaml({key: after[key]})), not HOLD_VALUES & {*after[key]}


def _public(pastes: Sequence[tuple[Paste, bool]]) -> Iterator[str]:
    if all(is_public for _, is_public in pastes):
        for paste, _ in pastes:
            yield from [paste.where, *paste.lines.splitlines()]
    else:
        yield "The lines to paste may hold levels or amounts, so they are in the internal report."
