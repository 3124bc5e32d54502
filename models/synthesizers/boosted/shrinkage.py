"""Block James-Stein shrinkage (Cai and Silverman 2001) of the counts of a number's values towards a smooth curve.

That 41 people are aged 33 and only 29 are aged 34 is chance. It tells who is in the data, and nothing about the
population. Where the counts stray from the curve by far more than chance, as around a heap, they are kept.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d

from ....core.encoding import Vector
from ....core.heaps import FEWEST_HOLDERS

WINDOW = 11  # distinct values under each local quadratic; a number with fewer is a scale, whose points all matter
BLOCK = 5  # neighbouring values that are judged together, since one count alone says little
THRESHOLD = 2.0  # in Poisson variances: a block that strays by less is put on the curve
RARE_GROUPS = 20
"""Rare values are smoothed before release, so their weights need vary only as those of so many groups would."""
LEAST_KEPT = 0.1  # of a value's weight, since beside a heap the curve can dip below zero


def shrink_counts(values: Vector, weights: Vector) -> Vector:
    """The rows' weights, rescaled so that each value's total is shrunk."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) < WINDOW:
        return weights
    expected = _local_quadratic(counts)
    misfit = uniform_filter1d((counts - expected) ** 2 / np.clip(expected, 1, counts), BLOCK)
    # The curve runs through the weighted totals, so that it keeps the bootstrap's error.
    totals = np.bincount(which, weights)
    shrunk = totals + THRESHOLD / np.maximum(misfit, THRESHOLD) * (_local_quadratic(totals) - totals)
    factors = np.maximum(shrunk / totals, LEAST_KEPT)
    if (is_rare := counts < FEWEST_HOLDERS).any():
        width = max(WINDOW, is_rare.sum() // RARE_GROUPS)
        pooled = uniform_filter1d((factors * totals)[is_rare], width) / uniform_filter1d(counts[is_rare] * 1.0, width)
        factors[is_rare] = pooled * (counts / totals)[is_rare]
    return weights * factors[which]


def _local_quadratic(counts: np.ndarray) -> np.ndarray:
    """The Savitzky-Golay filter. SciPy's would bring in all of `scipy.signal`, which is slow to import."""
    powers, half = np.vander(np.arange(WINDOW), 3), WINDOW // 2
    hat = powers @ np.linalg.pinv(powers)
    inner = np.convolve(counts, hat[half], "valid")
    return np.concatenate([hat[:half] @ counts[:WINDOW], inner, hat[-half:] @ counts[-WINDOW:]])
