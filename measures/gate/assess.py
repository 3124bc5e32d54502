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
from ...schemas.spec.document import Spec
from ...schemas.validation.expectations import Profile, profile
from ..inference.intervals import Estimate
from .findings import Finding
from .judge import Gate
from .real_records import judge_real_records
from .union import Union
from .verdict import Assessment, hold_to


class Split(NamedTuple):
    training: Dataset
    holdout: Dataset
    """Both as ingested."""
    completed: list[pl.DataFrame]
    """The two with their nonresponse imputed."""
    holdout_marks: pl.Series


@dataclass(frozen=True)
class Evidence:
    load_split: Callable[[], Split]
    """Called whenever the real rows are needed, as a long table cannot be held beside its encoding."""
    baseline: Profile
    earlier: Iterable[EarlierRelease]
    tries: int
    masking: str
    seed: object


def assess(candidate: Candidate, columns: Columns, spec: Spec, evidence: Evidence, progress: Progress) -> Assessment:
    """`columns` describes the candidate."""
    policy, expected = spec.policy, evidence.baseline
    if "real records" in candidate.kind.checks:
        assessment = judge_real_records(candidate.stacked, columns, policy)
        union = Union(list(evidence.earlier), spec.columns, Treatment.of(spec), policy)
        assessment.checks += union.remasked(evidence.masking, pl.concat(evidence.load_split().completed))
        expected.filled.clear()  # suppression empties cells on purpose
    else:
        assessment = _gate(spec, evidence).judge(candidate, evidence.tries, progress)
        assessment.checks.append(hold_to(policy, Finding("tries", Estimate.exactly(evidence.tries))))
        union = Union(list(evidence.earlier), spec.columns, Treatment.of(spec), policy)
        if union.earlier:
            training, holdout, _, marks = evidence.load_split()
            assessment.checks += union.stacked(candidate, training, holdout, marks, evidence.tries, evidence.seed)
    assessment.checks += union.joined(candidate)
    assessment.judged_with, assessment.loosened = union.judged_with(candidate), spec.loosened
    unmet = profile(candidate.stacked, columns, expected).unmet
    finding = Finding("expectations", Estimate.exactly(len(unmet)), note="; ".join(unmet[:3]))
    assessment.checks.append(hold_to(policy, finding))
    return assessment


def _gate(spec: Spec, evidence: Evidence) -> Gate:
    split = evidence.load_split()
    return Gate(split.training, split.holdout, spec.policy, spec.analysis, split.completed, evidence.seed)
