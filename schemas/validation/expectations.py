"""The expectations that a spec implies: of the input, those that Pandera leaves open, and of a candidate, all."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ...core.columns import Columns
from ...core.record import Record
from ..spec.columns import Column
from .suites import Expectation, unmet

MOST_ROWS = 200_000
"""Great Expectations needs a pandas copy. A sample of this size has a standard error of at most 0.0012 in a share."""
FILLED_TOLERANCE = 0.1
"""Wide, to catch a column that was emptied or filled by a fault. Smaller differences are for the utility measures."""


class ExpectationResults(Record):
    file_name = "profile.json"

    filled: dict[str, float]
    """Each column's share of cells that are not empty."""
    checked: int
    unmet: list[str]
    """Each as `column: expectation`."""


def check_expectations(
    table: pl.DataFrame, columns: Columns, baseline: ExpectationResults | None = None
) -> ExpectationResults:
    """Without a `baseline` the table is the input. With one it is a candidate, excused what the input did not meet."""
    sample = sampled(table)
    expected = [
        Expectation(type=f"expect_column_{kind}", kwargs={"column": series.name, **limits}, meta={"test": says})
        for series in sample
        for says, kind, limits in _expected(columns[series.name], series, baseline)
    ]
    batch = pl.DataFrame([_plain(series, columns[series.name]) for series in sample])
    failed = {"{}: {}".format(*one.key) for one in unmet(expected, batch)} if expected else set()
    return ExpectationResults(
        filled={series.name: series.count() / len(series) for series in sample},
        checked=len(expected),
        unmet=sorted(failed - set(baseline.unmet if baseline else [])),
    )


def sampled(table: pl.DataFrame) -> pl.DataFrame:
    return table.sample(MOST_ROWS, seed=0) if table.height > MOST_ROWS else table


def _expected(
    column: Column, series: pl.Series, baseline: ExpectationResults | None
) -> Iterator[tuple[str, str, dict[str, Any]]]:
    filled = baseline.filled.get(series.name) if baseline else None
    if column.role == "identifier" and filled is None:
        yield "a different value on every row", "values_to_be_unique", {}
    if column.role == "weight" and column.is_number:
        yield "no negative weight", "values_to_be_between", {"min_value": 0}
    if baseline is None or (column.identifies and series.dtype.is_numeric()):  # numbered afresh in a candidate
        return
    if filled is not None and not column.identifies:
        high = 1.0 if column.imputes_blanks else min(1.0, filled + FILLED_TOLERANCE)
        between = {"min_value": max(0.0, filled - FILLED_TOLERANCE), "max_value": high}
        yield "as many empty cells as the input", "proportion_of_non_null_values_to_be_between", between
    if column.levels is not None:
        levels = pl.Series(column.allowed_codes, dtype=pl.String)
        listed = levels.cast(pl.Float64, strict=False).drop_nulls() if series.dtype.is_numeric() else levels
        yield "only the levels of its codebook", "values_to_be_in_set", {"value_set": listed.to_list()}
    if column.min is not None or column.max is not None:
        yield "within its bounds", "values_to_be_between", {"min_value": column.min, "max_value": column.max}


def _plain(series: pl.Series, column: Column) -> pl.Series:
    """Numbers or text. A special code is put at a bound, where it counts as filled and breaks nothing."""
    if not series.dtype.is_numeric() or column.identifies:
        return series.cast(pl.String)
    numbers = series.cast(pl.String).cast(pl.Float64) if series.dtype == pl.Float32 else series.cast(pl.Float64)
    inside = next((bound for bound in (column.min, column.max) if bound is not None), 0.0)
    return numbers.replace(column.special_codes, inside) if column.special_codes else numbers
