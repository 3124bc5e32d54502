"""The stages of an audit: the gate on a file that any program made."""

from pathlib import Path

import polars as pl

from ..measures.audit import Case, without_chance_rules
from ..measures.gate.verdict import Assessment
from ..measures.split.pseudonyms import content_digest
from ..reports.internal import Dossier, internal_report
from ..reports.progress import progress_bar
from ..schemas.drafting import with_unlisted
from ..schemas.recoding.columns import mask_cells
from ..schemas.recoding.table import recode
from ..schemas.spec.columns import Column
from ..schemas.spec.document import Spec
from ..schemas.spec.source import Source
from ..storage.tables import open_table, read_like
from ..storage.vault.artifacts import write_record
from ..storage.vault.hashes import code_version, file_digest
from ..storage.vault.home import REPORT, Home
from ..storage.vault.ledger import Entry, append, read_ledger
from .prepare import checked_spec
from .stage import stage


@stage
def read_files(file: Path, training: Path, holdout: Path, spec: Path | None, row_linked: bool) -> tuple[Spec, Case]:
    if spec:
        described = checked_spec(spec, None)
        described, seen, unseen = _real_parts(described, training, holdout)
    else:
        seen, columns = open_table(training)
        unseen = read_like(holdout, _any_decimals(columns))
        described = Spec(name="audit", source=Source(path=training), columns=without_chance_rules(columns, unseen))
    table = read_like(file, _any_decimals(described.columns), strict=True)
    return described, Case.of(table, seen, unseen, described.columns, row_linked)


@stage
def judge(spec: Spec, case: Case) -> tuple[Assessment, pl.DataFrame]:
    """The assessment, and the training part with the same blanks as the file."""
    with progress_bar("Attacking and measuring") as progress:
        return case.judge(spec.policy, spec.analysis, spec.imputation, progress)


@stage
def report(home: Home, run: str, file: Path, spec: Spec, case: Case, judged: tuple[Assessment, pl.DataFrame]) -> None:
    """An audit releases nothing, so its tries are shown but not capped."""
    (assessment, completed), data, candidate = judged, content_digest(case.training.rows), file_digest(file)
    entry = Entry(event="audited", run=run, name=spec.name, data=data, candidate=candidate, code=code_version())
    append(home, entry.model_copy(update={"blocked_by": [check.name for check in assessment.blocking]}))
    tries = {entry.candidate for entry in read_ledger(home) if (entry.event, entry.data) == ("audited", data)}
    assessment.notes.append(f"Distinct files audited against this training part: {len(tries)}.")
    dossier = Dossier(
        title=f"Audit of {file.name}",
        run=run,
        assessments=[(file.name, assessment)],
        chosen=0,
        training=case.training.changed(completed),
        holdout_rows=case.holdout.height,
        candidate=case.candidate,
        confidence=spec.policy.confidence,
        unit=case.training.describe_unit(),
    )
    folder = home.run_folder(run)
    folder.mkdir(parents=True)
    write_record(folder, assessment)
    (folder / REPORT).write_text(internal_report(dossier), encoding="utf-8")


def _real_parts(spec: Spec, training: Path, holdout: Path) -> tuple[Spec, pl.DataFrame, pl.DataFrame]:
    """Both with the spec's mask applied, and the spec that describes them so."""
    columns = spec.columns
    seen = read_like(training, columns, keep=spec.keep)
    columns = columns | with_unlisted(seen, columns)
    unseen = read_like(holdout, columns, keep=spec.keep)
    if mask := spec.synthesis.mask:
        recoded = recode(seen, columns, mask)
        unseen = unseen.with_columns(mask_cells(unseen[name], columns[name], mask[name]) for name in mask)
        seen, columns = recoded.table, recoded.columns
    return spec.describing(columns), seen, unseen


def _any_decimals(columns: dict[str, Column]) -> dict[str, Column]:
    """Other programs put fractions in whole numbers. That is for the gate to judge, not for the reader to refuse."""
    return {
        name: column.model_copy(update={"type": "number"})
        if column.type == "integer" and not column.identifies
        else column
        for name, column in columns.items()
    }
