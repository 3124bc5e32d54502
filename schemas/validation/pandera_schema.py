"""May this table enter? A Pandera schema derived from the spec's columns, its findings put without any cell value."""

from collections import defaultdict
from collections.abc import Iterator

import pandera.polars as pa
import polars as pl
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaErrors

from ...core.columns import Columns
from ...core.errors import ROWS_LISTED, name_rows
from ..rules.edits import find_edits
from ..spec.columns import Column

ROWS_AT_ONCE = 1_000_000


def pandera_schema(columns: Columns, types: pl.Schema) -> pa.DataFrameSchema:
    """The schema of a table with these types. Columns go by position, so that no name needs escaping."""
    return pa.DataFrameSchema(
        {
            str(position): pa.Column(
                checks=[_check(rule, holds) for rule, holds in _rules(name, columns[name], types)],
                nullable=True,
                title=name,
            )
            for position, name in enumerate(types)
        },
        strict=True,
    )


def violations(table: pl.DataFrame, columns: Columns) -> list[str]:
    """Every cell outside its codebook or bounds, by column, rows, rule and remedy."""
    counts: dict[tuple[int, str, str], int] = defaultdict(int)
    rows: dict[tuple[int, str, str], list[int]] = defaultdict(list)
    offset = 0
    for part in table.iter_slices(ROWS_AT_ONCE):
        for position, rule, failed in _failures(part, pandera_schema(columns, part.schema)):
            key = position, part.columns[position], rule
            counts[key] += len(failed)
            rows[key] += (failed.head(ROWS_LISTED) + offset).to_list()
        offset += part.height
    return [f"{key[1]}, {name_rows(rows[key], counts[key])}: {key[2]}" for key in sorted(counts)]


def broken_edits(table: pl.DataFrame, columns: Columns) -> Iterator[tuple[str, list[int]]]:
    """Each edit rule that some row breaks, with those rows."""
    edits = find_edits(columns, table.schema)
    checks = {
        name: [_check(edit.name, ~edit.broken) for edit in edits if edit.column == name] for name in table.columns
    }
    schema = pa.DataFrameSchema(
        {str(j): pa.Column(checks=checks[name], nullable=True) for j, name in enumerate(checks)}
    )
    for position, rule, failed in _failures(table, schema):
        yield f"{table.columns[position]}, {rule}", failed.to_list()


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
        for error in findings.schema_errors:
            if error.check is None or error.check_output is None:
                raise  # a check that could not run must not pass for one that held
            yield int(error.schema.name), str(error.check.error), (~error.check_output.to_series()).arg_true()


def _check(rule: str, holds: pl.Expr) -> pa.Check:
    return pa.Check(lambda data: data.lazyframe.select(holds.fill_null(True)), error=rule)


def _rules(name: str, column: Column, types: pl.Schema) -> Iterator[tuple[str, pl.Expr]]:
    cell = pl.nth(types.names().index(name))
    if column.levels is not None:
        if types[name].is_numeric():
            listed = cell.cast(pl.Float64).is_in(pl.Series(column.levels).cast(pl.Float64, strict=False).implode())
        else:
            listed = cell.cast(pl.String).is_in(column.levels)
        yield "not among its levels. Correct the cell, or add the code to `levels` or to `empty`.", listed
    # A bound such as 0.1 must meet a Float32 at that precision.
    amount = cell if types[name].is_float() else cell.cast(pl.Float64)
    is_special = cell.cast(pl.Float64).is_in(column.special_codes)
    remedy = "Correct the cell, move the bound, or list the code under `special_codes`."
    if column.min is not None:
        yield f"below its min of {column.min:.15g}. {remedy}", (amount >= column.min) | is_special
    if column.max is not None:
        yield f"above its max of {column.max:.15g}. {remedy}", (amount <= column.max) | is_special
