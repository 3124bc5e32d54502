"""All that a candidate of the release flow faces: the gate, the union checks and the input's expectations."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from ...core.columns import Columns
from ...core.dataset import Dataset
from ...core.parallel import Progress
from ...schemas.release.candidate import Candidate
from ...schemas.release.earlier import EarlierRelease, Treatment
from ...schemas.spec.checks import required_checks
from ...schemas.spec.document import Spec
from ...schemas.validation.expectations import ExpectationResults, check_expectations
from ..inference.intervals import Estimate
from ..split.folds import Fold, is_held_out
from .findings import Finding, missing_findings
from .judge import Gate
from .room import carried_over, room_left
from .stacks import line_of
from .union import Union
from .verdict import Assessment, hold_to


class Split(NamedTuple):
    training: Dataset
    holdout: Dataset
    """Both as ingested."""
    completed: list[pl.DataFrame]
    """The two with their nonresponse imputed."""
    pseudonyms: pl.Series
    """Each row's, in the one and then in the other."""

    def without_controls(self, units: pl.Series) -> "Split":
        """Those of the holdout who have these pseudonyms are left out."""
        members, controls = self.pseudonyms[: self.training.rows.height], self.pseudonyms[self.training.rows.height :]
        stays = ~controls.is_in(units.implode())
        completed = [self.completed[0], self.completed[1].filter(stays)]
        holdout = self.holdout.changed(self.holdout.rows.filter(stays))
        return Split(self.training, holdout, completed, pl.concat([members, controls.filter(stays)]))


@dataclass(frozen=True)
class Evidence:
    load_split: Callable[[], Split]
    """Called whenever the real rows are needed, as a long table cannot be held beside its encoding."""
    baseline: ExpectationResults
    earlier: Iterable[EarlierRelease]
    tries: int
    masking: str
    seed: object
    updates: str = ""
    """The run from whose release the candidate carried rows over."""


def assess(candidate: Candidate, columns: Columns, spec: Spec, evidence: Evidence, progress: Progress) -> Assessment:
    """`columns` describes the candidate."""
    policy, required = spec.policy, required_checks(candidate.kind, spec.columns)
    # Real records are masked: their keys are recoded, and suppression empties cells on purpose.
    is_masked = not candidate.kind.is_synthesized
    earlier = list(evidence.earlier) if evidence.updates else []  # otherwise they are read once the gate has gone
    updated = [one for one in earlier if one.run in line_of(evidence.updates, earlier)]
    gate = _gate(spec, evidence, columns if is_masked else None, len(candidate.refits), updated)
    assessment = gate.judge(candidate, evidence.tries, progress)
    del gate  # its encoded records must make room for the union's
    checks = assessment.checks
    if "tries" in required:
        checks.append(hold_to(policy, Finding("tries", Estimate.exactly(evidence.tries))))

    union = Union(earlier or list(evidence.earlier), spec.columns, Treatment.of(spec), policy, evidence.updates)
    if union.earlier and is_masked:
        checks += union.remasked(evidence.masking, pl.concat(evidence.load_split().completed))
    elif union.earlier:
        training, holdout, _, pseudonyms = evidence.load_split()
        checks += union.stacked(candidate, training, holdout, pseudonyms, evidence.tries, evidence.seed)
        assessment.notes += union.left_out()
    checks += union.joined(candidate)
    assessment.details |= {one.name: one.detail for one in checks if one.detail}
    assessment.judged_with, assessment.loosened = union.judged_with(candidate, evidence.masking), spec.loosened

    expected = evidence.baseline.model_copy(update={"filled": {}} if is_masked else {})
    unmet = check_expectations(candidate.stacked, columns, expected).unmet
    checks.append(hold_to(policy, Finding("expectations", Estimate.exactly(len(unmet)), note="; ".join(unmet[:3]))))
    given = [one.name for one in checks + assessment.optional_checks]
    checks += [hold_to(policy, finding) for finding in missing_findings(required, given)]
    assessment.notes += [*carried_over(candidate.carried, evidence.updates), *room_left(assessment)]
    return assessment


def _gate(spec: Spec, evidence: Evidence, columns: Columns | None, refits: int, updated: list[EarlierRelease]) -> Gate:
    split = evidence.load_split()
    # The holdout's edge moves a little with each edition, and whoever is behind a carried row is no control.
    if updated:
        split = split.without_controls(pl.concat([one.fits[0].members for one in updated]))
    training, holdout, completed, pseudonyms = split
    folds = [Fold.of(is_held_out(pseudonyms.to_numpy(), fold=fold)) for fold in range(1, 1 + refits)]
    return Gate(training.changed(columns=columns), holdout, spec.policy, spec.analysis, completed, evidence.seed, folds)
