"""Confidence interval overlap (Karr et al. 2006): the same regression on the real rows and on a file."""

import warnings
from itertools import product
from typing import Any

import numpy as np
from pydantic import BaseModel

from ...core.encoding import Encoding, Indices, Matrix, Vector
from ...schemas.rules.formulas import Factor, Formula
from .sample import Sample

MOST_LEVELS, FEWEST_ROWS_IN_LEVEL = 20, 10  # rarer levels have intervals too wide to tell two files apart


class Coefficient(BaseModel):
    """Each side is the estimate and the ends of its 95% interval. Terms name levels, so this stays in the vault."""

    term: str
    real: tuple[float, float, float]
    synthetic: tuple[float, float, float]

    @property
    def overlap(self) -> float:
        """1 for equal intervals, and negative for disjoint ones."""
        (_, low, high), (_, other_low, other_high) = self.real, self.synthetic
        shared = min(high, other_high) - max(low, other_low)
        return shared / 2 * (1 / (high - low) + 1 / (other_high - other_low))

    @property
    def same_sign(self) -> bool:
        return self.real[0] * self.synthetic[0] > 0


def compare_coefficients(formula: Formula, real: Sample, synthetic: Sample, encoding: Encoding) -> list[Coefficient]:
    """Least squares for a number; for a category, the logit of not being its commonest level. Complete rows only."""
    ours, theirs = (_fit(formula, sample, real.rows, encoding) for sample in (real, synthetic))
    return [Coefficient(term=term, real=ours[term], synthetic=theirs[term]) for term in ours if term in theirs]


def _fit(formula: Formula, sample: Sample, real: Matrix, encoding: Encoding) -> dict[str, tuple[float, float, float]]:
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM
    from statsmodels.regression.linear_model import OLS

    rows = sample.rows
    inputs = {"intercept": np.ones(len(rows))}
    for term in formula.terms:
        for parts in product(*(_regressors(factor, rows, real, encoding).items() for factor in term)):
            inputs[":".join(name for name, _ in parts)] = np.prod([values for _, values in parts], axis=0)
    response = sum(_regressors(formula.response, rows, real, encoding).values(), np.zeros(len(rows)))
    design = np.column_stack(list(inputs.values()))
    complete = np.isfinite(design).all(axis=1) & np.isfinite(response)
    labels, units = np.unique(sample.units[complete], return_inverse=True)
    if complete.sum() <= design.shape[1] or len(labels) < 2:
        return {}
    design, response = design[complete], response[complete]
    is_category = _is_category(formula.response, encoding)
    with warnings.catch_warnings(action="ignore"):  # separation and collinearity show in the intervals
        fitted = (GLM(response, design, Binomial()) if is_category else OLS(response, design)).fit()
        is_clustered = len(labels) < len(units)
        bounds = _cluster_robust_bounds(fitted, design, response, units) if is_clustered else fitted.conf_int()
        found = np.column_stack([fitted.params, bounds])
    estimable = np.isfinite(found).all(axis=1) & (found[:, 2] > found[:, 1]) & design.any(axis=0)
    return {term: tuple(row) for term, row, keep in zip(inputs, found.tolist(), estimable, strict=True) if keep}


def _cluster_robust_bounds(fitted: Any, design: Matrix, response: Vector, units: Indices) -> Matrix:
    """The sandwich estimator (Liang and Zeger 1986), with t on one less than the number of units.

    It collapses under separation, or for a level that one unit holds, so the model's own error is its floor.
    statsmodels' version of it fails on a logit with collinear terms.
    """
    from scipy.stats import t

    count, residuals = units.max() + 1, response - fitted.fittedvalues
    scores = np.column_stack([np.bincount(units, column * residuals) for column in design.T])  # (units, terms)
    variances = np.square(scores @ fitted.normalized_cov_params).sum(axis=0) * count / (count - 1)
    half_width = t.ppf(0.975, count - 1) * np.maximum(np.sqrt(variances), fitted.bse)
    return np.column_stack([fitted.params - half_width, fitted.params + half_width])


def _is_category(factor: Factor, encoding: Encoding) -> bool:
    return factor.function == "C" or encoding.fields[encoding.names.index(factor.column)].is_category


def _regressors(factor: Factor, rows: Matrix, real: Matrix, encoding: Encoding) -> dict[str, Vector]:
    """A number itself, or an indicator for each level but the commonest. NaN marks a row that cannot be used."""
    j = encoding.names.index(factor.column)
    field = encoding.fields[j]
    values = np.where(field.is_amount(rows[:, j]), rows[:, j], np.nan)
    if not _is_category(factor, encoding):
        return {str(factor): np.log(np.where(values > 0, values, np.nan)) if factor.function == "log" else values}
    levels, counts = np.unique(real[field.is_amount(real[:, j]), j], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    levels = levels[commonest[counts[commonest] >= FEWEST_ROWS_IN_LEVEL]]
    usable = np.where(np.isin(values, levels), 1.0, np.nan)
    names = [encoding.levels[j][int(level)] if field.is_category else f"{level:g}" for level in levels]
    return {
        f"{factor.column}[{name}]": (values == level) * usable
        for name, level in zip(names[1:], levels[1:], strict=True)
    }
