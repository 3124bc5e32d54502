"""Top-coding for a column that is computed, and so never passes through a smoother of its own."""

import numpy as np

from ....core.encoding import Field, Indices, Mask, Vector
from ..smoothing import Tail

PRECISION = 1e-6
"""Of a number that was once stored in single precision, or printed with seven digits."""


class Limits:
    """Ordinary parts can add up to one unit's extreme value. This allows only what a smoother could have given."""

    def __init__(self, values: Vector, units: Indices, field: Field, min_units: int, is_open: bool = False) -> None:
        """An open column follows one other, whose own top-coding bounds it. It must only avoid the real extremes."""
        held, self._field, self._is_open = field.is_amount(values), field, is_open
        self._tails = {sign: Tail.of(sign * values[held], units[held], min_units) for sign in (1, -1)}

    def apply(self, values: Vector) -> tuple[Vector, Mask]:
        """The values, top-coded where they were outside, and which those were."""
        held, outside = self._field.is_amount(values), np.zeros(len(values), dtype=bool)
        for (sign, tail), bound in zip(self._tails.items(), (self._field.high, self._field.low), strict=True):
            highest = np.inf if self._is_open else tail.pooled + tail.spread
            highest = highest if bound is None else min(highest, sign * bound)
            # A computed fraction differs from the stored one in its last digits, and is the same value all the same.
            slack = 0 if self._field.decimals == 0 else PRECISION * np.abs(values)
            low, high = sign * values - slack, sign * values + slack
            is_real = np.searchsorted(tail.real, low) < np.searchsorted(tail.real, high, "right")
            beyond = held & ((low > highest) | is_real)
            values, outside = np.where(beyond, sign * tail.cutoff, values), outside | beyond
        return values, outside
