"""Synthetic weights are drawn like any other number, and then scaled to the population."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ...core.columns import Columns, with_role
from ...core.encoding import Encoding, Indices, Vector, as_code
from ...core.errors import InputError

MOST_STEPS = 50
"""Newton's method converges long before this, if the totals agree with each other."""
CLOSE_ENOUGH = 1e-6

Totals = dict[str, dict[str, float]]
"""For each column, the population in each of its levels."""


def raking_factors(table: pl.DataFrame, weights: Vector, units: Indices, totals: Totals) -> Vector:
    """Raking (Deville and Särndal 1992): the factors that meet the totals. A household's members share one."""
    from scipy import sparse

    cells = [(name, level, total) for name, levels in totals.items() for level, total in levels.items()]
    codes = {name: as_code(table[name]) for name in totals}
    indicators = ((codes[name] == level).fill_null(False).to_numpy() for name, level, _ in cells)
    inside = sparse.hstack([sparse.csc_array(indicator[:, None] * 1.0) for indicator in indicators])
    counted = sparse.csr_array((weights, (units, np.arange(len(units))))) @ inside
    if len(empty := np.flatnonzero(counted.sum(axis=0) <= 0)):
        raise InputError(
            f"synthesis.totals.{cells[empty[0]][0]}: a listed level has no rows. Check its spelling, or merge it."
        )
    shares = sparse.csr_array((1 / np.bincount(units)[units], (units, np.arange(len(units))))) @ inside
    targets, multipliers = np.array([total for *_, total in cells]), np.zeros(len(cells))
    for _ in range(MOST_STEPS):  # Newton's method, on factors of the form exp(shares . multipliers)
        factors = np.exp(shares @ multipliers)
        residuals = targets - counted.T @ factors
        if np.abs(residuals / targets).max() < CLOSE_ENOUGH:
            return factors[units]
        step = np.linalg.lstsq((counted.T @ sparse.diags_array(factors) @ shares).toarray(), residuals, rcond=1e-10)[0]
        multipliers += step / max(1.0, np.abs(shares @ step).max())
    raise InputError("synthesis.totals: no weights meet them all. Check that each column's totals add up to the same.")


class WeightTargets(NamedTuple):
    units: Indices
    strata: Indices
    """Both give one number for each row."""
    stratum_totals: Vector | None
    totals: Totals


def scale_weights(
    table: pl.DataFrame, columns: Columns, encoding: Encoding, scaling: WeightTargets, rng: np.random.Generator
) -> pl.DataFrame:
    """The first weight is brought to each stratum's total, and then raked. Any further one is scaled along with it."""
    units, strata, stratum_totals, totals = scaling
    names = [name for name in with_role(columns, "weight") if name in encoding.names]
    encoding = encoding.only([encoding.names.index(name) for name in names])
    if not names or (stratum_totals is None and not totals):
        return table
    weights = encoding.encode(table)
    counts = np.column_stack([field.is_amount(weights[:, j]) for j, field in enumerate(encoding.fields)])
    first, factors = np.where(counts[:, 0], weights[:, 0], 0), np.ones(table.height)
    if stratum_totals is not None:
        drawn = np.bincount(strata, first, len(stratum_totals))
        factors = (stratum_totals / np.where(drawn, drawn, 1))[strata]
    if totals:
        factors *= raking_factors(table, first * factors, units, totals)
    # Rounding at random keeps the totals. It is the same for a whole household, whose weights may have to be equal.
    steps = np.array([0 if field.decimals is None else 10.0**-field.decimals for field in encoding.fields])
    # A further weight that is the same for everyone, such as a country's, must not come to differ by stratum.
    is_constant = (np.ptp(weights, axis=0) == 0) & (np.arange(len(names)) > 0)
    scaled = weights * np.where(is_constant, first @ factors / max(first.sum(), 1e-300), factors[:, None])
    scaled += ~is_constant * np.outer(rng.uniform(-0.5, 0.5, units.max() + 1)[units], steps)
    table = table.with_columns(encoding.decode(np.where(counts & (weights > 0), np.maximum(scaled, steps), weights)))
    if not np.isclose(encoding.encode(table)[counts[:, 0], 0].sum(), first @ factors, rtol=0.02):
        remedy = "Widen its min and max, make it a number with more decimals, or ask for another number of rows."
        raise InputError(f"{encoding.names[0]}: the weights cannot reach their total. {remedy}")
    return table
