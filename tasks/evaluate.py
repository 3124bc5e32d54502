"""Each candidate faces the attacks and the utility measures, alone and with the earlier releases."""

from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from ..measures.gate.findings import Finding
from ..measures.gate.verdict import Assessment, hold_to
from ..measures.inference.intervals import Estimate
from ..reports.progress import progress_bar
from ..schemas.release.candidate import Candidate
from ..schemas.release.earlier import Treatment
from ..schemas.validation.expectations import Profile, profile
from ..storage.vault.artifacts import Artifact, write_record
from ..storage.vault.candidates import Origin, read_candidate
from ..storage.vault.digests import masking_digest
from ..storage.vault.people import earlier_release, read_marks
from .history import History, linked
from .stage import Run, stage

if TYPE_CHECKING:
    from ..measures.gate.judge import Gate
    from ..measures.gate.union import Union


@stage
def evaluate(
    run: Run, parts: Artifact, completed: Artifact, baseline: Artifact, candidate: Artifact, history: History
) -> Artifact:
    policy = run.spec.policy

    def build(folder: Path) -> None:
        file = read_candidate(candidate.folder, compact=True)
        origin, expected = candidate.record(Origin), baseline.record(Profile)
        if file.kind == "imputed":
            from ..measures.gate.real_records import judge_real_records

            assessment, union = (
                judge_real_records(file.stacked, origin.columns, policy),
                _union(run, parts, origin, history),
            )
            unmasked = pl.concat([completed.compact_table("training"), completed.compact_table("holdout")])
            assessment.checks += union.remasked(masking_digest(run.spec), unmasked)
            expected.filled.clear()  # suppression empties cells on purpose
        else:
            assessment, union = _attack(run, parts, completed, file, history.tries), _union(run, parts, origin, history)
            if union.earlier:
                real = (
                    parts.compact_table("training"),
                    parts.compact_table("holdout"),
                    parts.table("holdout-marks")["mark"],
                )
                assessment.checks += union.stacked(file, *real, history.tries, _attack_seed(run))
        assessment.checks += union.joined(file)
        assessment.judged_with, assessment.loosened = union.judged_with(file), run.spec.loosened
        unmet = profile(file.stacked, origin.columns, expected).unmet
        finding = Finding("expectations", Estimate.exactly(len(unmet)), note="; ".join(unmet[:3]))
        assessment.checks.append(hold_to(policy, finding))
        write_record(folder, assessment)

    inputs = [parts, completed, baseline, candidate, history.tries, history.releases]
    return run.stored("evaluate", [*inputs, run.spec.analysis, policy.limits, policy.confidence], build)


def _attack_seed(run: Run) -> bytes:
    """The vault's alone, so that no spec can shop for luckier attacks."""
    return run.home.secret("attacks")


def _gate(run: Run, parts: Artifact, completed: Artifact) -> "Gate":
    from ..measures.gate.judge import Gate  # a rerun that reuses this stage should not wait for its libraries

    spec, real = run.spec, {name: parts.compact_table(name) for name in ("training", "holdout")}
    imputed = [name for name, column in spec.columns.items() if column.nonresponse]
    filled = [table.with_columns(completed.compact_table(name, imputed)) for name, table in real.items()]
    return Gate(real["training"], real["holdout"], spec.columns, spec.policy, spec.analysis, filled, _attack_seed(run))


def _attack(run: Run, parts: Artifact, completed: Artifact, file: Candidate, tries: int) -> Assessment:
    gate = _gate(run, parts, completed)
    with progress_bar("Attacking and measuring") as progress:
        assessment = gate.judge(file, tries, progress=progress)
    assessment.checks.append(hold_to(run.spec.policy, Finding("tries", Estimate.exactly(tries))))
    return assessment


def _union(run: Run, parts: Artifact, origin: Origin, history: History) -> "Union":
    from ..measures.gate.union import Union

    # The very same rows, released twice, give nothing more away.
    distinct = {one.candidate: one for one in history.releases if one.candidate != origin.digest}
    earlier = [
        earlier_release(run.home, one, linked(run, history.version, one.run), read_marks(parts.folder))
        for one in distinct.values()
    ]
    return Union(earlier, run.spec.columns, Treatment.of(run.spec), run.spec.policy)
