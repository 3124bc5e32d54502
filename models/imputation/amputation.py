"""Amputation: which observed cells to hide, under a chosen missingness mechanism.

The logistic forms follow Muzellec, Josse, Boyer and Cuturi (2020), and patterns follow Schouten, Lugtig and Vink
(2018). Every intercept is fitted on the real scores, so that skewed columns reach their rate too.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit

from ...core.columns import Columns
from ...core.encoding import Encoding, Field, Indices, Mask, Matrix, Vector
from ...core.errors import InputError
from ...schemas.imputer_trial import AmputedData
from ...schemas.spec.imputation import Injection
from ...schemas.spec.section import did_you_mean
from .table_imputer import encode_with_mask

DRIVER_SHARE = 0.3  # of the columns stay complete under MAR, so that most can still be amputed
FEWEST_COMPLETE = 0.2  # with a smaller share of complete rows, patterns are replayed on all rows


def inject(
    table: pl.DataFrame, columns: Columns, injection: Injection, rng: np.random.Generator
) -> tuple[pl.DataFrame, AmputedData]:
    """The table with known cells emptied. Identifiers, skips and special codes are never touched."""
    encoding = Encoding.fit(table, columns)
    amputed = ampute(*encode_with_mask(table, columns, encoding), encoding.fields, injection, rng)
    emptied = (
        table[name].set(pl.Series(cells), None) if cells.any() else table[name]
        for name, cells in zip(encoding.names, amputed.cells.T, strict=True)
    )
    return table.with_columns(emptied), amputed


def ampute(
    rows: Matrix, missing: Mask, fields: Sequence[Field], injection: Injection, rng: np.random.Generator
) -> AmputedData:
    """`missing` is the nonresponse that the rows have already."""
    known = ~np.isnan(rows)
    patterns = [_positions(pattern, fields, "patterns") for pattern in injection.patterns]
    if chosen := _positions(injection.columns, fields, "columns") or [j for pattern in patterns for j in pattern]:
        known &= np.isin(np.arange(len(fields)), chosen)
    can_replay = missing[:, known.any(axis=0)].any()
    mechanism = injection.mechanism or ("patterns" if patterns else "replay" if can_replay else "mcar")
    if mechanism == "replay":
        if not can_replay:
            raise InputError("replay: there is no nonresponse to replay. Declare it, or choose another mechanism.")
        known &= missing.any(axis=0)
    if (patterns and mechanism != "patterns") or (injection.drivers and mechanism not in ("mar", "mar-sorted")):
        raise InputError("Drivers are for mar and mar-sorted, and patterns for patterns. Remove them, or choose one.")
    if not known.any():
        raise InputError("There is no known cell to hide. Choose columns that hold values.")
    scores = _scores(rows, fields, rng) * (1 if injection.tail == "high" else -1)
    match mechanism:
        case "mcar":
            cells = known & (rng.random(rows.shape) < injection.rate)
        case "mar" | "mar-sorted":
            drivers = _positions(injection.drivers, fields, "drivers") or _drivers(rows, known, fields, injection, rng)
            cells = _mar(scores[:, drivers], known, drivers, injection.rate, mechanism == "mar-sorted", rng)
        case "mnar" | "mnar-limit":
            cells = _by_column(scores, known, injection.rate, mechanism == "mnar-limit", rng)
        case "patterns":
            cells = _by_pattern(scores, known, patterns, injection.rate, rng)
        case "replay":
            cells = _replay(missing, known, injection.rate, rng)
    return AmputedData(rows, list(fields), missing, cells, mechanism, float(cells.sum() / known.sum()))


def _positions(names: Sequence[str], fields: Sequence[Field], key: str) -> list[int]:
    usable = [field.name for field in fields]
    if unknown := [name for name in names if name not in usable]:
        remedy = " Name a column that is neither an identifier nor dropped."
        raise InputError(
            *(f"{key}: {name} is not a modelled column.{did_you_mean(name, usable) or remedy}" for name in unknown)
        )
    return [usable.index(name) for name in names]


def _scores(rows: Matrix, fields: Sequence[Field], rng: np.random.Generator) -> Matrix:
    """Standardised values, 0 for a blank. Levels without an order each get a random score."""
    scores = np.zeros(rows.shape)
    for j, field in enumerate(fields):
        known = ~np.isnan(rows[:, j])
        values = rows[known, j]
        if len(values):
            if field.is_ordinal:
                values = field.ordered(values)
            elif field.levels:
                values = rng.normal(size=field.levels)[values.astype(np.intp)]
            scores[known, j] = _standard(values)
    return scores


def _standard(values: Vector) -> Vector:
    return (values - values.mean()) / (values.std() or 1.0)


def _logistic(scores: Vector, rate: float, rng: np.random.Generator) -> Mask:
    """Bernoulli draws with probability expit(score + c), for the intercept c that gives the rate."""
    scores = _standard(scores)
    reach = np.abs(scores).max() + 40  # expit(40) rounds to 1, so the bracket holds any rate
    intercept = cast(float, brentq(lambda c: expit(scores + c).mean() - rate, -reach, reach))
    return rng.random(len(scores)) < expit(scores + intercept)


def _by_column(scores: Matrix, known: Mask, rate: float, censor: bool, rng: np.random.Generator) -> Mask:
    """High scores go missing: more often, or, if `censor`, always. Ties at the limit are broken at random."""
    cells, tie_breaks = np.zeros_like(known), rng.random(len(known))
    for j in np.flatnonzero(known.any(axis=0)):
        rows = np.flatnonzero(known[:, j])
        if censor:
            cells[rows[np.lexsort((tie_breaks[rows], -scores[rows, j]))[: round(rate * len(rows))]], j] = True
        else:
            cells[rows, j] = _logistic(scores[rows, j], rate, rng)
    return cells


def _drivers(
    rows: Matrix, known: Mask, fields: Sequence[Field], injection: Injection, rng: np.random.Generator
) -> list[int]:
    """Prefers columns that were not chosen for hiding, then complete ones, then numbers."""
    varied = [j for j in rng.permutation(len(fields)) if len(np.unique(rows[~np.isnan(rows[:, j]), j])) > 1]
    varied.sort(key=lambda j: (known[:, j].any(), np.isnan(rows[:, j]).mean().round(1), fields[j].is_category))
    if not varied or len(fields) < 2:
        raise InputError("MAR needs a second column that varies, to drive it. Choose another mechanism.")
    share = min(DRIVER_SHARE, (1 - injection.rate) / 2)
    return varied[: 1 if injection.mechanism == "mar-sorted" else max(1, int(share * len(fields)))]


def _mar(by: Matrix, known: Mask, drivers: list[int], rate: float, censor: bool, rng: np.random.Generator) -> Mask:
    """The drivers stay complete, so the other columns lose more than `rate`."""
    targets = known.copy()
    targets[:, drivers] = False
    if rate * known.sum() >= targets.sum():
        raise InputError("rate: too high for MAR, whose drivers stay complete. Lower it, or name fewer drivers.")
    # A first weight of one sign lets `tail` mean what it says.
    weights = np.ones((len(drivers), known.shape[1])) if censor else rng.normal(size=(len(drivers), known.shape[1]))
    weights[0] = np.abs(weights[0])
    return _by_column(by @ weights, targets, rate * known.sum() / targets.sum(), censor, rng)


def _by_pattern(scores: Matrix, known: Mask, patterns: list[list[int]], rate: float, rng: np.random.Generator) -> Mask:
    """Each row is assigned a pattern, and is amputed with a probability that rises with the sum of its other cells."""
    usable = np.flatnonzero(known.any(axis=0))
    size = min(len(usable), int(np.ceil(2 * rate * len(usable))))
    sets: Sequence[Sequence[int] | Indices] = patterns or [
        np.roll(order, shift)[:size] for order in [rng.permutation(usable)] for shift in range(len(usable))
    ]
    masks = np.array([np.isin(np.arange(known.shape[1]), columns) for columns in sets])
    assigned = rng.integers(len(masks), size=len(known))
    cells = masks[assigned] & known
    row_rate = rate * known.sum() / max(1, cells.sum())
    if row_rate > 1:
        raise InputError("rate: these patterns cannot hide so many cells. Lower it, or give wider patterns.")
    for pattern in np.unique(assigned):
        rows = assigned == pattern
        cells[rows] &= _logistic(scores[rows] @ ~masks[pattern], row_rate, rng)[:, None]
    return cells


def _replay(missing: Mask, known: Mask, rate: float, rng: np.random.Generator) -> Mask:
    """Complete rows take the patterns of incomplete ones, until the rate is reached or the rows run out."""
    incomplete = missing[:, known.any(axis=0)].any(axis=1)
    recipients = np.flatnonzero(~incomplete) if (~incomplete).mean() >= FEWEST_COMPLETE else np.arange(len(known))
    recipients = rng.permutation(recipients)
    cells = np.zeros_like(known)
    cells[recipients] = missing[rng.choice(np.flatnonzero(incomplete), len(recipients))] & known[recipients]
    cells[recipients[cells[recipients].sum(axis=1).cumsum() > max(rate * known.sum(), known.shape[1])]] = False
    return cells
