"""A draft goes into version control, so it quotes only values that several units hold."""

import polars as pl

from ...core.columns import Columns
from ..spec.synthesis import Synthesis

FEWEST_HOLDERS = Synthesis().min_units


def holders(table: pl.DataFrame, columns: Columns, name: str) -> pl.DataFrame:
    """Each `value` of a column in order, and its `units`, counted by whichever identifier gives the fewest."""
    ids = [other for other, column in columns.items() if column.identifies and other != name]
    rows = table.select(value=name, **{f"id{place}": other for place, other in enumerate(ids)})
    # A row without an id is a unit of its own.
    counts = [pl.col(one).drop_nulls().n_unique() + pl.col(one).null_count() for one in rows.columns[1:]]
    units = pl.min_horizontal(pl.len(), *counts).alias("units")
    return rows.drop_nulls("value").group_by("value").agg(units).sort("value")


def quotable(table: pl.DataFrame, columns: Columns, name: str) -> set[str | float]:
    values = holders(table, columns, name).filter(pl.col("units") >= FEWEST_HOLDERS)["value"]
    return set(values.cast(pl.Float64 if values.dtype.is_numeric() else pl.String))
