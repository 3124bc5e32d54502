"""The candidate that the run stands or falls by is picked, and the verdict is explained."""

from dataclasses import dataclass

from ..measures.drift.comparison import EditionChanges
from ..measures.gate.outcome import choose
from ..measures.gate.search import Trial
from ..measures.gate.verdict import Assessment
from ..models.imputation.table_imputer import unfilled
from ..schemas.imputer_trial import ImputerTrial
from ..schemas.validation.expectations import ExpectationResults
from ..storage.vault.artifacts import Artifact, write_record
from ..storage.vault.candidates import Origin, read_candidate
from ..storage.vault.home import REPORT
from .display import show_risk_map
from .stage import Run, stage
from .validate import Edition


@dataclass(frozen=True)
class Decision:
    chosen: int
    candidate: Artifact
    evaluation: Artifact
    passed: bool


@stage
def gate(
    run: Run,
    edition: Edition,
    comparison: EditionChanges,
    completed: Artifact,
    profiled: Artifact,
    trial: Artifact,
    path: list[Trial],
    candidates: list[Artifact],
    evaluations: list[Artifact],
) -> Decision:
    from ..reports.internal import Dossier, internal_report

    assessments = [evaluation.record(Assessment) for evaluation in evaluations]
    origins, chosen = [candidate.record(Origin) for candidate in candidates], choose(assessments)
    changes = [f"Since the last accepted edition: {'; '.join(comparison.changes)}."] if comparison.changes else []
    training = completed.compact_table("training")
    dossier = Dossier(
        title=run.spec.title or run.spec.name,
        run=run.name,
        assessments=[(origin.method, assessment) for origin, assessment in zip(origins, assessments, strict=True)],
        chosen=chosen,
        path=path,
        training=run.dataset(training),
        holdout_rows=completed.compact_table("holdout").height,
        candidate=read_candidate(candidates[chosen].folder, compact=True),
        confidence=run.spec.policy.confidence,
        unit=edition.about_unit,
        protections=changes + edition.notes + unfilled(training, run.spec.columns) + origins[chosen].notes,
        trial=trial.record(ImputerTrial),
        profile=profiled.record(ExpectationResults),
    )
    write_record(run.folder, assessments[chosen])
    (run.folder / REPORT).write_text(internal_report(dossier), encoding="utf-8")
    if dossier.candidate.kind.is_synthesized:
        show_risk_map(dossier.assessments, path)
    return Decision(chosen, candidates[chosen], evaluations[chosen], assessments[chosen].passed)
