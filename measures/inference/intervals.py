"""Estimates with their bounds. `z` sets the confidence of each one-sided bound: 1.645 for 95%.

Rows of one unit, and several attacks on one person, are not independent, so every variance is taken over units. Where
fits are pooled, a unit is on both sides of a comparison, and the bounds allow for that correlation.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ...core.encoding import Indices, Vector


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def exactly(cls, value: float) -> "Estimate":
        return cls(value, value, value)

    @classmethod
    def around(cls, value: float, error: float, z: float) -> "Estimate":
        return cls(value, value - z * error, value + z * error)

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(part * factor for part in self))

    def as_share(self) -> "Estimate":
        """Within 0 and 1. A value below zero is luck, so it keeps the full distance to its upper bound."""
        value, low, high = self
        return Estimate(*np.clip([value, low, high - np.minimum(value, 0)], 0, 1).tolist())


UNKNOWN = Estimate(np.nan, np.nan, np.nan)
CLEAR_Z = 2.8
"""For showing that a risk is there. Many checks may try, so each may be wrong only once in 400 times. It does not grow
with the tries, or a leak would get easier to pass."""


def z_for(confidence: float, tries: int = 1) -> float:
    """With the Bonferroni correction for `tries`, as each is one more chance to pass by luck."""
    return -NormalDist().inv_cdf((1 - confidence) / tries)


def bonferroni(z: float, comparisons: int) -> float:
    return z_for(NormalDist().cdf(z), comparisons)


def variance_of_mean(values: Vector, units: Indices) -> float:
    """Cluster-robust."""
    return float(np.square(np.bincount(units, values - values.mean())).sum()) / len(values) ** 2


def correlation_of_means(first: Vector, first_units: Indices, second: Vector, second_units: Indices) -> float:
    """Cluster-robust. It is zero unless some unit is in both."""
    if not len(first) or not len(second):
        return 0.0
    count = max(first_units.max(), second_units.max()) + 1
    ours, theirs = (
        np.bincount(units, values - values.mean(), count)
        for values, units in ((first, first_units), (second, second_units))
    )
    return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) or 1))


def _error_of_difference(first: float, second: float, correlation: float) -> float:
    return float(np.sqrt(max(0.0, first**2 + second**2 - 2 * correlation * first * second)))


def rate(successes: np.ndarray, units: Indices, z: float) -> Estimate:
    """The share of the attacks made that succeeded, with Wilson's (1927) bounds on their effective sample size."""
    if not len(successes):
        return UNKNOWN
    share, variance = float(successes.mean()), variance_of_mean(successes.astype(float), units)
    count = min(len(successes), share * (1 - share) / variance) if variance > 0 else int((np.bincount(units) > 0).sum())
    return wilson(share, count, z)


def wilson(share: float, count: float, z: float) -> Estimate:
    centre = (share * count + z**2 / 2) / (count + z**2)
    half_width = z / (count + z**2) * np.sqrt(count * share * (1 - share) + z**2 / 4)
    return Estimate(share, min(share, centre - half_width), max(share, centre + half_width))


def excess(training: Estimate, holdout: Estimate, correlation: float = 0.0) -> Estimate:
    """The difference of two estimates, with Newcombe's (1998) bounds."""
    value = training.value - holdout.value
    down = _error_of_difference(training.value - training.low, holdout.high - holdout.value, correlation)
    up = _error_of_difference(training.high - training.value, holdout.value - holdout.low, correlation)
    return Estimate(value, value - down, value + up)


