"""From the attacks on each fit to one finding.

The fits are pooled, since the risk is the method's. But only one file is released, and clean refits must not hide a
leak in it: where it is beyond the limit, and clearly worse than they are, its own figure counts.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...core.encoding import Indices
from ...schemas.spec.checks import CHECKS
from ..inference.intervals import CLEAR_Z, Estimate, bonferroni, mean_of, worst
from ..risk.outcomes import Outcomes, Statistic, auc, true_positive_rate
from .findings import Finding

if TYPE_CHECKING:
    from .file_under_test import FileUnderTest

COPIES_Z = 1.645
"""Chance seldom takes the released file's copies beyond the limit, so less evidence sets it apart from its refits."""


def pool(attacks: Iterable[Mapping[str, Outcomes]]) -> dict[str, Outcomes]:
    """From each fit's outcomes, by attack."""
    by_name: dict[str, list[Outcomes]] = {}
    for name, outcomes in (item for fit in attacks for item in fit.items()):
        by_name.setdefault(name, []).append(outcomes)
    return {name: Outcomes.pooled(parts) for name, parts in by_name.items()}


def pooled_finding(
    file: "FileUnderTest",
    name: str,
    outcomes: Outcomes,
    statistic: Statistic,
    note: str = "",
    among: int = 1,
    are_copies: bool = False,
) -> Finding:
    """`among` counts the attacks of which the worst will be taken."""
    are_scores = statistic in (auc, true_positive_rate)
    if file.refits and name in CHECKS:
        # Each file has its own rate of chance successes. Only that of copies is low enough for all controls to show.
        own = outcomes.only((outcomes.fits == 0) | (~outcomes.is_member & are_copies))
        refits = max(statistic(outcomes.only(outcomes.fits > 0), file.z).value, CHECKS[name].chance)
        if _is_worse(
            statistic(own, COPIES_Z if are_copies else bonferroni(CLEAR_Z, among)), refits, file.limits.of(name)
        ):
            outcomes, note = own, _alone(note)
    estimate = statistic(outcomes, file.z)
    training, holdout = (estimate.value, CHECKS[name].chance) if are_scores else (one.mean for one in outcomes.sides)
    return Finding(name, estimate, training, holdout, note)


def worst_of(findings: Sequence[Finding], z: float) -> Finding:
    highest = max(findings, key=lambda one: one.estimate.value)
    return highest._replace(estimate=worst([one.estimate for one in findings], z))


def or_leaking_column(
    file: "FileUnderTest", found: Finding, guesses: Outcomes, columns: Indices, statistic: Statistic
) -> Finding:
    """One column has too few guesses to be cleared alone, but safe columns must not hide one that clearly leaks."""
    name, clear_z = found.name, bonferroni(CLEAR_Z, len(file.records.sensitive))
    for j in np.unique(columns):
        own = guesses.only(columns == j)
        if (alone := statistic(own, clear_z)).low > max(file.limits.of(name), found.estimate.low):
            training, holdout = (side.mean for side in own.sides)
            found = Finding(name, alone, training, holdout, f"worst column: {file.records.fields[j].name}")
    return found


def averaged(file: "FileUnderTest", measure: Callable[["FileUnderTest"], Sequence[Finding]]) -> list[Finding]:
    """For measures that give a figure for the whole file, and none for each person."""
    findings = []
    for own, *refits in zip(*map(measure, file.fits), strict=True):
        (value, _, high), others = own.estimate, [one.estimate for one in refits]
        clear = Estimate.around(value, (high - value) / file.z, CLEAR_Z)
        if refits and _is_worse(clear, float(np.mean([one.value for one in others])), file.limits.of(own.name)):
            findings.append(own._replace(note=_alone(own.note)))
        else:
            findings.append(own._replace(estimate=mean_of([own.estimate, *others])))
    return findings


def _is_worse(own: Estimate, refits: float, limit: float) -> bool:
    return own.value > limit and own.low > refits


def _alone(note: str) -> str:
    return "; ".join(filter(None, [note, "in the released file alone"]))
