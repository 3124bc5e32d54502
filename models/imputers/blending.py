"""The weight of one prediction in a blend with another, fitted on held-out cells (stacking)."""

import numpy as np

from ...core.encoding import Vector


def blend_weight(errors: Vector, steps: Vector, prior: float, prior_sd: float = 0.2) -> float:
    """The least-squares coefficient of `errors` on `steps`, shrunk to a normal prior and kept in [0, 1].

    Its variance is the sandwich estimate (White 1980), because a few large cells of a skewed column can carry the whole
    fit. By default the prior's 95% interval about 0.5 spans most of [0, 1].
    """
    if not (sum_of_squares := steps @ steps):
        return prior
    variance = np.square(steps * (errors - prior * steps)).sum() / sum_of_squares**2
    credibility = prior_sd**2 / (prior_sd**2 + variance)
    return float(np.clip(prior + credibility * (steps @ errors / sum_of_squares - prior), 0, 1))
