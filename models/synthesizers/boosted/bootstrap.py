"""The Bayesian bootstrap (Rubin 1981): each column's shares are fitted to units that have random weights.

Exact shares would show one added person to an attacker who knows everyone else. These carry as much error as a new
sample's would, and since it is part of the fitted model, a longer file does not average it away.
"""

import zlib

import numpy as np

from ....core.encoding import Indices, Matrix, Vector
from ....core.heaps import FEWEST_HOLDERS
from ....core.streams import stream

NOISE_SHARE = 0.5  # of a count: the most that the standard deviation of its further noise can be
NOISE_ROOTS, NOISE_ROWS = 0.2, 30
"""Nor can it pass so many roots of the table's rows, or so many rows. So it falls on the small cells, which tell an
attacker the most. In the large ones, on which estimates rest, it is little beside sampling error."""


def keyed(rng: np.random.Generator, rows: Matrix) -> np.random.Generator:
    """A stream that depends on the rows too. Under one seed, two editions' errors would otherwise cancel."""
    return stream(rng.bytes(32), [zlib.crc32(column.tobytes()) for column in rows.T])


def bootstrap_weights(values: Vector, units: Indices, rng: np.random.Generator) -> Vector:
    """Each row's weight, with a mean of one: its unit's, times a factor for its value."""
    distinct, unit_of = np.unique(units, return_inverse=True)
    _, value_of, counts = np.unique(values, return_inverse=True, return_counts=True)
    shape = (1 / NOISE_SHARE + counts / min(NOISE_ROOTS * len(values) ** 0.5, NOISE_ROWS)) ** 2
    # Protection moves the rarest values anyway, so noise on them would only make a continuous number lumpy.
    factors = np.where(counts < FEWEST_HOLDERS, 1, rng.gamma(shape) / shape)
    return rng.exponential(size=len(distinct))[unit_of] * factors[value_of]
