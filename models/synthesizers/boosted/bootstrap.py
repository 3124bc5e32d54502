"""The Bayesian bootstrap (Rubin 1981): each column's shares are fitted to units that have random weights.

Exact shares would show one added person to an attacker who knows everyone else. These carry as much error as a new
sample's would, and since it is part of the fitted model, a longer file does not average it away.
"""

import zlib

import numpy as np

from ....core.encoding import Indices, Matrix, Vector
from ....core.heaps import FEWEST_HOLDERS
from ....core.streams import stream

NOISE_ROWS, NOISE_SHARE = 12, 0.5
"""The standard deviation of a count's further noise stays below so many rows, and below this share of the count.
Small cells tell an attacker the most, and in large ones, on which estimates rest, this is little beside sampling."""


def keyed(rng: np.random.Generator, rows: Matrix) -> np.random.Generator:
    """A stream that depends on the rows too. Under one seed, two editions' errors would otherwise cancel."""
    return stream(rng.bytes(32), [zlib.crc32(column.tobytes()) for column in rows.T])


def bootstrap_weights(values: Vector, units: Indices, rng: np.random.Generator) -> Vector:
    """Each row's weight, with a mean of one: its unit's, times a factor for its value."""
    distinct, unit_of = np.unique(units, return_inverse=True)
    _, value_of, counts = np.unique(values, return_inverse=True, return_counts=True)
    shape = (1 / NOISE_SHARE + counts / NOISE_ROWS) ** 2
    # Protection moves the rarest values anyway, so noise on them would only make a continuous number lumpy.
    factors = np.where(counts < FEWEST_HOLDERS, 1, rng.gamma(shape) / shape)
    return rng.exponential(size=len(distinct))[unit_of] * factors[value_of]
