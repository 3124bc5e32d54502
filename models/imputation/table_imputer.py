"""The wrapper that every imputer runs in: what is solved, what is modelled, and which rules both must meet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ...core.columns import Columns, modelled
from ...core.encoding import Encoding, Field, Mask, Matrix
from ...core.errors import InputError
from ...core.parallel import Progress, quietly
from ...schemas.rules.edits import find_edits
from ...schemas.rules.skips import skipped
from ...schemas.spec.section import Method
from ..editing.repair import Repair
from ..imputers import make_imputer
from ..imputers.base import Aim, rows_to_learn_from
from ..masking.steps import blank
from .deduction import deduce
from .nonresponse import answers, find_missing, with_codes_back, without_codes

REDRAWS = 5  # from the model; a row that contradicts its skips this often is unlikely to stop
MARGINAL_REDRAWS = 50  # then the skips' filter columns are drawn from their margins, which is cheap
CHUNK = 50_000  # rows imputed at once, which bounds the memory
MOST_CELLS = 10_000_000  # of the table that any method learns from, which bounds its time


def unfilled(completed: pl.DataFrame, columns: Columns) -> list[str]:
    left = {name: int(missing.sum()) for name, missing in find_missing(completed, columns).items() if missing.any()}
    fate = {name: "stay unanswered" if columns[name].nonresponse_codes else "stay empty" for name in left}
    return [f"{name}: {count:,} cells {fate[name]}, as no value met the edit rules." for name, count in left.items()]


def encode_with_mask(table: pl.DataFrame, columns: Columns, encoding: Encoding) -> tuple[Matrix, Mask]:
    """The rows as an imputer sees them, and their nonresponse."""
    return _encode(table, find_missing(table, columns), columns, encoding)


def _encode(table: pl.DataFrame, missing: dict[str, Mask], columns: Columns, encoding: Encoding) -> tuple[Matrix, Mask]:
    """Codes for no answer and unseen levels become blank, whether or not they are to be imputed."""
    rows = encoding.encode(table)
    mask = np.zeros(rows.shape, dtype=bool)
    for j, field in enumerate(encoding.fields):
        usable = answers(table[field.name], columns[field.name])
        if field.levels is not None:
            usable &= np.isin(rows[:, j], field.scale) if field.is_ordinal else rows[:, j] < field.levels
        rows[~usable, j] = np.nan
        mask[:, j] = missing.get(field.name, False) & ~usable
    return rows, mask


class TableImputer:
    """An imputer fitted to one table. It fills the nonresponse of any table with the same columns."""

    def __init__(
        self,
        training: pl.DataFrame,
        columns: Columns,
        method: Method,
        rng: np.random.Generator,
        *,
        wanted: Sequence[str],
        aim: Aim = "draw",
        progress: Progress = quietly,
    ) -> None:
        """`wanted` names the columns that will need filling."""
        answered = [name for name in modelled(columns) if answers(training[name], columns[name]).any()]
        if unanswered := [name for name in wanted if name not in answered]:
            remedy = "Remove `nonresponse` from it, or drop it."
            raise InputError(*(f"{name}: it has no value to impute from. {remedy}" for name in unanswered))
        self._columns, self._wanted = columns, set(wanted)
        encoding = Encoding.fit(pl.DataFrame([training[name] for name in answered]), columns)
        fields = [_unrounded(field, columns) if aim == "point" else field for field in encoding.fields]
        has_rules = any(column.rules for column in columns.values())
        self._repair = Repair(without_codes(training, columns), columns, encoding) if has_rules else None
        self._signed = Encoding([_with_sign(field, training, columns) for field in encoding.fields], encoding.levels)
        self._encoding = Encoding(fields, encoding.levels)
        known = np.array([answers(training[name], columns[name]) for name in answered]).T
        learnt = training[rows_to_learn_from(known, MOST_CELLS // len(answered), rng)]
        self._training, missing = _encode(*self._deduced(learnt), columns, self._encoding)
        targets = [j for j, name in enumerate(encoding.names) if name in wanted]
        self._imputer = make_imputer(method, fields, targets, aim)
        self._imputer.fit(self._training, missing, rng, progress)

    def fill(self, table: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
        chunks = []
        for chunk in table.iter_slices(CHUNK):
            known, missing = self._deduced(chunk)
            filled = self._apply_edits(known, self._fill_chunk(known, missing, rng), rng)
            filled = with_codes_back(chunk, filled, self._columns)
            chunks.append(pl.DataFrame([series for series in filled if series.name in self._wanted]))
        return table.with_columns(pl.concat(chunks, rechunk=True)) if chunks else table

    def _deduced(self, table: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, Mask]]:
        """The table with what its rules determine, and blanks in the rest of its nonresponse; and the cells of both.

        The models then learn from solved cells, and see that a recipient lacks a column together with its twin.
        """
        missing = find_missing(table, self._columns)
        table, wanted = without_codes(table, self._columns), {name: missing[name] for name in self._wanted & {*missing}}
        return deduce(table, wanted, self._columns, self._signed) if self._repair else table, missing

    def _fill_chunk(self, table: pl.DataFrame, cells: dict[str, Mask], rng: np.random.Generator) -> pl.DataFrame:
        """An imputed age must not turn an observed income into a skip. Rows where that happens are drawn again."""
        rows, missing = _encode(table, cells, self._columns, self._encoding)
        missing &= [name in self._wanted for name in self._encoding.names]
        values, pending = rows.copy(), missing.sum(axis=1) > 0
        named = {name for column in self._columns.values() if column.skip_rule for name in column.skip_rule.columns}
        filters = [j for j, name in enumerate(self._encoding.names) if name in named]
        for redraw in range(REDRAWS + MARGINAL_REDRAWS):
            if not pending.any():
                break
            if redraw < (1 if self._imputer.aim == "point" else REDRAWS):
                values[pending] = self._imputer.fill(rows[pending], missing[pending], rng)
            else:
                for j in filters:
                    known = self._training[~np.isnan(self._training[:, j]), j]
                    values[pending, j] = rng.choice(known, pending.sum())
            tried = table.filter(pending)
            pending[pending] = bool(filters) and self._breaks_skips(tried, values[pending], missing[pending])
        # No value fits what these rows have answered, so the cells that decide their skips stay blank.
        if pending.any():
            missing[np.flatnonzero(pending)[:, None], filters] = False
        return self._write(table, values, missing)

    def _apply_edits(self, table: pl.DataFrame, filled: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
        """Only imputed cells give way to the edit rules. Where none can meet them, they stay blank."""
        if self._repair is None:
            return filled
        free = {name: (table[name].is_null() & filled[name].is_not_null()).to_numpy() for name in self._wanted}
        filled, _, failed = self._repair.apply(filled, free, rng)
        for edit in find_edits(self._columns, table.schema) if failed.any() else []:
            broken = failed
            if edit.tree.verb != "within":  # only the repair knows which codes nest
                now, before = (each.select(edit.broken).to_series().to_numpy() for each in (filled, table))
                broken = failed & now & ~before
            names = self._wanted & {edit.column, *edit.tree.columns}
            filled = filled.with_columns(blank(filled[name], free[name] & broken) for name in names)
        return filled

    def _write(self, table: pl.DataFrame, values: Matrix, missing: Mask) -> pl.DataFrame:
        """Observed cells never pass through the encoding. A missing cell that turns out to be a skip stays blank."""
        missing = missing.copy()
        places = np.flatnonzero(missing.any(axis=0)).tolist()
        decoded = self._encoding.only(places).decode(np.where(missing, values, np.nan)[:, places])
        while True:
            filled = table.with_columns(
                new.zip_with(pl.Series(missing[:, j]), table[new.name]) for new, j in zip(decoded, places, strict=True)
            )
            skips, before = skipped(filled, self._columns), missing.sum()
            for j, name in enumerate(self._encoding.names):
                if name in skips:
                    missing[:, j] &= ~skips[name].to_numpy()
            if missing.sum() == before:
                return filled

    def _breaks_skips(self, table: pl.DataFrame, values: Matrix, missing: Mask) -> Mask:
        before, broken = skipped(table, self._columns), np.zeros(table.height, dtype=bool)
        for name, rows in skipped(self._write(table, values, missing), self._columns).items():
            broken |= (rows & ~before[name] & table[name].is_not_null()).to_numpy()
        return broken


def _with_sign(field: Field, training: pl.DataFrame, columns: Columns) -> Field:
    """A number that is never seen below zero, such as an age, is the positive root of its square."""
    series, column = training[field.name], columns[field.name]
    is_positive = column.is_number and field.low is None and not (series.filter(answers(series, column)) < 0).any()
    return replace(field, low=0.0) if is_positive else field


def _unrounded(field: Field, columns: Columns) -> Field:
    """A prediction is a mean, and rounding adds error. It keeps only a precision that the column's type demands."""
    return replace(field, decimals=None) if columns[field.name].is_number else field
