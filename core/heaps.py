"""Finds the values on which a number piles up, such as no income or 40 hours."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .encoding import Vector

FEWEST_HOLDERS = 5
PROMINENCE = 3


def find_heaps(amounts: Vector, least_share: float = 0.01) -> Vector:
    """The common values that are several times as common as the values next to them."""
    values, counts = np.unique(amounts, return_counts=True)
    if len(values) < 2:
        return values
    around = np.median(sliding_window_view(np.pad(counts, 2, mode="reflect"), 5), axis=1)
    return values[(counts >= max(FEWEST_HOLDERS, least_share * len(amounts))) & (counts >= PROMINENCE * around)]
