"""The one wrapper that every imputer runs in: which blanks are holes, and what any method's values must obey."""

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

REDRAWS = 5
LAST_RESORTS = 50
CHUNK = 50_000
MOST_CELLS = 10_000_000
"""Of the table that any method is shown."""


def find_holes(table: pl.DataFrame, columns: Columns) -> dict[str, Mask]:
    """For each column declared as nonresponse, its blanks other than skips."""
    skips = skipped(table, columns)
    names = [name for name in modelled(columns) if columns[name].nonresponse and name in table.columns]
    return {name: (table[name].is_null() & ~skips.get(name, pl.Series([False]))).to_numpy() for name in names}


def unfilled(completed: pl.DataFrame, columns: Columns) -> list[str]:
    left = {name: int(holes.sum()) for name, holes in find_holes(completed, columns).items() if holes.any()}
    return [f"{name}: {count:,} cells stay empty, as no value met the edit rules." for name, count in left.items()]


def answers(series: pl.Series, column: Column) -> Mask:
    """The cells that an imputer can learn from."""
    if not column.is_number:
        return series.is_not_null().to_numpy()
    amounts = series.cast(pl.Float64).to_numpy()
    return np.isfinite(amounts) & ~np.isin(amounts, column.special_codes)


def encode_with_holes(table: pl.DataFrame, columns: Columns, encoding: Encoding) -> tuple[Matrix, Mask]:
    """The rows as an imputer sees them. Special codes and unseen levels are blank there, but are not holes."""
    rows, holes = encoding.encode(table), find_holes(table, columns)
    marked = np.zeros(rows.shape, dtype=bool)
    for j, field in enumerate(encoding.fields):
        usable = field.is_amount(rows[:, j]) if field.levels is None else rows[:, j] < field.levels
        rows[~(usable & np.isfinite(rows[:, j])), j] = np.nan
        marked[:, j] = holes.get(field.name, False)
    return rows, marked


class Completer:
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
        self._training, holes = encode_with_holes(learnt, columns, self._encoding)
        targets = [j for j, name in enumerate(encoding.names) if name in wanted]
        self._imputer = kind(fields, settings, targets, aim)
        self._imputer.fit(self._training, holes, rng, progress)

    def fill(self, table: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
        chunks = []
        for chunk in table.iter_slices(CHUNK):
            filled = self._meet_rules(chunk, self._fill_chunk(chunk, rng), rng)
            chunks.append(pl.DataFrame([series for series in filled if series.name in self._wanted]))
        return table.with_columns(pl.concat(chunks, rechunk=True)) if chunks else table

    def _fill_chunk(self, table: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
        """An imputed age must not turn an observed income into a skip. Rows where that happens are drawn again."""
        rows, holes = encode_with_holes(table, self._columns, self._encoding)
        holes &= [name in self._wanted for name in self._encoding.names]
        values, pending = rows.copy(), holes.sum(axis=1) > 0
        has_skips = bool(self._rule_fields())
        for attempt in range(REDRAWS + LAST_RESORTS):
            if not pending.any():
                break
            if attempt < (1 if self._imputer.aim == "point" else REDRAWS):
                values[pending] = self._imputer.fill(rows[pending], holes[pending], rng)
            else:
                for j in self._rule_fields():
                    known = self._training[~np.isnan(self._training[:, j]), j]
                    values[pending, j] = rng.choice(known, pending.sum())
            tried = table.filter(pending)
            pending[pending] = has_skips and self._contradictions(
                tried, self._write(tried, values[pending], holes[pending])
            )
        # No value fits what these rows have answered, so the cells that decide their skips stay blank.
        if pending.any():
            holes[np.flatnonzero(pending)[:, None], self._rule_fields()] = False
        return self._write(table, values, holes)

    def _meet_rules(self, table: pl.DataFrame, filled: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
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

    def _write(self, table: pl.DataFrame, values: Matrix, holes: Mask) -> pl.DataFrame:
        """Observed cells never pass through the encoding. A hole that turns out to be a skip stays blank."""
        holes = holes.copy()
        places = np.flatnonzero(holes.any(axis=0)).tolist()
        decoded = self._encoding.only(places).decode(np.where(holes, values, np.nan)[:, places])
        while True:
            filled = table.with_columns(
                new.zip_with(pl.Series(holes[:, j]), table[new.name]) for new, j in zip(decoded, places, strict=True)
            )
            skips, before = skipped(filled, self._columns), holes.sum()
            for j, name in enumerate(self._encoding.names):
                if name in skips:
                    holes[:, j] &= ~skips[name].to_numpy()
            if holes.sum() == before:
                return filled

    def _contradictions(self, table: pl.DataFrame, filled: pl.DataFrame) -> Mask:
        before, broken = skipped(table, self._columns), np.zeros(table.height, dtype=bool)
        for name, rows in skipped(filled, self._columns).items():
            broken |= (rows & ~before[name] & table[name].is_not_null()).to_numpy()
        return broken

    def _rule_fields(self) -> list[int]:
        rules = [column.skip_rule for column in self._columns.values()]
        named = {name for rule in rules if rule for name in rule.columns}
        return [j for j, name in enumerate(self._encoding.names) if name in named]


def _unrounded(field: Field, columns: Columns) -> Field:
    """A best guess is a mean, and rounding it adds error. It keeps only a precision that the column's type demands."""
    return replace(field, decimals=None) if columns[field.name].is_number else field
