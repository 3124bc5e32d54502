"""Plain effects: the linear ones that the data clearly show. They are kept whole, or analysts' intervals would miss."""

import numpy as np

from ....core.encoding import Vector

MOST_ROWS = 20_000
PASSES = 8
LOOSE = 1e-3


class Regression:
    """Ridge regression with a penalty for each slope, which MacKay's rule raises where the slope is mostly noise."""

    def __init__(self, features: np.ndarray, firmness: float) -> None:
        """`features` begin with ones, and their rows are in random order."""
        self._features = features[:MOST_ROWS].astype(float)
        self._square = self._features.T @ self._features
        # The rule itself keeps a third of the slopes that are pure noise. The more are tried, the more it must doubt.
        self._doubt = firmness * np.log(features.shape[1] + 1)

    def fit(self, target: np.ndarray) -> tuple[np.ndarray, Vector]:
        """The slopes, and how far each has proved itself, from 0 to 1."""
        target = target[:MOST_ROWS].astype(float)
        square, along = self._square, self._features.T @ target
        penalties, proved = np.ones((2, len(square)))
        for _ in range(PASSES):
            inverse = np.linalg.inv(square + np.diag(penalties))
            slopes, proved = inverse @ along, 1 - penalties * inverse.diagonal()
            left = target @ target - 2 * slopes @ along + slopes @ square @ slopes
            noise = left / max(1, len(target) - proved.sum())
            penalties = np.clip(self._doubt * proved * noise / (slopes**2 + 1e-12), LOOSE, 1e8)
            penalties[0] = LOOSE
        # A slope that has proved itself is let off most of its penalty.
        return np.linalg.solve(square + np.diag(penalties * (1 - proved) ** 3 + LOOSE), along), proved
