"""Predictive mean matching (Little 1988) with local residual draws (Schenker and Taylor 1996)."""

from typing import Self

import numpy as np

from ...core.encoding import Vector
from ...core.heaps import find_heaps

HEAP_SHARE = 0.02  # a donor on so common a value, such as a zero income, gives it unshifted, or the heap would dissolve
GOLDEN = (5**0.5 - 1) / 2  # its multiples, modulo 1, are a low-discrepancy sequence


class ResidualDonors:
    """A missing cell takes the residual of a donor with about the same prediction, and the nearest observed value.

    The donors' predictions must be out of fold, or the draws would vary too little.
    """

    def __init__(self, predictions: Vector, values: Vector, observed: Vector | None = None) -> None:
        """`observed` is the column that the donors were sampled from. It corrects their sampling error."""
        observed = np.sort(values if observed is None else observed)
        ranks = np.lexsort((predictions, values)).argsort()
        values = observed[((ranks + 0.5) * len(observed) / len(values)).astype(np.intp)]
        order = np.argsort(predictions, kind="stable")
        self._predictions, self._values = predictions[order], values[order]
        self._grid = np.unique(observed)
        self._on_heap = np.isin(self._values, find_heaps(observed, HEAP_SHARE, ratio=0))
        self._window = int(np.clip(len(values) ** 0.5 / 2, min(5, len(values)), 30))

    @classmethod
    def at_random(cls, values: Vector) -> Self:
        """For a column with too few values to model."""
        return cls(np.zeros(len(values)), values)

    def draw(self, predictions: Vector, balanced: bool, rng: np.random.Generator) -> Vector:
        """Balanced draws are quasi-random: spread evenly over the residuals, they have less Monte Carlo error."""
        uniform = rng.random(len(predictions))
        if balanced:
            uniform = (rng.random() + GOLDEN * np.lexsort((uniform, predictions)).argsort()) % 1
        # Among equal predictions, any donor is as near as any other.
        ends = [np.searchsorted(self._predictions, predictions, side) for side in ("left", "right")]
        first = rng.integers(ends[0], ends[1], endpoint=True) - self._window // 2
        near = first.clip(0, len(self._values) - self._window)[:, None] + np.arange(self._window)
        shifts = np.where(self._on_heap[near], 0, predictions[:, None] - self._predictions[near])
        offers = np.sort(self._values[near] + shifts, axis=1)
        drawn = offers[np.arange(len(offers)), (uniform * self._window).astype(np.intp)]
        return self._grid[np.searchsorted((self._grid[1:] + self._grid[:-1]) / 2, drawn)]


def tempered(drawn: Vector, predictions: Vector, temper: float) -> Vector:
    """The draws, winsorised and reassigned by rank so that high predictions get more of the high ones."""
    trimmed = min(int(temper * len(drawn) ** 0.5 / 1.4), (len(drawn) - 1) // 2)
    values = np.sort(drawn)
    ranks = np.argsort(drawn + temper * (predictions - drawn), kind="stable").argsort()
    return values[ranks.clip(trimmed, len(drawn) - 1 - trimmed)]
