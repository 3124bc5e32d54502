"""A number's empirical quantiles give way to a polynomial in their normal scores (Fleishman 1978), on an asinh scale.

The chance bends of an empirical distribution are among the best clues to who was in the data. A few coefficients keep
its shape without them.
"""

import numpy as np
from numpy.polynomial import Polynomial
from scipy.optimize import brentq
from scipy.special import ndtri

from ....core.encoding import Field, Vector
from ....core.heaps import common_step, find_heaps

FEW_HOLDERS, FINE_SHARE = 10, 0.3  # where fewer rows have a value that few hold, the values are points of a scale
FEWEST_AMOUNTS = 30
HEAP_SHARE = 0.01  # a smaller heap may be chance
DEGREES = (3, 5, 7, 11, 17)
KOLMOGOROV = 1.0
"""In roots of the rows. A sample mostly lies within this of its own distribution. The last degree is allowed twice."""
SCALES = (0.01, 0.1, 1, 10)  # in median amounts: from nearly a logarithm to nearly the amounts themselves


def smooth_quantiles(amounts: Vector, field: Field) -> Vector:
    """Each amount moves to the curve at its rank. Heaps stay, and so do the mean, the range and the grid.

    A shape that no curve follows, such as two modes far apart, is no chance, and is left as it is.
    """
    distinct, counts = np.unique(amounts, return_counts=True)
    free = np.flatnonzero(~np.isin(amounts, find_heaps(amounts, HEAP_SHARE, FEW_HOLDERS)))
    free = free[np.argsort(amounts[free], kind="stable")]
    if counts[counts < FEW_HOLDERS].sum() < FINE_SHARE * len(amounts) or len(np.unique(amounts[free])) < FEWEST_AMOUNTS:
        return amounts
    ordered, step = amounts[free], common_step(distinct, field.decimals)
    for degree in DEGREES:
        curve = min((_curve(ordered, degree, scale) for scale in SCALES), key=lambda one: _distance(ordered, one))
        if _distance(ordered, curve) <= KOLMOGOROV * (1 + (degree == DEGREES[-1])) / np.sqrt(len(ordered)):
            smoothed = amounts.copy()
            smoothed[free] = np.round(curve / step) * step if step else curve
            return smoothed
    return amounts


def _curve(ordered: Vector, degree: int, scale: float) -> Vector:
    scale *= float(np.median(np.abs(ordered[ordered != 0])))
    scores = ndtri((np.arange(len(ordered)) + 0.5) / len(ordered))
    fitted = np.sort(Polynomial.fit(scores, np.arcsinh(ordered / scale), degree)(scores))

    def shifted(by: float) -> Vector:
        return np.clip(np.sinh(fitted + by) * scale, ordered[0], ordered[-1])

    reach = np.ptp(fitted) + np.ptp(np.arcsinh(ordered / scale))
    return shifted(brentq(lambda by: shifted(by).mean() - ordered.mean(), -reach, reach, xtol=1e-6 * reach))  # pyright: ignore[reportArgumentType]


def _distance(ordered: Vector, curve: Vector) -> float:
    """Kolmogorov's, at the middle of each run of equal amounts."""
    midranks = (np.searchsorted(ordered, ordered) + np.searchsorted(ordered, ordered, "right")) / 2
    return float(np.abs(np.searchsorted(curve, ordered) - midranks).max() / len(ordered))