def normalised_excess(training: Estimate, holdout: Estimate, correlation: float = 0.0) -> Estimate:
    """Normalised excess risk, (r_training - r_holdout) / (1 - r_holdout), as in Anonymeter (Giomi et al. 2023)."""
    seen, unseen = (Estimate(1 - one.value, max(0.0, 1 - one.high), 1 - one.low) for one in (training, holdout))
    if not unseen.value > 0 or not unseen.low > 0:
        return UNKNOWN
    if not seen.low > 0:
        return Estimate(1 - seen.value / unseen.value, 1 - seen.high / unseen.low, 1.0).as_share()
    # It is one less the ratio of the two failure rates. In logs, the bounds hold even when failures are few.
    value, low, high = np.exp(excess(Estimate(*np.log(seen)), Estimate(*np.log(unseen)), correlation))
    return Estimate(1 - value, 1 - high, 1 - low).as_share()


def mean_difference(members: Vector, others: Vector, member_units: Indices, other_units: Indices, z: float) -> Estimate:
    if not len(members) or not len(others):
        return UNKNOWN
    ours, theirs = np.sqrt([variance_of_mean(members, member_units), variance_of_mean(others, other_units)])
    error = _error_of_difference(ours, theirs, correlation_of_means(members, member_units, others, other_units))
    return Estimate.around(float(members.mean() - others.mean()), error, z)


def auc(members: Vector, others: Vector, member_units: Indices, other_units: Indices, z: float) -> Estimate:
    """The area under the ROC curve, ties counted as half, with the variance of DeLong et al. (1988)."""
    if not len(members) or not len(others):
        return UNKNOWN
    above, below = _placements(members, others), _placements(others, members)
    value, _, high = mean_difference(above, below, member_units, other_units, z)
    return Estimate.around(float(above.mean()), high - value, 1).as_share()


def true_positive_rate(
    fpr: float, members: Vector, others: Vector, member_units: Indices, other_units: Indices, z: float
) -> Estimate:
    """The true-positive rate at the false-positive rate `fpr` (Carlini et al. 2022).

    The threshold is itself estimated, so its uncertainty is added to that of the members' share.
    """
    if not len(members) or not len(others):
        return UNKNOWN
    ordered = np.sort(others)
    higher, level = (1 - np.searchsorted(ordered, members, side) / len(others) for side in ("right", "left"))

    def found(at: float) -> Vector:
        """Members tied with the threshold count in proportion."""
        return np.where(level > higher, np.clip((at - higher) / np.maximum(level - higher, 1e-12), 0, 1), higher < at)

    share = rate(found(fpr), member_units, z)
    is_alarm = np.argsort(np.argsort(-others, kind="stable")) < max(1, fpr * len(others))
    cut = rate(is_alarm, other_units, z)
    fewest, most = (found(fpr * bound / cut.value).mean() for bound in (cut.low, cut.high))
    if fpr * cut.low / cut.value * len(others) < 1:  # the threshold may lie beyond the highest control
        fewest = 0.0
    correlation = correlation_of_means(found(fpr), member_units, is_alarm.astype(float), other_units)
    down = _error_of_difference(share.value - share.low, share.value - fewest, correlation)
    up = _error_of_difference(share.high - share.value, most - share.value, correlation)
    return Estimate(share.value, share.value - down, share.value + up).as_share()


def _placements(scores: Vector, rivals: Vector) -> Vector:
    ordered = np.sort(rivals)
    return (np.searchsorted(ordered, scores) + np.searchsorted(ordered, scores, "right")) / (2 * len(rivals))


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    """Of independent estimates."""
    values, lows, highs = np.array(estimates).T
    down, up = (float(np.linalg.norm(reach)) / len(values) for reach in (values - lows, highs - values))
    return Estimate(float(values.mean()), values.mean() - down, values.mean() + up)


def worst(estimates: Sequence[Estimate], z: float) -> Estimate:
    """The largest of several. All must pass (an intersection-union test), so the upper bound needs no adjustment.

    Any one could fail by chance, so the lower bound gets the Bonferroni correction.
    """
    values, lows, highs = np.array(estimates).T
    lows = values - (values - lows) * bonferroni(z, len(estimates)) / z
    return Estimate(float(values.max()), float(lows.max()), float(highs.max()))
