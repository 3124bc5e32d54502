"""The documents that go out with a release."""

import json

from ..core.columns import Columns
from ..measures.gate.verdict import Assessment
from ..schemas.release.candidate import Candidate
from ..schemas.release.description import as_released
from ..schemas.spec.document import Spec
from .codebook import codebook
from .pages import render
from .public import Notice, public_report


def notice_of(spec: Spec, file: Candidate, digest: str, method: str, training_rows: int) -> Notice:
    return Notice(
        title=spec.title or spec.name,
        credit=spec.credit,
        release=f"{spec.name}-{digest[:12]}",  # not the run, so that a resumed run gives the same bytes
        kind=file.kind.name,
        label=file.kind.label,
        method=method.split()[0],
        rows=file.tables[0].height,
        copies=len(file.tables),
        imputed=any(column.nonresponse for column in spec.columns.values()),
        training_rows=training_rows,
        loosened=spec.loosened,
    )


def documents(notice: Notice, file: Candidate, columns: Columns, assessment: Assessment) -> dict[str, str]:
    """The text of each, by its file's name."""
    columns = as_released(table := file.stacked, columns)
    described = codebook(table, columns)
    return {
        "codebook.json": json.dumps({"label": notice.label, "columns": described}, indent=1, ensure_ascii=False),
        "codebook.html": render("codebook.html", notice=notice, columns=described),
        "report.html": public_report(notice, file.kind, assessment, table, columns),
    }
