"""Tilting a column's fitted distribution, as little as will do, so that chosen moments take their real values.

Early stopping shrinks effects, and errors pile up from column to column. The tilt is one Metropolis step: a row gets a
second draw from the model, and takes it with a probability that is linear in what it would add to those moments. So
it works for any model, and never gives a value that the model rules out.
"""

from typing import Self

import numpy as np

from ....core.encoding import Vector
from ..stored import Array, Fitted

PENALTY, RIDGE = 0.03, 0.01
"""On the size of the tilt, and of each coefficient. A moment that the second draw can hardly change is left alone."""
CAUTION_PENALTY = 0.09  # for each unit of caution, which applies to the gaps that may be chance
NEWTON_STEPS = 4
REACH, LEAST_REACH = 3.5, 0.05  # the highest probability, in root mean squares of those that are called for


class Tilt(Fitted):
    coefficients: Array
    reach: float
    """No row changes with a higher probability, so only this share of them needs a second draw."""

    @classmethod
    def fit(cls, first: np.ndarray, changes: np.ndarray, gaps: Vector, caution: Vector) -> Self:
        """`first` is (moments, rows), and a second draw adds `changes` to it. The means are to rise by `gaps`."""
        # Either draw could have come first, so on average a row moves by half its change times its probability.
        twice, centred = 2 * first.shape[1], first - first.mean(axis=1, keepdims=True)
        covariances = (centred @ centred.T).astype(float) / first.shape[1]
        roots = np.sqrt(PENALTY + CAUTION_PENALTY * caution)
        penalties = np.outer(roots, roots) * covariances + np.diag(RIDGE * (covariances.diagonal() + 0.1))
        inverse = np.linalg.inv((changes @ changes.T).astype(float) / twice + penalties)
        coefficients = inverse @ gaps
        reach = float(np.clip(REACH * np.std(coefficients.astype(np.float32) @ changes), LEAST_REACH, 1))
        for _ in range(NEWTON_STEPS):
            probabilities = np.clip(coefficients.astype(np.float32) @ changes, -reach, reach)
            coefficients += inverse @ (gaps - changes @ probabilities / twice - penalties @ coefficients)
        return cls(coefficients=coefficients, reach=reach)

    def probabilities(self, changes: np.ndarray) -> np.ndarray:
        """That each row takes its second draw, given that it is among those that get one."""
        return np.clip(self.coefficients.astype(np.float32) @ changes / self.reach, 0, 1)
