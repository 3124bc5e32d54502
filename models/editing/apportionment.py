"""Apportionment by cumulative rounding: a whole number is divided in given proportions."""

import numpy as np

from ...core.encoding import Matrix, Vector


def apportion(totals: Vector, sizes: Matrix) -> Matrix:
    """Whole numbers in the proportions of each row of `sizes`, which add up to that row's total exactly."""
    running = np.cumsum(sizes, axis=1)
    return np.diff(np.round(running / running[:, -1:] * totals[:, None]), axis=1, prepend=0)
