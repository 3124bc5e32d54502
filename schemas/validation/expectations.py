"""The expectations that a spec implies. They profile the input, and hold a candidate to that profile."""

from collections.abc import Iterator

import polars as pl

from ...core.columns import Columns
from ...core.record import Record
from ..spec.columns import Column
from .suites import Expectation, validate

MOST_ROWS = 200_000
FILLED_TOLERANCE = 0.1
FILLED = "as many empty cells as the input"


class Profile(Record):
    file_name = "profile.json"

    filled: dict[str, float]
    """Each column's share of cells that are not empty."""
    checked: int
    unmet: list[str]
    """Each as `column: expectation`."""


def profile(table: pl.DataFrame, columns: Columns, baseline: Profile | None = None) -> Profile:
    """With a `baseline`, the table is also expected to look like it, and is excused what the baseline did not meet."""
    expected = {
        (series.name, says): expectation
        for series in sampled(table)
        for says, expectation in _expected(columns[series.name], series, baseline)
    }
    results = dict(zip(expected, validate(list(expected.values())), strict=True))
    unmet = {f"{name}: {says}" for (name, says), result in results.items() if not result.is_met}
    return Profile(
        filled={name: results[name, FILLED].observed or 0.0 for name in table.columns},
        checked=len(results),
        unmet=sorted(unmet - set(baseline.unmet if baseline else [])),
    )


def sampled(table: pl.DataFrame) -> pl.DataFrame:
    return table.sample(MOST_ROWS, seed=0) if table.height > MOST_ROWS else table


def _expected(column: Column, series: pl.Series, baseline: Profile | None) -> Iterator[tuple[str, Expectation]]:
    cells, filled = _plain(series, column), baseline.filled.get(series.name) if baseline else None
    low, high = 0.0, 1.0
    if filled is not None and not column.identifies:
        low = max(0.0, filled - FILLED_TOLERANCE)
        high = 1.0 if column.nonresponse else min(1.0, filled + FILLED_TOLERANCE)
    between = {"min_value": low, "max_value": high}
    yield FILLED, Expectation("ExpectColumnProportionOfNonNullValuesToBeBetween", cells, between)
    if column.levels is not None:
        levels = pl.Series(column.levels, dtype=pl.String)
        listed = levels.cast(pl.Float64, strict=False).drop_nulls() if series.dtype.is_numeric() else levels
        codebook = {"value_set": listed.to_list()}
        yield "only the levels of its codebook", Expectation("ExpectColumnValuesToBeInSet", cells, codebook)
    if column.min is not None or column.max is not None:
        bounds = {"min_value": column.min, "max_value": column.max}
        yield "within its bounds", Expectation("ExpectColumnValuesToBeBetween", cells, bounds)
    if column.role == "identifier" and filled is None:
        yield "a different value on every row", Expectation("ExpectColumnValuesToBeUnique", cells, {})
    if column.role == "weight" and column.is_number:
        yield "no negative weight", Expectation("ExpectColumnValuesToBeBetween", cells, {"min_value": 0})


def _plain(series: pl.Series, column: Column) -> pl.Series:
    """Numbers or text. A special code is put at a bound, where it counts as filled and breaks nothing."""
    if not series.dtype.is_numeric() or column.identifies:
        return series.cast(pl.String)
    numbers = series.cast(pl.String).cast(pl.Float64) if series.dtype == pl.Float32 else series.cast(pl.Float64)
    inside = next((bound for bound in (column.min, column.max) if bound is not None), 0.0)
    return numbers.replace(column.special_codes, inside) if column.special_codes else numbers
