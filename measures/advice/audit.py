"""Advice on a file that another program made. Its settings are unknown here, so the advice is for its maker."""

from collections.abc import Iterator

from ...core.dataset import Dataset
from ...schemas.spec.purposes import FIT_FOR
from ..gate.verdict import Assessment, Check
from .columns import carrying
from .remedies import lower_purpose
from .results import Advice, Plan
from .wording import carrying_columns, carrying_people, recommended, with_advice

LONGER, UNEVEN = 1.5, 2  # a file of so many times the real rows, and a training part of so many times the holdout
SMOOTHER = "Have it made again by a model that fits less closely."
BY_NAME = {
    "row_order": "Shuffle its rows. If each was made from a real one, audit it with --row-linked.",
    "real_identifiers": "Remove those columns from the file, or fill them with new numbers.",
    "direct_linkage": "Have the rows drawn from a model, and not each made from a real one.",
    "rule_violations": "Have its maker enforce them, or correct the spec if they are wrong.",
}


def advise_audit(assessment: Assessment, training: Dataset, holdout_rows: int, file_rows: int) -> Assessment:
    def ways(check: Check) -> Iterator[str]:
        remedies, columns = check.definition.remedies, ", ".join(carrying(check, assessment, training))
        if "purpose" in remedies and (purpose := lower_purpose(assessment)):
            yield f"If the file is only for {FIT_FOR[purpose]}, audit it with policy.purpose set to {purpose}."
        if check.value is None:
            return
        if check.name in BY_NAME:
            yield BY_NAME[check.name]
        is_near_chance = check.lacks_evidence and (check.low or 0) <= check.definition.chance
        if is_near_chance or check.is_beyond_any_file or "refit" in remedies:
            if training.rows.height > UNEVEN * holdout_rows:
                yield "Split the real records evenly, and have the file made again from one half."
            yield "An audit has one split. For more evidence from the same records, make the file with `synthgate run`."
        for remedy in remedies:
            if remedy == "shorten" and file_rows > LONGER * (training.rows.height + holdout_rows):
                yield "Cut the file to the length of the real table."
            elif remedy == "smooth":
                yield SMOOTHER
            elif remedy in ("coarsen", "cap") and columns:
                verb = "Coarsen" if remedy == "coarsen" else "Top- and bottom-code"
                yield f"{verb} {columns} in the real records, and have the file made again from those."
            elif remedy == "closer":
                yield "Have it made again by a model that keeps more of the columns' distributions and relations."

    if assessment.passed:
        return assessment
    by_check = {check.name: list(ways(check)) for check in assessment.blocking}
    if any(own[:1] == [SMOOTHER] for own in by_check.values()):  # one new file may then answer the others too
        by_check = {name: sorted(own, key=lambda step: step != SMOOTHER) for name, own in by_check.items()}
        by_check |= {name: [step] for name, step in BY_NAME.items() if name in by_check}
    firsts = list(dict.fromkeys(own[0] for own in by_check.values() if own))
    others = list(dict.fromkeys(step for own in by_check.values() for step in own if step not in firsts))
    plans = [Plan(steps=steps, pastes=[]) for steps in (firsts, others) if steps]
    columns, people = list(carrying_columns(assessment)), carrying_people(assessment, training, lambda place: place + 1)
    advice = Advice(carriers=[*columns, *people], plans=plans, summary=columns + recommended(plans))
    return with_advice(assessment, {name: own[:1] for name, own in by_check.items()}, advice)
