"""The Bayesian bootstrap (Rubin 1981): each column's shares are fitted to units that have random weights.

Exact shares would show one added person to an attacker who knows everyone else. These carry as much error as a new
sample's would, and since it is part of the fitted model, a longer file does not average it away.
"""

import zlib

import numpy as np

from ....core.encoding import Indices, Matrix, Vector
from ....core.streams import stream


def keyed(rng: np.random.Generator, rows: Matrix) -> np.random.Generator:
    """A stream that depends on the rows too. Under one seed, two editions' errors would otherwise cancel."""
    return stream(rng.bytes(32), [zlib.crc32(column.tobytes()) for column in rows.T])


def unit_weights(units: Indices, rng: np.random.Generator) -> Vector:
    """Each row's weight, with a mean and a variance of one. A unit's rows share theirs."""
    distinct, which = np.unique(units, return_inverse=True)
    return rng.exponential(size=len(distinct))[which]


def weighted_ranks(cumulative: Vector, low: Indices, high: Indices, shares: Vector) -> Indices:
    """The rank at each share of the weight from `low` up to `high`. `cumulative` sums the weights, from zero."""
    reached = cumulative[low] + shares * (cumulative[high] - cumulative[low])
    return np.clip(np.searchsorted(cumulative, reached, "right") - 1, low, high - 1)
