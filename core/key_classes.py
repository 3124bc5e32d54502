"""Records that look the same to someone who knows their key variables."""

import numpy as np
import polars as pl

from .encoding import Indices


def class_sizes(keys: pl.DataFrame, units: Indices) -> Indices:
    """For each row, how many units have its combination of keys.

    A blank is a value of its own. As a wildcard, a few blanks would make every class look large.
    """
    names = [f"key{j}" for j in range(keys.width)]  # pl.col would take some real names for patterns
    table = pl.DataFrame(dict(zip(names, keys, strict=True))).with_columns(unit=pl.Series(units))
    return table.select(pl.col("unit").n_unique().over(names)).to_series().to_numpy().astype(np.intp)
