"""Moment matching: a synthetic table's numbers are moved onto the real means and covariances, as little as can be.

Each round takes the least displacement that would close the gaps, then puts cells back inside their bounds. As in
survey calibration, a row moves in proportion to its size, so that a village does not pay for an error in a city.
Blanks and special codes stay as they are, and so do heaps such as zero incomes.

Exact moments can give a dominant unit away, so it is the matched file that the gate must judge.
"""

from collections.abc import Sequence

import numpy as np

from ...core.encoding import Field, Mask, Matrix, Vector
from ...core.heaps import FEWEST_HOLDERS, find_heaps

MOST_ROUNDS = 300
CLOSE_ENOUGH = 1e-6
PATIENCE = 20
"""Bounds can put the moments out of reach, so it stops once so many rounds have gained under 1%."""
LEAST_KEPT = 0.2
"""Of a cell's distance from its lower bound: a small amount may shrink, but does not become a zero."""
RIDGE = 1e-6
"""Columns that add up to others make the covariances singular, and would magnify rounding errors without it."""


def match_moments(synthetic: Matrix, real: Matrix, fields: Sequence[Field]) -> Matrix:
    """A matched copy of `synthetic`, with numbers at their precision and inside their bounds."""
    matched = synthetic.copy()
    numbers = [j for j, field in enumerate(fields) if _varies(real[:, j], field) and _varies(synthetic[:, j], field)]
    if not numbers:
        return matched
    truth, values = (np.column_stack([_amounts(rows[:, j], fields[j]) for j in numbers]) for rows in (real, synthetic))
    observed = [column[~np.isnan(column)] for column in truth.T]
    bounds = np.array([_bounds(amounts, fields[j]) for amounts, j in zip(observed, numbers, strict=True)]).T
    is_heap = [np.isin(column, find_heaps(amounts)) for column, amounts in zip(values.T, observed, strict=True)]
    is_free = ~np.isnan(values) & ~np.column_stack(is_heap)
    mean, scale = np.nanmean(truth, axis=0), np.nanstd(truth, axis=0)
    moved = mean + scale * _move((values - mean) / scale, (truth - mean) / scale, is_free, (bounds - mean) / scale)
    for place, j in enumerate(numbers):
        free, field = is_free[:, place], fields[j]
        rounded = field.tidy(np.clip(_round(moved[free, place], field.decimals), *bounds[:, place]))
        matched[free, j] = np.where(field.is_amount(rounded), rounded, synthetic[free, j])  # never a special code
    return matched


def _varies(values: Vector, field: Field) -> bool:
    return not field.is_category and len(np.unique(values[field.is_amount(values)])) > 1


def _amounts(values: Vector, field: Field) -> Vector:
    return np.where(field.is_amount(values), values, np.nan)


def _bounds(amounts: Vector, field: Field) -> tuple[float, float]:
    """Declared bounds, the sign, and an extreme that many rows share. Clipping to a rarer one would reproduce it."""
    low, high = amounts.min(), amounts.max()
    if (amounts == low).sum() < FEWEST_HOLDERS:
        low = 0 if low >= 0 else -np.inf
    if (amounts == high).sum() < FEWEST_HOLDERS:
        high = 0 if high <= 0 else np.inf
    return low if field.low is None else max(low, field.low), high if field.high is None else min(high, field.high)


def _move(values: Matrix, truth: Matrix, is_free: Mask, bounds: Matrix) -> Matrix:
    """All in the real columns' standard units, in which a blank counts as the mean, zero."""
    target = np.nan_to_num(truth).T @ np.nan_to_num(truth) / np.maximum(_pairs(truth), 1) * _pairs(values)
    sizes = _sizes(values, bounds[0])
    freedom = is_free * sizes[:, None]
    shares = freedom / np.maximum(freedom.sum(axis=0), 1e-300)
    best = moved = np.nan_to_num(values)
    low = np.where(is_free, bounds[0] * (1 - LEAST_KEPT) + LEAST_KEPT * np.maximum(moved, bounds[0]), moved)
    high = np.where(is_free, bounds[1], moved)
    errors = [np.inf]
    for _ in range(MOST_ROUNDS):
        moved = np.clip(moved - shares * moved.sum(axis=0), low, high)
        residual = target - moved.T @ moved
        error = (np.abs(residual).mean() + np.abs(moved.sum(axis=0)).mean()) / len(moved)
        if error < errors[-1]:
            best = moved
        errors.append(min(error, errors[-1]))
        if error < CLOSE_ENOUGH or errors[-1] > 0.99 * errors[-PATIENCE:][0]:
            break
        # The step sizes * centred @ S changes the products by A S + S A, which is solved along A's eigenvectors.
        centred = moved - np.average(moved, axis=0, weights=sizes)
        weighted = sizes[:, None] * centred
        spreads, axes = np.linalg.eigh(centred.T @ weighted)
        residual = axes.T @ residual @ axes
        step = axes @ (residual / (spreads[:, None] + spreads + RIDGE * len(moved))) @ axes.T
        moved = np.clip(moved + weighted @ step, low, high)
    return best


def _pairs(values: Matrix) -> Matrix:
    known = (~np.isnan(values)).astype(float)
    return known.T @ known


def _sizes(values: Matrix, low: Vector) -> Vector:
    """How far each row is from its lower bounds, with a mean of one. A column without one counts the same for all."""
    room = np.where(np.isfinite(low), np.maximum(values - low, 0), 1)
    sizes = np.nan_to_num(room / np.maximum(np.nanmean(room, axis=0), 1e-12)).mean(axis=1) + 1e-3
    return sizes / sizes.mean()


def _round(moved: Vector, decimals: int | None) -> Vector:
    """Carries each rounding error on to the next cell: plain rounding would undo every shift of under half a unit."""
    if decimals is None:
        return moved
    units = moved * 10.0**decimals
    carried = np.diff(np.round(np.cumsum(units - np.round(units))), prepend=0)
    return (np.round(units) + carried) / 10.0**decimals
