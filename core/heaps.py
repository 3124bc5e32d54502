"""Heaping: the values on which a number piles up, such as no income or 40 hours."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .encoding import Vector

FEWEST_HOLDERS = 5  # fewer equal values may be a coincidence


def find_heaps(
    amounts: Vector, least_share: float = 0.01, fewest: float = FEWEST_HOLDERS, ratio: float = 3, mode: bool = False
) -> Vector:
    """The values that enough rows hold, and that are `ratio` times as common as the median of the five around them.

    A `ratio` of 0 finds every common value. With `mode`, only the commonest can be a heap, against both its neighbours.
    """
    values, counts = np.unique(amounts, return_counts=True)
    if len(values) < 2:
        return values
    is_heap = counts >= max(fewest, least_share * len(amounts))
    if mode:
        top = counts.argmax()
        is_heap &= (values == values[top]) & (counts >= ratio * np.pad(counts, 1)[[top, top + 2]].max())
    elif ratio:
        is_heap &= counts >= ratio * np.median(sliding_window_view(np.pad(counts, 2, mode="reflect"), 5), axis=1)
    return values[is_heap]


def common_step(distinct: Vector, decimals: int | None) -> float:
    """The step of which every value is a multiple, such as 0.5 or 100. Zero if there is none."""
    if decimals is None or np.abs(distinct).max() * 10.0**decimals >= 2**62:
        return 0.0
    return float(np.gcd.reduce(np.round(distinct * 10.0**decimals).astype(np.int64))) / 10.0**decimals
