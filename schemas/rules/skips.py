"""Cells that are empty because the question does not apply."""

import polars as pl

from ...core.columns import Columns
from .expressions import Reader


def skipped(table: pl.DataFrame, columns: Columns) -> dict[str, pl.Series]:
    """For each column with a skip rule, the rows on which the rule holds."""
    reader = Reader(table.schema, {name: column.non_amounts for name, column in columns.items()})
    rules = {name: column.skip_rule for name, column in columns.items() if name in table.columns}
    return {
        name: table.with_columns(reader.truth(rule.tree).fill_null(False).alias(name))[name]
        for name, rule in rules.items()
        if rule is not None
    }
