"""Which moments of a column with the earlier ones are worth matching: those that the real rows show clearly.

A regression with a two-way interaction depends on moments of up to the third order. Each one that is matched passes
on its sampling error, which tells a little about who is in the data, so the unclear ones are left to the model.
"""

from typing import NamedTuple

import numpy as np

from ....core.encoding import Indices, Mask, Vector

CLEAR_PAIR, CLEAR_TRIPLE = 2.5, 3.0  # in standard errors. There are far more triples, to seem clear by chance
CLEAR_PARTIAL, LEAST_CORRELATION = 3.3, 0.2  # two more chances for a triple, so they are taken only where they differ
MISSED_PAIR, MISSED_TRIPLE = 3.0, 3.5  # a model that is so far from a moment is wrong, and not merely smoother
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
    """With the square of its rank last, if it has one. For drawn rows, the mean of two draws."""


class Evidence(NamedTuple):
    units: int
    """Among the real rows that are compared."""
    share: float
    """Of all real rows that those are."""
    caution: float
    """The user's, and what a small table adds to it."""
    has_triples: bool = True


class Moments(NamedTuple):
    factors: Indices
    """(3, moments): an own score and two earlier ones, to be multiplied."""
    gaps: Vector
    """The real mean less the drawn one."""
    errors: Vector
    """The standard deviation of one row's influence on it."""


def choose_moments(real: Scored, drawn: Scored, has_square: bool, evidence: Evidence) -> tuple[Indices, Vector, Vector]:
    """Their factors, the gaps to close, and the caution with which to close each."""
    units, plain = evidence.units, len(real.own) - has_square
    noise = np.sqrt(1 / units + 0.5 / drawn.own.shape[1])
    pairs, clarity = _pairs(real, drawn, plain, units, noise)
    crossed = 1 + np.argsort(-clarity[:plain, 1:].max(axis=0), kind="stable")[:MOST_CROSSED]
    triples = _triples(real, drawn, plain, crossed, units, noise) if evidence.has_triples else []
    factors, gaps, errors = (np.hstack(parts) for parts in zip(pairs, *triples, strict=True))
    misses, excess = np.abs(gaps) / (noise * errors), max(0, 1 - 2 * evidence.share / units / noise**2)
    kept = 1 - SHRINKAGE * excess / np.maximum(misses, 1e-6) ** 2  # James and Stein's factor
    order = np.argsort(-misses - (factors[2] == 0), kind="stable")  # there is most use for the pairs
    worst = order[kept[order] > 0][: min(MOST_MOMENTS, units // UNITS_PER_MOMENT)]
    return factors[:, worst], (kept * gaps)[worst], np.where(misses[worst] < MISSED_PAIR, evidence.caution, 0.0)


def _pairs(real: Scored, drawn: Scored, plain: int, units: int, noise: float) -> tuple[Moments, np.ndarray]:
    """Also gives every pair's correlation in standard errors. A square with another score counts as a triple."""
    means, deviations = _products(real.own, real.earlier)
    gaps, clarity = means - drawn.own @ drawn.earlier.T / drawn.own.shape[1], np.abs(means) / deviations * units**0.5
    squares = np.minimum(means**2, 0.9)  # a strong correlation is known more exactly than its product's variance says
    errors = deviations * (1 - squares) / np.sqrt(1 + squares)
    is_clear = clarity > np.where(np.arange(len(means)) < plain, CLEAR_PAIR, CLEAR_TRIPLE)[:, None]
    is_wanted = is_clear | (np.abs(gaps) > MISSED_PAIR * noise * errors)
    is_wanted[:, 0] = False
    own, one = np.nonzero(is_wanted)
    return Moments(np.array([own, one, 0 * one]), gaps[own, one], errors[own, one]), clarity


def _triples(real: Scored, drawn: Scored, plain: int, crossed: Indices, units: int, noise: float) -> list[Moments]:
    ours, theirs, found = real.earlier[crossed], drawn.earlier[crossed], []
    correlations = np.clip(ours @ ours.T / ours.shape[1], -0.9, 0.9) * (1 - np.eye(len(ours)))
    for score in range(plain):
        means, errors = _products(ours * real.own[score], ours)
        gaps = means - (theirs * drawn.own[score]) @ theirs.T / theirs.shape[1]
        is_clear = _is_clear(means, errors / units**0.5, correlations)
        one, other = np.nonzero(np.triu(is_clear | (np.abs(gaps) > MISSED_TRIPLE * noise * errors)))
        factors = np.array([np.full(len(one), score), crossed[one], crossed[other]])
        found.append(Moments(factors, gaps[one, other], errors[one, other]))
    return found


def _is_clear(means: np.ndarray, errors: np.ndarray, correlations: np.ndarray) -> Mask:
    """The product of two related scores is mostly the square of either, whose noise can hide an interaction.

    So it is also tried with one of them taken out of the other. If that is clear, the square is matched too.
    """
    partial = np.abs(means - correlations * means.diagonal()) * np.sqrt((1 + correlations**2) / (1 - correlations**2))
    is_hidden = (partial > CLEAR_PARTIAL * errors) & (np.abs(correlations) > LEAST_CORRELATION)
    return (np.abs(means) > CLEAR_TRIPLE * errors) | is_hidden | is_hidden.T | np.diag(is_hidden.any(axis=0))


def _products(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation of each row of `left` times each row of `right`."""
    means, squares = left @ right.T / left.shape[1], np.square(left) @ np.square(right).T / left.shape[1]
    return means, np.sqrt(np.maximum(squares - means**2, LEAST_VARIANCE))
