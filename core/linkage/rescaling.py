"""A number that is in another unit or currency than in the earlier table. An attacker would convert it."""

import numpy as np
import polars as pl

from ..columns import Columns
from .columns import SAME_VALUES

MOST_PAIRS = 300  # the estimator compares each with every other
TOLERANCE = 0.01  # of a value, or of the usual size: room for rounding

Line = list[float]
"""A factor and an offset."""


def find_rescaling(ours: pl.Series, theirs: pl.Series, columns: Columns) -> Line | None:
    """The Theil-Sen line from the linked people's earlier values to their present ones, if nearly all lie on it."""
    column = columns[ours.name]
    if not (column.is_number and ours.dtype.is_numeric() and theirs.dtype.is_numeric()):
        return None
    pairs = pl.DataFrame({"x": theirs, "y": ours}).cast(pl.Float64).drop_nulls().unique(maintain_order=True)
    pairs = pairs.filter(~pl.col("y").is_in(column.special_codes))
    x, y = pairs.gather_every(1 + len(pairs) // MOST_PAIRS).to_numpy().T
    if len(np.unique(x)) < 2:
        return None
    from scipy.stats import theilslopes  # slow to import, and few linkages get this far

    factor, offset = line = np.array(theilslopes(y, x, method="joint"))[:2].tolist()
    is_on_it = np.isclose(offset + factor * x, y, TOLERANCE, TOLERANCE * np.median(np.abs(y)))
    return line if is_on_it.mean() >= SAME_VALUES else None


def rescaled(released: pl.Series, line: Line, columns: Columns) -> pl.Series:
    """In the unit and precision of our column of that name. Special codes stay as they are."""
    column, amounts, (factor, offset) = columns[released.name], released.cast(pl.Float64), line
    amounts = amounts.zip_with(amounts.is_in(column.special_codes), offset + factor * amounts)
    decimals = 0 if column.type == "integer" else column.decimals
    return amounts if decimals is None else amounts.round(decimals)
