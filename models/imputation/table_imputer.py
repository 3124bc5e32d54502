"""The wrapper that every imputer runs in: which blanks are nonresponse, and which rules imputations must meet."""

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
from ...schemas.spec.columns import Column
from ...schemas.spec.section import Method
from ..editing.repair import Repair
from ..imputers import find_imputer
from ..imputers.base import Aim, rows_to_learn_from
from ..masking.steps import blank

REDRAWS = 5  # from the model; a row that contradicts its skips this often is unlikely to stop
MARGINAL_REDRAWS = 50  # then the skips' filter columns are drawn from their margins, which is cheap
CHUNK = 50_000  # rows imputed at once, which bounds the memory
MOST_CELLS = 10_000_000  # of the table that any method learns from, which bounds its time


def find_missing(table: pl.DataFrame, columns: Columns) -> dict[str, Mask]:
    """For each column declared as nonresponse, its blanks other than skips."""
    skips = skipped(table, columns)
    names = [name for name in modelled(columns) if columns[name].nonresponse and name in table.columns]
    return {name: (table[name].is_null() & ~skips.get(name, pl.Series([False]))).to_numpy() for name in names}


def unfilled(completed: pl.DataFrame, columns: Columns) -> list[str]:
    left = {name: int(missing.sum()) for name, missing in find_missing(completed, columns).items() if missing.any()}
    return [f"{name}: {count:,} cells stay empty, as no value met the edit rules." for name, count in left.items()]


def answers(series: pl.Series, column: Column) -> Mask:
    """The cells that an imputer can learn from."""
    if not column.is_number:
        return series.is_not_null().to_numpy()
    amounts = series.cast(pl.Float64).to_numpy()
    return np.isfinite(amounts) & ~np.isin(amounts, column.special_codes)


def encode_with_mask(table: pl.DataFrame, columns: Columns, encoding: Encoding) -> tuple[Matrix, Mask]:
    """The rows as an imputer sees them. Special codes and unseen levels are blank there, but are not imputed."""
    rows, missing = encoding.encode(table), find_missing(table, columns)
    mask = np.zeros(rows.shape, dtype=bool)
    for j, field in enumerate(encoding.fields):
        usable = field.is_amount(rows[:, j]) if field.levels is None else rows[:, j] < field.levels
        rows[~(usable & np.isfinite(rows[:, j])), j] = np.nan
        mask[:, j] = missing.get(field.name, False)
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
        kind, settings = find_imputer(method)
        answered = [name for name in modelled(columns) if answers(training[name], columns[name]).any()]
        if unanswered := [name for name in wanted if name not in answered]:
            remedy = "Remove `nonresponse: true` from it, or drop it."
            raise InputError(*(f"{name}: it has no value to impute from. {remedy}" for name in unanswered))
        self._columns, self._wanted = columns, set(wanted)
        encoding = Encoding.fit(pl.DataFrame([training[name] for name in answered]), columns)
        fields = [_unrounded(field, columns) if aim == "point" else field for field in encoding.fields]
        self._repair = Repair(training, columns, encoding) if any(column.rules for column in columns.values()) else None
        self._encoding = Encoding(fields, encoding.levels)
        known = np.array([answers(training[name], columns[name]) for name in answered]).T
        learnt = training[rows_to_learn_from(known, MOST_CELLS // len(answered), rng)]
        self._training, missing = encode_with_mask(learnt, columns, self._encoding)
        targets = [j for j, name in enumerate(encoding.names) if name in wanted]
        self._imputer = kind(fields, settings, targets, aim)
        self._imputer.fit(self._training, missing, rng, progress)

    def fill(self, table: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
        chunks = []
        for chunk in table.iter_slices(CHUNK):
            filled = self._apply_edits(chunk, self._fill_chunk(chunk, rng), rng)
            chunks.append(pl.DataFrame([series for series in filled if series.name in self._wanted]))
        return table.with_columns(pl.concat(chunks, rechunk=True)) if chunks else table

    def _fill_chunk(self, table: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
        """An imputed age must not turn an observed income into a skip. Rows where that happens are drawn again."""
        rows, missing = encode_with_mask(table, self._columns, self._encoding)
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


def _unrounded(field: Field, columns: Columns) -> Field:
    """A prediction is a mean, and rounding adds error. It keeps only a precision that the column's type demands."""
    return replace(field, decimals=None) if columns[field.name].is_number else field
