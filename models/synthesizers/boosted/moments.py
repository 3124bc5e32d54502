"""Which moments of a column with the earlier ones are worth matching: those that the real rows show clearly.

A regression with a two-way interaction depends on moments of up to the third order. Each one that is matched passes
on its sampling error, which tells a little about who is in the data, so the unclear ones are left to the model.
"""

from typing import NamedTuple

import numpy as np

from ....core.encoding import Indices, Vector

CLEAR_PAIR, CLEAR_TRIPLE = 2.5, 3.0  # in standard errors. There are far more triples to err by chance
MISSED_PAIR, MISSED_TRIPLE = 3.0, 3.5  # an unclear moment is matched if the model is so far from it
SHRINKAGE = 2.0
"""In a long table, the samples that are compared can err by more than the model does. So a gap is shrunk, and to zero
if its square is within so many times their excess variance."""
MOST_CROSSED = 48  # earlier scores whose products are tried, as the time grows with their square
MOST_MOMENTS, UNITS_PER_MOMENT = 150, 15  # for one column
LEAST_VARIANCE = 0.5  # of a product, where independent scores have 1. A cell that few rows reach would seem too sure


class Scored(NamedTuple):
    """Each is (scores, rows)."""

    earlier: np.ndarray
    """The first is a constant."""
    own: np.ndarray
    """With the square of its rank, if it has one."""


class Evidence(NamedTuple):
    units: int
    """Among the real rows that are compared."""
    share: float
    """Of all real rows that those are."""
    caution: float
    """The user's, and what a small table adds to it."""


def choose_moments(real: Scored, drawn: Scored, has_square: bool, evidence: Evidence) -> tuple[Indices, Vector]:
    """(3, moments): an own score and two earlier ones, to be multiplied. And by how much `drawn` falls short on each.

    `drawn.own` is the mean of two draws.
    """
    (units, share, _), plain, count = evidence, len(real.own) - has_square, drawn.own.shape[1]
    noise = np.sqrt(1 / units + 0.5 / count)
    excess = max(0, noise**2 - 2 * share / units)
    means, deviations = _products(real.own, real.earlier)
    gaps, clarity = means - drawn.own @ drawn.earlier.T / count, np.abs(means) / deviations * units**0.5
    squares = np.minimum(means**2, 0.9)  # a strong correlation is known more exactly than its product's variance says
    misses = np.abs(gaps) / (noise * deviations * (1 - squares) / np.sqrt(1 + squares))
    is_pair = np.arange(len(means))[:, None] < plain
    wanted = (clarity > np.where(is_pair, CLEAR_PAIR, CLEAR_TRIPLE)) | (misses > MISSED_PAIR)
    wanted[:, 0] = False
    own, one = np.nonzero(wanted)
    found = [(own, one, 0 * one, gaps[own, one], misses[own, one])]

    crossed = 1 + np.argsort(-clarity[:plain, 1:].max(axis=0), kind="stable")[:MOST_CROSSED]
    ours, theirs = real.earlier[crossed], drawn.earlier[crossed]
    for score in range(plain):
        means, deviations = _products(ours * real.own[score], ours)
        gaps = means - (theirs * drawn.own[score]) @ theirs.T / count
        misses = np.abs(gaps) / (noise * deviations)
        wanted = (np.abs(means) / deviations * units**0.5 > CLEAR_TRIPLE) | (misses > MISSED_TRIPLE)
        one, other = np.nonzero(np.triu(wanted))
        found.append((np.full(len(one), score), crossed[one], crossed[other], gaps[one, other], misses[one, other]))
    *moments, gaps, misses = map(np.concatenate, zip(*found, strict=True))
    kept = 1 - SHRINKAGE * excess / np.maximum(misses * noise, 1e-9) ** 2  # James and Stein's factor
    order = np.argsort(-misses - (moments[2] == 0), kind="stable")  # there is most use for the pairs
    worst = order[kept[order] > 0][: min(MOST_MOMENTS, units // UNITS_PER_MOMENT)]
    return np.array(moments)[:, worst], (kept * gaps)[worst]


def _products(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of each row of `left` times each row of `right`."""
    means, squares = left @ right.T / left.shape[1], np.square(left) @ np.square(right).T / left.shape[1]
    return means, np.sqrt(np.maximum(squares - means**2, LEAST_VARIANCE))
