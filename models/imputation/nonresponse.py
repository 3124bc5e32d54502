"""Which cells are nonresponse, and which are answers to learn from."""

import numpy as np
import polars as pl

from ...core.columns import Columns, modelled
from ...core.encoding import Mask, holds_code
from ...schemas.rules.skips import skipped
from ...schemas.spec.columns import Column
from ..masking.steps import blank


def find_missing(table: pl.DataFrame, columns: Columns) -> dict[str, Mask]:
    """For each column that declares nonresponse, the cells to impute. A skip is never one.

    A refused filter question settles no skip, just as a blank one does not.
    """
    skips = skipped(without_codes(table, columns), columns)
    names = [name for name in modelled(columns) if columns[name].nonresponse and name in table.columns]
    declared = {name: is_nonresponse(table[name], columns[name]) for name in names}
    return {name: cells & ~skips[name].to_numpy() if name in skips else cells for name, cells in declared.items()}


def is_nonresponse(series: pl.Series, column: Column) -> Mask:
    """By the cell alone, so skips are among them where blanks are."""
    return holds_code(series, column.nonresponse_codes) | (series.is_null().to_numpy() & column.imputes_blanks)


def were_imputed(observed: pl.Series, completed: pl.Series, column: Column) -> pl.Series:
    return pl.Series(is_nonresponse(observed, column) & answers(completed, column))


def answers(series: pl.Series, column: Column) -> Mask:
    """The cells that an imputer can learn from, and so the only values that it gives."""
    if not column.is_number:
        return series.is_not_null().to_numpy() & ~holds_code(series, column.missing_codes)
    amounts = series.cast(pl.Float64).to_numpy()
    return np.isfinite(amounts) & ~np.isin(amounts, column.special_codes)


def without_codes(table: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """With blanks in place of the codes for nonresponse."""
    coded = (series for series in table if series.name in columns and columns[series.name].nonresponse_codes)
    return table.with_columns(blank(one, holds_code(one, columns[one.name].nonresponse_codes)) for one in coded)


def with_codes_back(table: pl.DataFrame, filled: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """A code that no value could replace stays as it was, unless the question turned out not to apply."""
    restored, skips = [], skipped(filled, columns)
    for name in (name for name in table.columns if name in columns and columns[name].nonresponse_codes):
        is_left = filled[name].is_null() & ~skips.get(name, pl.Series([False]))
        restored.append(table[name].zip_with(is_left, filled[name]))
    return filled.with_columns(restored)
