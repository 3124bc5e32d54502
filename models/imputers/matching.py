"""From a number's best guesses to draws, by predictive mean matching."""

from typing import Self

import numpy as np

from ...core.encoding import Vector

HEAP = 0.02
"""A value that this share of the cells hold, such as a zero income or 40 hours, is a heap."""
GOLDEN = (5**0.5 - 1) / 2


class Donors:
    """A hole takes the error of a known cell whose guess was about the same, and lands on an observed value.

    The donors' guesses must come from a model that had not seen them, or the draws would vary too little.
    """

    def __init__(self, guesses: Vector, values: Vector, observed: Vector | None = None) -> None:
        """`observed` is the column that the donors were sampled from. It corrects their sampling error."""
        observed = np.sort(values if observed is None else observed)
        ranks = np.lexsort((guesses, values)).argsort()
        values = observed[((ranks + 0.5) * len(observed) / len(values)).astype(np.intp)]
        order = np.argsort(guesses, kind="stable")
        self._guesses, self._values = guesses[order], values[order]
        self._grid, counts = np.unique(observed, return_counts=True)
        self._on_heap = np.isin(self._values, self._grid[counts >= max(5, HEAP * len(observed))])
        self._window = int(np.clip(len(values) ** 0.5 / 2, min(5, len(values)), 30))

    @classmethod
    def at_random(cls, values: Vector) -> Self:
        """For a column with too few values to model."""
        return cls(np.zeros(len(values)), values)

    def draw(self, guesses: Vector, balanced: bool, rng: np.random.Generator) -> Vector:
        """Balanced draws spread evenly over their donors' errors, which removes most of their sampling noise."""
        luck = rng.random(len(guesses))
        if balanced:
            luck = (rng.random() + GOLDEN * np.lexsort((luck, guesses)).argsort()) % 1
        # Among equal guesses, any donor is as near as any other.
        ends = [np.searchsorted(self._guesses, guesses, side) for side in ("left", "right")]
        first = rng.integers(ends[0], ends[1], endpoint=True) - self._window // 2
        near = first.clip(0, len(self._values) - self._window)[:, None] + np.arange(self._window)
        shifts = np.where(self._on_heap[near], 0, guesses[:, None] - self._guesses[near])
        offers = np.sort(self._values[near] + shifts, axis=1)
        drawn = offers[np.arange(len(offers)), (luck * self._window).astype(np.intp)]
        return self._grid[np.searchsorted((self._grid[1:] + self._grid[:-1]) / 2, drawn)]


def tempered(drawn: Vector, guesses: Vector, temper: float) -> Vector:
    """The same draws, less the most extreme few, dealt out again so that high guesses get more of the high ones."""
    trimmed = min(int(temper * len(drawn) ** 0.5 / 1.4), (len(drawn) - 1) // 2)
    values = np.sort(drawn)
    ranks = np.argsort(drawn + temper * (guesses - drawn), kind="stable").argsort()
    return values[ranks.clip(trimmed, len(drawn) - 1 - trimmed)]
