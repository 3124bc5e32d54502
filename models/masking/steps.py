"""Local suppression, which makes real records harder to recognise."""

from itertools import combinations

import polars as pl

from ...core.encoding import Indices, Mask
from ...core.units import class_sizes

MOST_CHOICES = 30
"""How many sets of keys of each size suppression tries."""


def suppress(keys: pl.DataFrame, units: Indices, fewest: int) -> pl.DataFrame:
    """Blanks key cells until every combination is shared by `fewest` units, or is wholly blank.

    A record loses as few keys as this greedy search can manage, and those with the most values first.
    """
    order = sorted(range(keys.width), key=lambda j: -keys.to_series(j).n_unique())
    for size in range(1, keys.width + 1):
        for chosen, _ in zip(combinations(order, size), range(MOST_CHOICES), strict=False):
            exposed = class_sizes(keys, units) < fewest
            if not exposed.any():
                return keys
            hidden = size == keys.width or class_sizes(_without(keys, chosen, exposed), units) >= fewest
            keys = _without(keys, chosen, exposed & hidden)
    return keys


def blank(series: pl.Series, rows: Mask) -> pl.Series:
    return series.zip_with(pl.Series(~rows), series.clear(len(series)))


def _without(keys: pl.DataFrame, chosen: tuple[int, ...], rows: Mask) -> pl.DataFrame:
    return keys.with_columns(blank(keys.to_series(j), rows) for j in chosen)
