"""Ridge regression with automatic relevance determination (MacKay 1992): each coefficient has its own penalty.

Linear effects that the data clearly show are left almost unshrunk, or analysts' intervals would miss.
"""

import numpy as np

from ....core.encoding import Vector

MOST_ROWS, PASSES = 20_000, 8  # bound the time: there is a regression for every ordered column
LEAST_PENALTY = 1e-3  # keeps collinear indicators solvable


def ard_regression(features: np.ndarray, target: np.ndarray, regularisation: float) -> Vector:
    """The coefficients. `features` begin with ones, and their rows are in random order."""
    features, target = features[:MOST_ROWS].astype(float), target[:MOST_ROWS].astype(float)
    gram, moments = features.T @ features, features.T @ target
    # MacKay's update keeps a third of the coefficients that are pure noise, so it is made stricter the more there are.
    strictness = regularisation * np.log(len(gram) + 1)
    penalties, relevance = np.ones((2, len(gram)))
    for _ in range(PASSES):
        inverse = np.linalg.inv(gram + np.diag(penalties))
        beta, relevance = inverse @ moments, 1 - penalties * inverse.diagonal()
        noise = (target @ target - 2 * beta @ moments + beta @ gram @ beta) / max(1, len(target) - relevance.sum())
        penalties = np.clip(strictness * relevance * noise / (beta**2 + 1e-12), LEAST_PENALTY, 1e8)
        penalties[0] = LEAST_PENALTY
    relaxed = penalties * (1 - relevance) ** 3 + LEAST_PENALTY
    return np.linalg.solve(gram + np.diag(relaxed), moments).astype(float)
