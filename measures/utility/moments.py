"""Sano and Minami's errors of observations (MAEO), means (MAEM) and correlations (MAEC). Lower is better."""

from collections.abc import Sequence

import numpy as np

from ...core.encoding import Field, Matrix, Vector


def moment_errors(real: Matrix, synthetic: Matrix, fields: Sequence[Field]) -> dict[str, float]:
    """`maeo`, `maem` and `maec` over the numbers' amounts, each with its `_median` and its count of `_dropped` terms.

    A term is dropped where it is undefined: a blank, a special code, a real value of zero, a constant column.
    A measure with no term is left out. MAEO pairs rows by position, which is arbitrary unless they are reconstructed.
    """
    x, y = _amounts(real, fields), _amounts(synthetic, fields)
    paired, width = min(len(x), len(y)), x.shape[1]
    with np.errstate(divide="ignore", invalid="ignore"):
        observations = np.abs(1 - y[:paired] / x[:paired]).ravel()
        means = np.abs(1 - _means(y) / _means(x))
        correlations = np.abs(_correlations(x) - _correlations(y))[np.triu_indices(width, 1)]
    errors = _summary("maeo", observations) | _summary("maem", means) | _summary("maec", correlations)
    if "maec" in errors:
        errors["maec"] *= (width - 1) / (width + 1)  # the paper sums r(r-1)/2 terms and divides by r(r+1)/2
    return errors


def _amounts(rows: Matrix, fields: Sequence[Field]) -> Matrix:
    numbers = [j for j, field in enumerate(fields) if not field.is_category]
    amounts = [np.where(fields[j].is_amount(rows[:, j]), rows[:, j], np.nan) for j in numbers]
    return np.reshape(amounts, (len(numbers), len(rows))).T


def _means(amounts: Matrix) -> Vector:
    return np.nansum(amounts, axis=0) / (~np.isnan(amounts)).sum(axis=0)


def _correlations(amounts: Matrix) -> Matrix:
    """Pearson's, each over the rows that have both cells."""
    observed = (~np.isnan(amounts)).astype(float)
    centred = np.nan_to_num(amounts - _means(amounts))
    counts, sums, squares = observed.T @ observed, centred.T @ observed, np.square(centred).T @ observed
    variation = squares - sums**2 / counts
    variation[variation <= 1e-10 * squares] = np.nan  # constant, but for rounding
    return (centred.T @ centred - sums * sums.T / counts) / np.sqrt(variation * variation.T)


def _summary(name: str, terms: Vector) -> dict[str, float]:
    kept = terms[np.isfinite(terms)]
    if not len(kept):
        return {}
    dropped = float(len(terms) - len(kept))
    return {name: float(kept.mean()), f"{name}_median": float(np.median(kept)), f"{name}_dropped": dropped}
