"""Least squares and the logit on a design matrix, with model-based and sandwich standard errors.

The logit has Firth's (1993) penalty. It hardly moves a well-supported estimate, and keeps one finite where a small
group happens to have only one outcome.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, stdtrit

from ...core.encoding import Indices, Matrix, Vector

COLLINEAR = 1e-8  # of a column's length: with less that is its own, it is a sum of the columns before it
LEAST_RESIDUAL = 1e-6  # of the response's standard deviation, so that an identity is not judged on rounding errors
MOST_STEPS, LONGEST_STEP, SHORTEST_STEP = 100, 5, 1e-6  # in log odds


class Fit(NamedTuple):
    """Each member has one entry for each of the design's columns in `kept`."""

    kept: Indices
    estimates: Vector
    half_widths: Vector
    """Of the usual 95% intervals, which are cluster-robust where units have several rows."""
    variances: Vector
    """For tests: they also hold under unequal variances and high leverage (HC3, MacKinnon and White 1985)."""
    freedom: Vector
    """Satterthwaite's, for those variances. It is low where a few units decide an estimate."""


def estimate(design: Matrix, response: Vector, units: Indices, weights: Vector, is_logit: bool) -> Fit | None:
    """None with too few rows, or a constant response. Collinear columns are left out, the later ones first."""
    labels, units = np.unique(units, return_inverse=True)
    if len(design) <= design.shape[1] or len(labels) < 2 or not np.ptp(response):
        return None
    kept, weights = _independent_columns(design), weights / weights.mean()
    basis, triangle = np.linalg.qr(design[:, kept])
    rows, count, residual_df = len(basis), len(labels), len(basis) - len(kept)
    if is_logit:
        found = _firth(basis, response, weights)
        fitted = expit(basis @ found)
        information, dispersion = weights * fitted * (1 - fitted), 1.0
    else:
        found = _inverse(basis, weights) @ (basis.T @ (weights * response))
        fitted, information = basis @ found, weights
        dispersion = max(weights @ (response - fitted) ** 2 / residual_df, LEAST_RESIDUAL**2 * response.var())
    back, solved = np.linalg.inv(triangle), basis @ _inverse(basis, information)
    effects, leverage = solved @ back.T, information * (solved * basis).sum(axis=1)  # (rows, terms), (rows,)

    def by_unit(residuals: Vector) -> Matrix:
        """(terms, units): each unit's squared influence on each estimate."""
        return np.square([np.bincount(units, column * weights * residuals) for column in effects.T])

    # The sandwich collapses for a group that has one outcome, or one unit, so the model's own variance is its floor.
    plain = dispersion * (weights * information) @ np.square(effects)
    if count < rows:
        clustered = by_unit(response - fitted).sum(axis=1) * count / (count - 1)
        half_widths = stdtrit(count - 1, 0.975) * np.sqrt(np.maximum(clustered, plain))
    else:
        half_widths = stdtrit(residual_df, 0.975) * np.sqrt(plain)
    squares = by_unit((response - fitted) / np.maximum(1 - leverage, 0.01))
    variances = np.maximum(squares.sum(axis=1), plain)
    freedom = 2 / np.maximum(np.square(squares / variances[:, None]).sum(axis=1), 2 / (count - 1))
    return Fit(kept, back @ found, half_widths, variances, freedom)


def _independent_columns(design: Matrix) -> Indices:
    """Gram-Schmidt, on a triangle that has the design's geometry and few rows."""
    left, kept = np.asarray(np.linalg.qr(design, mode="r")), []
    for j, length in enumerate(np.linalg.norm(left, axis=0)):
        if (own := np.linalg.norm(left[:, j])) > COLLINEAR * length:
            left = left - np.outer(left[:, j], left[:, j] @ left) / own**2
            kept.append(j)
    return np.array(kept, dtype=np.intp)


def _inverse(basis: Matrix, weights: Vector) -> np.ndarray:
    return np.linalg.inv((basis.T * weights) @ basis)


def _firth(basis: Matrix, response: Vector, weights: Vector) -> Vector:
    """Fisher scoring, in which each row also counts as half its leverage of either outcome."""
    found = np.zeros(basis.shape[1])
    for _ in range(MOST_STEPS):
        fitted = expit(basis @ found)
        spread = fitted * (1 - fitted)
        leverage = weights * spread * (basis @ _inverse(basis, weights * spread) * basis).sum(axis=1)
        score = basis.T @ (weights * (response - fitted) + leverage * (0.5 - fitted))
        step = _inverse(basis, (weights + leverage) * spread) @ score
        length = np.abs(basis @ step).max()
        found += step * LONGEST_STEP / max(length, LONGEST_STEP)
        if length < SHORTEST_STEP:
            break
    return found
