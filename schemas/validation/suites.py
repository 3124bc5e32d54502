"""The one place where Great Expectations is run. Its results say what held, and quote no cell."""

import contextlib
import io
import os
from types import ModuleType
from typing import Any, Self

import polars as pl
from pydantic import BaseModel

from ...core.record import Record


class Expectation(BaseModel, extra="allow"):
    """As Great Expectations writes one in JSON."""

    type: str
    kwargs: dict[str, Any]
    meta: dict[str, str]

    @property
    def key(self) -> tuple[str | None, str]:
        """Its column, if any, and our name for the test."""
        return self.kwargs.get("column"), self.meta["test"]


class Suite(Record, extra="allow"):
    """The JSON of an `ExpectationSuite`, which can be copied without the seconds that the library takes to import."""

    file_name = "expectation-suite.json"

    expectations: list[Expectation]

    @classmethod
    def of(cls, name: str, expectations: list[Expectation]) -> Self:
        return cls(**_library().ExpectationSuite(name, [one.model_dump() for one in expectations]).to_json_dict())


def unmet(
    expectations: list[Expectation], table: pl.DataFrame, parameters: dict[str, Any] | None = None
) -> list[Expectation]:
    """Those that do not hold, or could not be run. `parameters` are the suite parameters."""
    gx = _library()
    # The library takes `Age` for `age`, so it is given the columns by position.
    aliases, configurations = {name: f"c{j}" for j, name in enumerate(table.columns)}, []
    for place, one in enumerate(expectations):
        column = {"column": aliases[one.kwargs["column"]]} if "column" in one.kwargs else {}
        configurations.append({"type": one.type, "kwargs": one.kwargs | column, "meta": {"place": place}})
    with contextlib.redirect_stderr(io.StringIO()):  # its progress bars
        asset = gx.get_context(mode="ephemeral").data_sources.add_pandas("vault").add_dataframe_asset("table")
        whole, suite = asset.add_batch_definition_whole_dataframe("all"), gx.ExpectationSuite("spec", configurations)
        batch = whole.get_batch({"dataframe": table.rename(aliases).to_pandas()})
        results = batch.validate(suite, result_format="BOOLEAN_ONLY", expectation_parameters=parameters).results
    met = {result.expectation_config.meta["place"] for result in results if result.success}
    return [one for place, one in enumerate(expectations) if place not in met]


def _library() -> ModuleType:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations

    return great_expectations
