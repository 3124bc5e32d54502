"""The documents that go out with a release."""

import json
from typing import Any

import polars as pl

from ..core.columns import Columns, with_role
from ..core.encoding import as_code
from ..core.scales import scale_of
from ..measures.gate.verdict import Assessment
from ..schemas.release.candidate import Candidate
from ..schemas.release.description import as_released
from ..schemas.spec.columns import Role
from ..schemas.spec.document import Spec
from .codebook import codebook
from .pages import render
from .public import Notice, SurveyDesign, public_report


def notice_of(
    spec: Spec, file: Candidate, assessment: Assessment, digest: str, method: str, training_rows: int
) -> Notice:
    def released(role: Role) -> str | None:
        return next((name for name in with_role(spec.columns, role) if name in file.tables[0].columns), None)

    return Notice(
        title=spec.title or spec.name,
        credit=spec.credit,
        release=f"{spec.name}-{digest[:12]}",  # not the run, so that a resumed run gives the same bytes
        kind=file.kind.name,
        label=file.kind.label,
        purpose=assessment.purpose,
        method=method.split()[0],
        rows=file.tables[0].height,
        copies=len(file.tables),
        imputed=any(column.nonresponse for column in spec.columns.values()),
        training_rows=training_rows,
        loosened=spec.loosened,
        design=SurveyDesign(weights=released("weight"), cluster=released("household"), strata=spec.synthesis.strata),
        masked=list(spec.synthesis.mask),
        absent_levels={name: len(levels) for name, levels in assessment.absent_levels.items()},
    )


def documents(notice: Notice, file: Candidate, columns: Columns, assessment: Assessment) -> dict[str, str]:
    """The text of each, by its file's name."""
    public = as_released(table := file.stacked, columns)
    described = [_completed(entry, table, columns, notice) for entry in codebook(table, public)]
    return {
        "codebook.json": json.dumps({"label": notice.label, "columns": described}, indent=1, ensure_ascii=False),
        "codebook.html": render("codebook.html", notice=notice, columns=described),
        "report.html": public_report(notice, file.kind, assessment, table, public),
    }


def _completed(entry: dict[str, Any], table: pl.DataFrame, columns: Columns, notice: Notice) -> dict[str, Any]:
    """A codebook's entry, with an ordinal's order, a number's special codes, and how many levels the file lacks."""
    if (column := columns[entry["name"]]).type == "ordinal" and not column.identifies:
        codes = as_code(table[entry["name"]].drop_nulls().unique().sort()).to_list()
        entry = entry | {"scale": [codes[place] for place in scale_of(codes, column)]}
    if special := [code for code in entry["codes"] if column.is_number and float(code) in column.special_codes]:
        entry = entry | {"special_codes": special}
    if count := notice.absent_levels.get(entry["name"]):
        note = f"Number of levels of the real data or its code list that are not in this file: {count:,}."
        entry = entry | {"absent_levels": count, "notes": [*entry["notes"], note]}
    return entry
