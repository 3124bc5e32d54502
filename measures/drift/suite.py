"""What an edition expects of the next one, as a Great Expectations suite. It names levels, so it stays in the vault.

What the edition itself fixes, its levels and ranges, is written into the suite. The tolerances depend on the next
edition's size and spec, so they are suite parameters, which `tolerances.py` supplies.
"""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ...core.columns import Columns
from ...core.encoding import as_code
from ...schemas.validation.suites import Expectation, Suite
from .profile import ColumnProfile, EditionProfile, amounts

BOUNDS = ["min_value", "max_value"]
FILLED = "column_proportion_of_non_null_values_to_be_between"
TESTS = {
    # Our name: the expectation, the view of the column that it is run on, and its parameters.
    "rows": ("table_row_count_to_be_between", "table", BOUNDS),
    "empty_share": (FILLED, "cells", BOUNDS),
    "cells_remain": (FILLED, "cells", ["min_value"]),
    "new_levels": ("column_values_to_be_in_set", "cells", ["mostly"]),
    "lost_levels": ("column_distinct_values_to_contain_set", "cells", ["value_set"]),
    "total_variation": ("column_values_to_not_be_in_set", "cells", ["value_set", "mostly"]),
    "coded_share": (FILLED, "amounts", BOUNDS),
    "amounts_remain": (FILLED, "amounts", ["min_value"]),
    "quartiles": ("column_quantile_values_to_be_between", "amounts", ["quantile_ranges"]),
    "range": ("column_values_to_be_between", "magnitudes", ["mostly"]),
}


def edition_suite(profile: EditionProfile) -> Suite:
    expectations = [_expectation("rows", 0, {})]
    for place, (name, column) in enumerate(profile.columns.items(), 1):
        expectations += [_expectation(test, place, {"column": name, **fixed}) for test, fixed in _tests(column)]
    return Suite.of("edition", expectations)


def batch(view: str, table: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """The table's `cells`, its `amounts` without zeros and special codes, or the `magnitudes` of those."""
    if view == "cells":
        return pl.DataFrame([one.cast(pl.Float64) if columns[one.name].is_number else as_code(one) for one in table])
    numbers = pl.DataFrame([amounts(one, columns[one.name]) for one in table])
    return numbers if view == "amounts" else numbers.select(pl.all().abs())


def _tests(column: ColumnProfile) -> Iterator[tuple[str, dict[str, Any]]]:
    yield from [("empty_share", {}), ("cells_remain", {})]
    if column.levels:
        yield from [("new_levels", {"value_set": list(column.levels)}), ("lost_levels", {}), ("total_variation", {})]
    if column.is_number:
        yield from [("coded_share", {}), ("amounts_remain", {})]
    if column.amounts:
        yield from [("quartiles", {}), ("range", dict(zip(BOUNDS, column.usual_sizes, strict=True)))]


def _expectation(test: str, place: int, fixed: dict[str, Any]) -> Expectation:
    kind, view, parameters = TESTS[test]
    # A parameter's name is parsed as an expression, so it holds the column's place and not its name.
    named = {key: {"$PARAMETER": f"{test}_{place}_{key}"} for key in parameters}
    return Expectation(type=f"expect_{kind}", kwargs=fixed | named, meta={"test": test, "view": view})
