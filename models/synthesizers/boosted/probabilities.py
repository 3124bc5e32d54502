"""From a model's fitted probabilities to draws: limits on their calibration, structural zeros, systematic sampling."""

from collections.abc import Sequence

import numpy as np

from ....core.encoding import Indices, Mask, Vector

TAIL_EXPONENTS = [0.0, 0.25, 0.5, 1.0, 2.0]
"""Early stopping leaves a small probability on what never happens, which makes absurd rows. So small probabilities
are raised to the power of 1 plus whichever of these has the highest likelihood."""
MOST_INVERSE_TEMPERATURE = 1.4
"""Temperature scaling (Guo et al. 2017) is fitted here on the training rows too, so it must not go far."""
JITTER = 5  # in ranks: without it, two columns sampled in the same order could come out correlated
LARGEST_KEY = 2.0**50  # a sort key must be a whole number that a float holds exactly


def sort_positions(strata: Sequence[Indices], count: int, rng: np.random.Generator) -> Vector:
    """Implicit stratification: each row's position from 0 to 1, sorted by each of `strata` in turn, then at random."""
    keys, size = np.zeros(count), 1.0
    for own in strata:
        if (size := size * (width := own.max() + 1)) > LARGEST_KEY / count:
            break
        keys = keys * width + own
    positions = np.empty(count)
    positions[np.argsort(keys * count + rng.permutation(count))] = np.arange(count) + JITTER * rng.random(count)
    return positions / (count + JITTER)


def systematic_sample(probabilities: Vector, nodes: Indices, positions: Vector, rng: np.random.Generator) -> Mask:
    """Systematic sampling (Madow 1949) of the rows, sorted by node and position, to cut Monte Carlo error in tables.

    Each row has exactly its own inclusion probability, but any run of rows yields its expected count, to within one.
    """
    order, chosen = np.argsort(nodes + positions), np.empty(len(positions), dtype=bool)
    chosen[order] = np.diff(np.floor(np.cumsum(probabilities[order], dtype=float) + rng.random()), prepend=0) > 0
    return chosen


def stratified_uniforms(groups: Indices, rng: np.random.Generator) -> Vector:
    """A uniform draw for each row. Within a group they are evenly spaced, in random order."""
    order, sizes = np.lexsort([rng.random(len(groups)), groups]), np.bincount(groups)
    places = np.argsort(order) - (np.cumsum(sizes) - sizes)[groups]
    return (places + rng.random(len(sizes))[groups]) / sizes[groups]


def weighted_ranks(cumulative: Vector, low: Indices, high: Indices, shares: Vector) -> Indices:
    """The rank at each share of the weight from `low` up to `high`. `cumulative` sums the weights, from zero."""
    reached = cumulative[low] + shares * (cumulative[high] - cumulative[low])
    return np.clip(np.searchsorted(cumulative, reached, "right") - 1, low, high - 1)


def zero_thresholds(outcomes: Indices, probabilities: Vector, shares: Vector) -> Vector:
    """For each outcome, the probability below which it is a structural zero: well under any at which it occurred."""
    thresholds = shares / 10
    np.minimum.at(thresholds, outcomes, probabilities.astype(float) / 2)
    return thresholds


def softmax(logits: np.ndarray) -> np.ndarray:
    """Down each column. Unlike SciPy's, it never gives zero, so each probability has a logarithm."""
    raised = np.exp(np.maximum(logits - logits.max(axis=0), -30))
    return raised / raised.sum(axis=0)
