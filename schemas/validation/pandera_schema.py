"""May this table enter? A Pandera schema derived from the spec's columns, its findings put without any cell value."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandera.polars as pa
import polars as pl
from pandera.config import ValidationDepth, config_context
from pandera.engines.polars_engine import DataType
from pandera.errors import SchemaErrorReason, SchemaErrors

from ...core.columns import Columns
from ...core.errors import ROWS_LISTED, name_rows
from ..rules.edits import find_edits
from ..spec.columns import NEEDS_LEVELS, Column, ColumnType

ROWS_AT_ONCE = 1_000_000
"""Pandera keeps every failing row, so a slice bounds its memory."""


@dataclass(frozen=True)
class SpecType(DataType):
    """A spec's type stands for a family of dtypes, since typed files and other programs bring their own."""

    name: ColumnType
    type = pl.Object  # Pandera wants one dtype, but asks `check`

    def check(self, pandera_dtype: Any, data_container: Any = None) -> bool:
        return not self.misfits(data_container.lazyframe.collect().to_series()).any()

    def misfits(self, cells: pl.Series) -> pl.Series:
        """Any single value can be a level. Text may stand for a number, if it reads as one."""
        is_text, is_wrong = cells.dtype in (pl.String, pl.Categorical, pl.Enum), cells.dtype.is_nested()
        if self.name in ("integer", "number"):
            is_wrong |= cells.dtype.is_temporal()
            is_wrong = cells.cast(pl.String).cast(pl.Float64, strict=False).is_null() if is_text else is_wrong
        elif self.name not in ("category", "ordinal", "text"):
            is_wrong |= is_text
        return cells.is_not_null() & is_wrong


class Violation(NamedTuple):
    column: str
    rule: str
    """And its remedy."""
    rows: int
    first_rows: list[int]


def violations(table: pl.DataFrame, columns: Columns) -> list[str]:
    """Every cell outside its type, codebook or bounds, by column, rows, rule and remedy."""
    return [f"{one.column}, {name_rows(one.first_rows, one.rows)}: {one.rule}" for one in broken_rules(table, columns)]


def broken_rules(table: pl.DataFrame, columns: Columns) -> list[Violation]:
    counts: dict[tuple[int, str, str], int] = defaultdict(int)
    rows: dict[tuple[int, str, str], list[int]] = defaultdict(list)
    types = table.schema
    schema = _schema(columns, {name: _rules(name, columns[name], types) for name in types})
    for number, part in enumerate(table.iter_slices(ROWS_AT_ONCE)):
        for position, rule, failed in _failures(part, schema):
            key = position, part.columns[position], rule
            counts[key] += len(failed)
            rows[key] += (failed.head(ROWS_LISTED) + number * ROWS_AT_ONCE).to_list()
    return [Violation(key[1], key[2], counts[key], rows[key]) for key in sorted(counts)]


def broken_edits(table: pl.DataFrame, columns: Columns) -> Iterator[tuple[str, list[int]]]:
    """Each edit rule that some row breaks, with those rows."""
    edits = find_edits(columns, table.schema)
    rules = {name: [(edit.name, ~edit.broken) for edit in edits if edit.column == name] for name in table.columns}
    for position, rule, failed in _failures(table, _schema({}, rules)):
        yield f"{table.columns[position]}, {rule}", failed.to_list()


def _schema(typed: Columns, rules: Mapping[str, Iterable[tuple[str, pl.Expr]]]) -> pa.DataFrameSchema:
    """Columns go by position, so that no name needs escaping."""
    columns = [
        pa.Column(SpecType(typed[name].type) if typed else None, [_check(*rule) for rule in own], nullable=True)
        for name, own in rules.items()
    ]
    return pa.DataFrameSchema({str(position): column for position, column in enumerate(columns)}, strict=True)


def _failures(part: pl.DataFrame, schema: pa.DataFrameSchema) -> Iterator[tuple[int, str, pl.Series]]:
    numbered = pl.DataFrame([series.alias(str(position)) for position, series in enumerate(part)])
    try:
        # Neither library may follow the environment: Pandera could check nothing, and Polars spill rows to /var/tmp.
        with (
            config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA),
            pl.Config(engine_affinity="in-memory"),
        ):
            schema.validate(numbered, lazy=True)
    except SchemaErrors as findings:
        errors, wrong_type = findings.schema_errors, SchemaErrorReason.WRONG_DATATYPE
        mistyped = {one.schema.name: one.schema.dtype for one in errors if one.reason_code == wrong_type}
        for name, declared in mistyped.items():
            rule = f"not of type {declared.name}. Convert the column, or correct its `type`."
            yield int(name), rule, declared.misfits(numbered[name]).arg_true()
        for error in (one for one in errors if one.schema.name not in mistyped):
            if error.check is None or error.check_output is None:
                raise  # a check that could not run must not pass for one that held
            yield int(error.schema.name), str(error.check.error), (~error.check_output.to_series()).arg_true()


def _check(rule: str, holds: pl.Expr) -> pa.Check:
    return pa.Check(lambda data: data.lazyframe.select(holds.fill_null(True)), error=rule)


def _rules(name: str, column: Column, types: pl.Schema) -> Iterator[tuple[str, pl.Expr]]:
    cell = pl.nth(types.names().index(name))
    if (codes := column.allowed_codes) is not None:
        if types[name].is_numeric():
            listed = cell.cast(pl.Float64).is_in(pl.Series(codes).cast(pl.Float64, strict=False).implode())
        else:
            listed = cell.cast(pl.String).is_in(codes)
        yield "not among its levels. Correct the cell, or add the code to `levels` or to `empty`.", listed
    elif column.type == "ordinal":
        text = cell.cast(pl.String)
        is_number = text.cast(pl.Float64, strict=False).is_not_null()
        yield NEEDS_LEVELS, cell.is_null() | is_number | text.is_in(column.missing_codes)
    # A bound such as 0.1 must meet a Float32 at that precision.
    amount = cell if types[name].is_float() else cell.cast(pl.Float64)
    is_special = cell.cast(pl.Float64).is_in(column.special_codes)
    remedy = "Correct the cell, move the bound, or list the code under `special_codes`."
    if column.min is not None:
        yield f"below its min of {column.min:.15g}. {remedy}", (amount >= column.min) | is_special
    if column.max is not None:
        yield f"above its max of {column.max:.15g}. {remedy}", (amount <= column.max) | is_special
