"""Each candidate faces the attacks and the utility measures, alone and with the earlier releases."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from ..measures.findings import Finding
from ..measures.intervals import Estimate
from ..measures.verdict import Assessment, Check, hold_to
from ..reports.progress import progress_bar
from ..schemas.candidate import Candidate
from ..schemas.columns import modelled
from ..schemas.expectations import Profile, profile
from ..storage.artifacts import Artifact, read_compactly, write_record
from ..storage.candidates import Origin, read_candidate
from ..storage.ledger import Entry, tried
from ..storage.releases import JUDGED_ROWS, members, releases_on
from .stage import Run, stage

if TYPE_CHECKING:
    from ..measures.gate import Gate


@dataclass(frozen=True)
class History:
    tries: int
    """Distinct candidates on this data, those of this run included."""
    releases: list[Entry]
    """Those that drew on the same people."""


@stage
def consult_ledger(run: Run, data: str, parts: Artifact, candidates: list[Artifact]) -> History:
    tries = tried(run.home, run.spec.name, data) | {candidate.record(Origin).digest for candidate in candidates}
    return History(len(tries), releases_on(run.home, parts.table("training-marks").to_series()))


@stage
def evaluate(
    run: Run, parts: Artifact, completed: Artifact, baseline: Artifact, candidate: Artifact, history: History
) -> Artifact:
    policy = run.spec.policy

    def build(folder: Path) -> None:
        file = read_candidate(candidate.folder, compact=True)
        origin, expected = candidate.record(Origin), baseline.record(Profile)
        if file.kind == "imputed":
            from ..measures.real_records import judge_real_records

            remasked = any(entry.masking not in ("", run.masking_digest) for entry in history.releases)
            unmasked = pl.concat([completed.table("training"), completed.table("holdout")]) if remasked else None
            assessment = judge_real_records(file.stacked, origin.columns, policy, unmasked)
            expected.filled.clear()  # suppression empties cells on purpose
        else:
            assessment = _attack(run, parts, completed, file, history.tries)
            assessment.checks += _union_checks(run, parts, file.stacked_as_drawn, origin, history)
        unmet = profile(file.stacked, origin.columns, expected).unmet
        finding = Finding("expectations", Estimate.exactly(len(unmet)), note="; ".join(unmet[:3]))
        assessment.checks.append(hold_to(policy, finding))
        write_record(folder, assessment)

    inputs = [parts, completed, baseline, candidate, history, run.spec.analysis, policy.limits, policy.confidence]
    return run.stored("evaluate", inputs, build)


def _gate(run: Run, parts: Artifact, completed: Artifact) -> "Gate":
    from ..measures.gate import Gate  # a rerun that reuses this stage should not wait for its libraries

    spec, real = run.spec, {name: parts.compact_table(name) for name in ("training", "holdout")}
    imputed = [name for name, column in spec.columns.items() if column.nonresponse]
    filled = [table.with_columns(completed.compact_table(name, imputed)) for name, table in real.items()]
    # The attacks' seed is the vault's alone, so that no spec can shop for luckier attacks.
    seed = run.home.secret("attacks")
    return Gate(real["training"], real["holdout"], spec.columns, spec.policy, spec.analysis, filled, seed)


def _attack(run: Run, parts: Artifact, completed: Artifact, file: Candidate, tries: int) -> Assessment:
    gate = _gate(run, parts, completed)
    with progress_bar("Attacking and measuring") as progress:
        assessment = gate.judge(file, tries, progress=progress)
    assessment.checks.append(hold_to(run.spec.policy, Finding("tries", Estimate.exactly(tries))))
    return assessment


def _union_checks(run: Run, parts: Artifact, table: pl.DataFrame, origin: Origin, history: History) -> Iterator[Check]:
    """One union for each set of columns that an earlier synthetic release shares with this file.

    A union with a partial synthesis holds real cells on purpose, so it faces the attacks on the keys alone.
    """
    from ..measures.gate import Gate

    earlier = {one.candidate: one for one in history.releases if not one.masking and one.candidate != origin.digest}
    if not earlier:
        return
    # Whoever was in an earlier training part is no longer a control.
    seen = pl.concat([members(run.home, entry.run) for entry in earlier.values()])
    holdout = parts.compact_table("holdout").filter(~parts.table("holdout-marks").to_series().is_in(seen.implode()))
    files = []
    for entry in earlier.values():
        file = read_compactly(run.home.run_folder(entry.run) / JUDGED_ROWS)
        shared = [
            name for name in modelled(run.spec.columns) if name in file.columns and _compare(file[name], table[name])
        ]
        files.append((file, tuple(shared), entry.is_partial or origin.is_partial))
    for shared, keys_alone in sorted({(shared, keys_alone) for _, shared, keys_alone in files if shared}):
        columns = {
            name: column if name in shared else column.model_copy(update={"drop": True})
            for name, column in run.spec.columns.items()
        }
        stack = [file for file, theirs, partial in files if set(shared) <= set(theirs) and partial <= keys_alone]
        gate = Gate(parts.compact_table("training"), holdout, columns, run.spec.policy, seed=run.home.secret("attacks"))
        yield from gate.judge_union([table, *stack], history.tries, keys_alone)


def _compare(earlier: pl.Series, now: pl.Series) -> bool:
    """Text cannot be set beside an amount or a date."""
    if now.dtype.is_temporal():
        return earlier.dtype.base_type() == now.dtype.base_type()
    return (
        not now.dtype.is_numeric()
        or earlier.cast(pl.String).cast(pl.Float64, strict=False).null_count() == earlier.null_count()
    )
