"""The one place where Great Expectations is run. Its results hold counts, never the cells that failed."""

import contextlib
import io
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

COUNTS_ONLY = {"result_format": "BASIC", "partial_unexpected_count": 0}


class Expectation(NamedTuple):
    kind: str
    """The name of a class in `great_expectations.expectations`."""
    cells: pl.Series
    limits: dict[str, Any]


class Result(NamedTuple):
    is_met: bool
    """False too where the expectation itself broke."""
    observed: Any


def validate(expectations: Sequence[Expectation]) -> list[Result]:
    """In the order given. Each expectation brings its own cells, and those of one length are validated together."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx

    results: dict[int, Result] = {}
    with contextlib.redirect_stderr(io.StringIO()):  # its progress bars
        asset = gx.get_context(mode="ephemeral").data_sources.add_pandas("vault").add_dataframe_asset("table")
        whole = asset.add_batch_definition_whole_dataframe("all")
        for length in {len(one.cells) for one in expectations}:
            chosen = {place: one for place, one in enumerate(expectations) if len(one.cells) == length}
            # Columns get names of our own, so that no user's name is taken for an expression.
            frame = pl.DataFrame({f"c{id(one.cells)}": one.cells for one in chosen.values()})
            suite = gx.ExpectationSuite("spec")
            for place, one in chosen.items():
                column = {"column": f"c{id(one.cells)}"} if one.kind.startswith("ExpectColumn") else {}
                made = getattr(gx.expectations, one.kind)(meta={"place": place}, **column, **one.limits)
                suite.expectations.append(made)  # `add_expectation` would compare it with all the others
            batch = whole.get_batch({"dataframe": frame.to_pandas()})
            for found in batch.validate(suite, result_format=COUNTS_ONLY).results:
                place = found.expectation_config.meta["place"]  # pyright: ignore[reportOptionalMemberAccess]
                results[place] = Result(bool(found.success), found.result.get("observed_value"))
    return [results[place] for place in range(len(expectations))]
