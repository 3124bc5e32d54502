"""The stages of an audit: the gate on a file that any program made."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ..measures.gate import Gate
from ..measures.holdout import content_digest
from ..measures.verdict import Assessment
from ..models.imputation import complete
from ..reports.internal import Dossier, internal_report
from ..reports.progress import progress_bar
from ..schemas.candidate import Candidate
from ..schemas.columns import Column, with_role
from ..schemas.edits import find_edits
from ..schemas.errors import InputError
from ..schemas.runtime import stream
from ..schemas.source import Source
from ..schemas.spec import Spec
from ..storage.artifacts import write_record
from ..storage.hashes import code_version, file_digest
from ..storage.home import REPORT, Home
from ..storage.ledger import Entry, append, read_ledger
from ..storage.tables import open_table, read_like
from .prepare import checked_spec
from .stage import stage


@dataclass(frozen=True)
class Audit:
    spec: Spec
    training: pl.DataFrame
    holdout: pl.DataFrame
    candidate: Candidate


@stage
def read_files(file: Path, training: Path, holdout: Path, spec: Path | None, row_linked: bool) -> Audit:
    if spec:
        described = checked_spec(spec, None)
        seen, unseen = (read_like(path, described.columns) for path in (training, holdout))
    else:
        seen, columns = open_table(training)
        unseen = read_like(holdout, _any_decimals(columns))
        # A drafted rule that the holdout breaks was found by chance.
        for edit in find_edits(columns, unseen.schema):
            if unseen.select(edit.broken.any()).item():
                columns[edit.column] = columns[edit.column].model_copy(update={"skip_if": None, "rules": []})
        described = Spec(name="audit", source=Source(path=training), columns=columns)
    if lacking := [name for name in seen.columns if name not in unseen.columns]:
        raise InputError(f"{holdout.name}: it lacks {', '.join(lacking)}. Both real parts need the same columns.")
    table = read_like(file, _any_decimals(described.columns), strict=True)
    if dropped := [name for name in table.columns if described.columns[name].drop]:
        raise InputError(f"{file.name}: it holds {', '.join(dropped)}, which the spec drops. Remove them.")
    # Weights that were scaled to another file size would pass for a fault, and would hide copied rows.
    scaled = [
        name
        for name in with_role(described.columns, "weight")
        if name in table.columns and _is_rescaled(table[name], seen[name])
    ]
    left_out = {name: described.columns[name].model_copy(update={"drop": True}) for name in scaled}
    described = described.model_copy(update={"columns": described.columns | left_out})
    if row_linked and table.height != seen.height:
        raise InputError(f"{file.name}: a row-linked file needs one row for each training row, in the same order.")
    candidate = Candidate([table], "row_linked", np.arange(table.height)) if row_linked else Candidate([table])
    return Audit(described, seen, unseen, candidate)


@stage
def judge(audit: Audit) -> tuple[Assessment, pl.DataFrame]:
    """The assessment, and the training part with the same blanks as the file."""
    spec, table = audit.spec, audit.candidate.stacked
    # Utility compares like with like: a column is imputed in the real parts only if the file's maker imputed it.
    columns = {
        name: column.model_copy(update={"nonresponse": _has_fewer_blanks(table[name], audit.training[name])})
        for name, column in spec.columns.items()
        if column.nonresponse and name in table.columns
    }
    completed = complete(
        audit.training, [audit.holdout], spec.columns | columns, spec.imputation.methods[0], stream("audit")
    )
    gate = Gate(audit.training, audit.holdout, spec.columns, spec.policy, spec.analysis, completed)
    with progress_bar("Attacking and measuring") as progress:
        return gate.judge(audit.candidate, progress=progress), completed[0]


@stage
def report(home: Home, run: str, file: Path, audit: Audit, assessment: Assessment, completed: pl.DataFrame) -> None:
    """An audit releases nothing, so its tries are shown but not capped."""
    data, candidate = content_digest(audit.training), file_digest(file)
    blocked_by = [check.name for check in assessment.blocking]
    append(
        home,
        Entry(
            event="audited",
            run=run,
            name=audit.spec.name,
            data=data,
            candidate=candidate,
            code=code_version(),
            blocked_by=blocked_by,
        ),
    )
    tries = {entry.candidate for entry in read_ledger(home) if (entry.event, entry.data) == ("audited", data)}
    assessment.notes.append(f"Distinct files audited against this training part: {len(tries)}.")
    dossier = Dossier(
        title=f"Audit of {file.name}",
        run=run,
        assessments=[(file.name, assessment)],
        chosen=0,
        training=completed,
        holdout_rows=audit.holdout.height,
        candidate=audit.candidate.stacked,
        columns=audit.spec.columns,
        confidence=audit.spec.policy.confidence,
    )
    folder = home.run_folder(run)
    folder.mkdir(parents=True)
    write_record(folder, assessment)
    (folder / REPORT).write_text(internal_report(dossier), encoding="utf-8")


def _any_decimals(columns: dict[str, Column]) -> dict[str, Column]:
    """Other programs put fractions in whole numbers. That is for the gate to judge, not for the reader to refuse."""
    return {
        name: column.model_copy(update={"type": "number"})
        if column.type == "integer" and not column.identifies
        else column
        for name, column in columns.items()
    }


def _has_fewer_blanks(made: pl.Series, real: pl.Series) -> bool:
    """Fewer by more than chance."""
    made_share, real_share = made.null_count() / len(made), real.null_count() / len(real)
    return made_share < real_share - 3 * np.sqrt(real_share * (1 - real_share) * (1 / len(made) + 1 / len(real)))


def _is_rescaled(made: pl.Series, real: pl.Series) -> bool:
    ours, theirs = (series.drop_nulls().cast(pl.Float64).to_numpy() for series in (real, made))
    error = np.sqrt(ours.var() / len(ours) + theirs.var() / len(theirs)) if len(ours) and len(theirs) else np.inf
    return bool(abs(ours.mean() - theirs.mean()) > 4 * error)
