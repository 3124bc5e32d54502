"""The gate on a file that any program made."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from ..core.columns import Columns, modelled, with_role
from ..core.dataset import Dataset
from ..core.encoding import as_code, holds_code
from ..core.errors import InputError
from ..core.linkage.cells import row_hashes
from ..core.parallel import Progress, quietly
from ..core.streams import stream
from ..models.imputation.tables import complete
from ..schemas.drafting import refuse_undeclared_identifiers
from ..schemas.frames import Described, Frame, as_polars, describe
from ..schemas.release.candidate import Candidate
from ..schemas.release.kinds import RECONSTRUCTED
from ..schemas.rules.edits import find_edits
from ..schemas.spec.columns import Column
from ..schemas.spec.document import Analysis
from ..schemas.spec.imputation import Imputation
from ..schemas.spec.policy import Policy
from .advice.audit import advise_audit
from .gate.judge import Gate
from .gate.verdict import Assessment


def audit(
    file: Frame,
    training: Frame,
    holdout: Frame,
    columns: Described | None = None,
    row_linked: bool = False,
    policy: Mapping[str, Any] | None = None,
    analysis: Mapping[str, Any] | None = None,
) -> Assessment:
    """Judges `file`, which was made from `training` by a program that never saw `holdout`. Nothing is recorded.

    `policy` and `analysis` hold the keys of a spec's sections.
    """
    made, seen, unseen = as_polars(file), as_polars(training), as_polars(holdout)
    described = describe(seen, columns, training)
    declared = {
        name: described[name]
        for name, keys in (columns or {}).items()
        if isinstance(keys, Column) or {"type", "rules", "skip_if"} & set(keys)
    }
    case = Case.of(made, seen, unseen, without_chance_rules(described, unseen) | declared, row_linked)
    return case.judge(Policy.parse(policy or {}, "policy"), Analysis.parse(analysis or {}, "analysis"), Imputation())[0]


@dataclass(frozen=True)
class Case:
    candidate: Candidate
    training: Dataset
    holdout: pl.DataFrame

    @classmethod
    def of(
        cls, file: pl.DataFrame, training: pl.DataFrame, holdout: pl.DataFrame, columns: Columns, row_linked: bool
    ) -> Self:
        if lacking := [name for name in training.columns if name not in holdout.columns]:
            raise InputError(f"The holdout lacks {', '.join(lacking)}. Both real parts need the same columns.")
        if lacking := [name for name in modelled(columns) if name not in file.columns]:
            raise InputError(
                f"The file lacks {', '.join(lacking)}. Give `drop: true` to a column that is not released."
            )
        # Whatever the file holds is released, even if a draft would have left it out.
        held = {name: columns[name].model_copy(update={"drop": False}) for name in file.columns if name in columns}
        refuse_undeclared_identifiers(training, {**columns, **held})
        if unjudged := [name for name in file.columns if name not in columns or columns[name].drop]:
            raise InputError(f"The file holds {', '.join(unjudged)}, which the gate would not judge. Remove them.")
        if row_linked and file.height != training.height:
            raise InputError("A row-linked file needs one row for each training row, in the same order.")
        file, holdout = (_in_real_codes(part, training, columns) for part in (file, holdout))
        _refuse_overlap(training, holdout)
        # Weights that were scaled to another file size would pass for a fault, and would hide copied rows.
        weights = (name for name in with_role(columns, "weight") if name in file.columns)
        scaled = [name for name in weights if _is_rescaled(file[name], training[name])]
        columns = {**columns, **{name: columns[name].model_copy(update={"drop": True}) for name in scaled}}
        candidate = Candidate([file], RECONSTRUCTED, np.arange(file.height)) if row_linked else Candidate([file])
        return cls(candidate, Dataset.flat(training, columns), holdout)

    def judge(
        self, policy: Policy, analysis: Analysis, imputation: Imputation, progress: Progress = quietly
    ) -> tuple[Assessment, pl.DataFrame]:
        """The assessment, and the training part with the same blanks as the file.

        Utility compares like with like, so a real column is imputed only if the file's maker imputed it.
        """
        file, real = self.candidate.stacked, self.training.rows
        columns = {
            name: column.model_copy(update={"nonresponse": False})
            if column.nonresponse and name in file.columns and not _has_fewer_gaps(file[name], real[name], column)
            else column
            for name, column in self.training.columns.items()
        }
        completed = complete(real, [self.holdout], columns, imputation.methods[0], stream("audit"))
        gate = Gate(self.training, self.training.changed(self.holdout), policy, analysis, completed, is_edited=False)
        assessment = gate.judge(self.candidate, progress=progress)
        return advise_audit(assessment, self.training, self.holdout.height, file.height), completed[0]


def without_chance_rules(drafted: Columns, holdout: pl.DataFrame) -> dict[str, Column]:
    """A drafted rule that the holdout breaks was found by chance."""
    columns = dict(drafted)
    if set(columns) <= set(holdout.columns):
        for edit in find_edits(columns, holdout.schema):
            if holdout.select(edit.broken.any()).item():
                columns[edit.column] = columns[edit.column].model_copy(update={"skip_if": None, "rules": []})
    return columns


def _in_real_codes(table: pl.DataFrame, training: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """Other programs write 3.0 for 3, 1 for 01, or a label for its code. A copy must not pass for that reason."""
    for name in modelled(columns):
        if not columns[name].is_category or not training[name].count():
            continue
        ours, theirs = (as_code(part[name]).drop_nulls().unique().sort() for part in (training, table))
        strange = theirs.filter(~theirs.is_in(ours.implode()))
        by_value = dict(zip(ours.cast(pl.Float64, strict=False), ours, strict=True)) | {None: None}
        by_label = {label: code for code, label in columns[name].labels.items()}
        values = strange.cast(pl.Float64, strict=False)
        meant = {text: by_value.get(value) or by_label.get(text) for text, value in zip(strange, values, strict=True)}
        if meant := {text: code for text, code in meant.items() if code}:
            table = table.with_columns(as_code(table[name]).replace(meant))
        elif len(theirs) and len(strange) == len(theirs):
            raise InputError(
                f"{name}: none of its levels is in the training part. Give all three files the same codes."
            )
    return table


def _refuse_overlap(training: pl.DataFrame, holdout: pl.DataFrame) -> None:
    """A new record has an equal one in the training part about as often as a training record has."""
    ours, theirs = (row_hashes(part, training.columns) for part in (training, holdout))
    usual, found = pl.Series(ours).is_duplicated().to_numpy().mean(), np.isin(theirs, ours).mean()
    if found > usual + 0.02 + 2 / np.sqrt(len(theirs)):
        raise InputError(
            f"{found:.0%} of the holdout's records are also in the training part. Split the real records in two, "
            "and give the file's maker one part alone."
        )


def _has_fewer_gaps(made: pl.Series, real: pl.Series, column: Column) -> bool:
    """Less nonresponse, by more than chance."""
    made_share, real_share = (
        (holds_code(one, column.nonresponse_codes).sum() + one.null_count() * column.imputes_blanks) / len(one)
        for one in (made, real)
    )
    return made_share < real_share - 3 * np.sqrt(real_share * (1 - real_share) * (1 / len(made) + 1 / len(real)))


def _is_rescaled(made: pl.Series, real: pl.Series) -> bool:
    ours, theirs = (series.drop_nulls().cast(pl.Float64).to_numpy() for series in (real, made))
    error = np.sqrt(ours.var() / len(ours) + theirs.var() / len(theirs)) if len(ours) and len(theirs) else np.inf
    return bool(abs(ours.mean() - theirs.mean()) > 4 * error)
