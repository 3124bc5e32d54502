"""How far to move from one estimate towards another, judged on held-out cells."""

import numpy as np

from ...core.encoding import Vector


def best_share(errors: Vector, steps: Vector, prior: float, doubt: float = 0.2) -> float:
    """The least-squares share of `steps` that explains `errors`, shrunk to `prior` where the evidence is thin.

    `doubt` is the prior's standard deviation. The evidence is weighed by a sandwich variance, because a few large
    cells of a skewed column can carry the whole fit.
    """
    if not (size := steps @ steps):
        return prior
    variance = np.square(steps * (errors - prior * steps)).sum() / size**2
    trust = doubt**2 / (doubt**2 + variance)
    return float(np.clip(prior + trust * (steps @ errors / size - prior), 0, 1))
