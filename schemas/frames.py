"""What a notebook hands in and gets back: Polars or pandas frames, and columns described in plain dictionaries."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl

from ..core.errors import InputError
from ..core.scales import as_numbers
from .spec.columns import NEEDS_LEVELS, Column
from .spec.section import did_you_mean

if TYPE_CHECKING:
    import pandas as pd

Frame: TypeAlias = "pl.DataFrame | pl.LazyFrame | pd.DataFrame"
Described: TypeAlias = Mapping[str, Column | Mapping[str, Any]]
"""For some or all columns, a `Column` or the keys of one as a spec has them."""


def as_polars(frame: Frame) -> pl.DataFrame:
    """NaN counts as empty, and a pandas index is left out."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return (frame.collect() if isinstance(frame, pl.LazyFrame) else frame).fill_nan(None)
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"Give a Polars or pandas frame, not a {type(frame).__name__}.")
    if len({str(name) for name in frame.columns}) < frame.shape[1]:
        raise InputError("Two columns have the same name. Rename one.")
    return pl.DataFrame([_series(frame[name]) for name in frame.columns]).fill_nan(None)


def like(original: Frame, table: pl.DataFrame, same_rows: bool) -> Any:
    """The table as the kind of frame that the original is, with its types. Only the same rows get its index."""
    if isinstance(original, pl.DataFrame | pl.LazyFrame):
        return table
    import pandas as pd

    kept = [name for name in original.columns if str(name) in table.columns]
    frame = pd.DataFrame({name: _pandas(table[str(name)], original[name]) for name in kept})
    return frame.set_axis(original.index) if same_rows else frame


def enum_order(series: pl.Series) -> list[str]:
    """An Enum's levels, unless they are in the order of the alphabet, which any list of names may be given."""
    levels = series.dtype.categories.to_list() if isinstance(series.dtype, pl.Enum) else []
    return levels if levels != sorted(levels) else []


def stated_orders(frame: Frame) -> dict[str, list[str]]:
    """The levels of each Enum and ordered Categorical, lowest first."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        orders = {series.name: enum_order(series) for series in pl.DataFrame(schema=frame.collect_schema())}
    else:
        ordered = {str(name): dtype for name, dtype in frame.dtypes.items() if getattr(dtype, "ordered", False)}
        orders = {name: _level_texts(dtype.categories) for name, dtype in ordered.items()}
    return {name: levels for name, levels in orders.items() if levels}


def describe(table: pl.DataFrame, given: Described | None, original: "Frame | None" = None) -> dict[str, Column]:
    """Every column. One that is not given is drafted as `init` would, and one given without a `type` amends that.

    `original` is the frame that `table` was made from, whose types may state an order.
    """
    from .drafting import draft_columns

    if not isinstance(given := given or {}, Mapping):
        raise InputError("columns: give a dictionary by column name. Of a spec, give its `columns`.")
    if unknown := next((name for name in given if name not in table.columns), None):
        raise InputError(f"columns: the table has no column {unknown}.{did_you_mean(unknown, table.columns)}")
    whole = {name for name, keys in given.items() if isinstance(keys, Column) or "type" in keys}
    orders = stated_orders(table if original is None else original)
    known = {name: {"type": "ordinal", "levels": levels} for name, levels in orders.items()}
    drafted = {} if whole == set(table.columns) else draft_columns(table, known)

    def column(name: str) -> Column:
        if isinstance(keys := given.get(name, {}), Column):
            return keys
        draft = {} if name in whole else drafted[name].model_dump(exclude_defaults=True)
        if keys.get("identifier") is False:
            draft = _as_public(draft)
        return Column.parse(draft | _as_a_spec_has_them(keys), f"columns.{name}")

    return {name: _with_order(table[name], column(name), orders.get(name)) for name in table.columns}


def _with_order(series: pl.Series, column: Column, stated: list[str] | None) -> Column:
    if column.type != "ordinal" or column.levels:
        return column
    if levels := stated or (isinstance(series.dtype, pl.Enum) and series.dtype.categories.to_list()):
        return column.model_copy(update={"levels": levels})
    codes = set(series.drop_nulls().unique().cast(pl.String)) - set(column.missing_codes)
    if np.isnan(as_numbers(list(codes))).any():
        raise InputError(f"columns.{series.name}: a level is {NEEDS_LEVELS}")
    return column


def _as_public(draft: dict[str, Any]) -> dict[str, Any]:
    """Takes back whatever the draft did to withhold a column."""
    kept = {key: value for key, value in draft.items() if key != "drop" and value not in ("identifier", "household")}
    return kept | {"type": "category"} if kept.get("type") == "text" else kept


def _as_a_spec_has_them(keys: Mapping[str, Any]) -> dict[str, Any]:
    """A spec's codes are text, where a notebook has numbers."""
    codes = {key: [str(code) for code in keys[key]] for key in ("levels", "missing_codes", "empty") if keys.get(key)}
    labels = {"labels": {str(code): label for code, label in keys["labels"].items()}} if keys.get("labels") else {}
    return {**keys, **codes, **labels}


def _series(cells: Any) -> pl.Series:
    is_categorical = cells.dtype == "category"
    try:
        series = pl.Series(str(cells.name), cells.astype(object) if is_categorical else cells)
    except (TypeError, ValueError):  # the message would quote a cell
        series = None
    if series is None or series.dtype == pl.Object:
        raise InputError(f"{cells.name}: its cells are of several kinds, or of none that a table holds. Convert it.")
    return series.cast(pl.String).cast(pl.Categorical) if is_categorical else series


def _level_texts(levels: Any) -> list[str]:
    return _series(levels.to_series(name="level")).cast(pl.String).to_list()


def _pandas(series: pl.Series, original: Any) -> Any:
    cells, dtype = series.to_pandas(use_pyarrow_extension_array=series.dtype.is_integer()), original.dtype
    if dtype.name == "category":
        levels = dtype.categories
        by_text = dict(zip(_level_texts(levels), levels, strict=True))
        text = series.cast(pl.String)
        is_known = text.drop_nulls().is_in(list(by_text)).all()  # an identifier's levels are new
        return text.to_pandas().map(by_text).astype(dtype) if is_known else cells
    if series.dtype == pl.String and dtype.kind in "iufb":  # a mask has put it into bands or groups
        return cells
    if isinstance(dtype, np.dtype) and dtype.kind in "iub" and series.has_nulls():  # these types have no empty cell
        return cells.astype("boolean" if dtype.kind == "b" else "Int64")
    return cells.astype(dtype)
