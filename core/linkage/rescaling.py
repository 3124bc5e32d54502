"""A number that is in another unit or currency than in the earlier table. An attacker would convert it."""

import numpy as np
import polars as pl

from ..columns import Columns
from .columns import SAME_VALUES

MOST_PAIRS = 300  # the estimator compares each with every other
TOLERANCE = 0.01  # of a value, or of the usual size: room for rounding


def converted(released: pl.Series, theirs: pl.Series, ours: pl.Series, columns: Columns) -> pl.Series | None:
    """`released` in our unit, if a Theil-Sen line takes the linked people's earlier values to their present ones."""
    from scipy.stats import theilslopes

    column = columns[ours.name]
    if not column.is_number or not all(series.dtype.is_numeric() for series in (released, theirs, ours)):
        return None
    pairs = pl.DataFrame({"x": theirs, "y": ours}).cast(pl.Float64).drop_nulls().unique(maintain_order=True)
    pairs = pairs.filter(~pl.col("y").is_in(column.special_codes))
    x, y = pairs.gather_every(1 + len(pairs) // MOST_PAIRS).to_numpy().T
    if len(np.unique(x)) < 2:
        return None
    factor, offset = np.array(theilslopes(y, x, method="joint"))[:2].tolist()
    if np.isclose(offset + factor * x, y, TOLERANCE, TOLERANCE * np.median(np.abs(y))).mean() < SAME_VALUES:
        return None
    amounts, decimals = released.cast(pl.Float64), 0 if column.type == "integer" else column.decimals
    amounts = amounts.zip_with(amounts.is_in(column.special_codes), offset + factor * amounts)
    return amounts if decimals is None else amounts.round(decimals)
