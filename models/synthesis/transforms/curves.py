"""Functions of one quantity: a copy, a change of unit, a logarithm, a power, a date's year or a span of time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations, islice, pairwise
from typing import NamedTuple

import numpy as np

from ....core.encoding import Indices, Matrix, Vector
from ....core.streams import stream
from .base import Transform
from .days import as_digits
from .derived import Relation, decimals_of, derive, is_close
from .table import FEWEST_UNITS, Table, Values, Variable

PAIRS, FEWEST_PAIRS, IN_STEP = 48, 12, 0.8
"""Pairs of rows with neighbouring values in one column. A source must rise, or fall, in nearly all of them."""
MOST_SOURCES = 4
"""Fitted for one column. More only come of many copies of one quantity, of which any will do."""
MOST_DATES = 12
"""With more, only the time between neighbouring columns is tried."""


class Shape(NamedTuple):
    words: str
    function: Callable[..., Vector]


LINE = Shape("a linear function of", np.positive)
OF_A_NUMBER = [
    LINE,
    Shape("the logarithm of", np.log),
    Shape("the logarithm of one plus", np.log1p),
    Shape("the square of", np.square),
    Shape("the cube of", lambda x: x**3),
    Shape("the square root of", np.sqrt),
    Shape("the inverse hyperbolic sine of", np.arcsinh),
    Shape("the reciprocal of", np.reciprocal),
    Shape("the exponential of", np.exp),
]
OF_A_DATE = [
    Shape("the year of", lambda days: as_digits(days) // 10_000),
    Shape("the month of", lambda days: as_digits(days) // 100 % 100),
    Shape("the weekday of", lambda days: (np.floor(days) + 3) % 7),
]
SPAN = Shape("the time between", lambda start, end: end - start)
OF_TWO_DATES = [
    Shape("the whole years between", lambda start, end: np.trunc((as_digits(end) - as_digits(start)) / 10_000)),
    Shape("the days between", lambda start, end: np.floor(end) - np.floor(start)),
    SPAN,
]
SHAPES = OF_A_DATE + OF_TWO_DATES + OF_A_NUMBER
"""In order of preference."""


@dataclass
class Curve(Relation):
    """intercept + slope * shape(sources)"""

    sources: list[Variable]
    shape: Shape = LINE
    slope: float = 1
    intercept: float = 0

    def __call__(self, values: Values) -> Vector:
        amounts = [source.amounts(values[source.name]) for source in self.sources]
        with np.errstate(all="ignore"):
            computed = self.intercept + self.slope * self.shape.function(*amounts)
        return np.where(np.abs(computed) < 1e30, computed, np.nan)

    @property
    def is_identity(self) -> bool:
        return (self.shape, self.slope, self.intercept) == (LINE, 1, 0)

    @property
    def words(self) -> str:
        return f"{'equal to' if self.is_identity else self.shape.words} {self.names}"


def find_curves(table: Table) -> Iterator[Transform]:
    sample = table.sample()
    numbers = [one for one in table.variables.values() if len(np.unique(sample.amounts(one.name))) > 2]
    if len(numbers) < 2:
        return
    bare = [Curve([one]) for one in numbers] + list(_of_dates([one for one in numbers if one.ticks]))
    quantities, proposals = np.column_stack([curve(sample.values) for curve in bare]), []
    for j, variable in enumerate(numbers):
        if variable.is_free and not variable.ticks:
            amounts, decimals = quantities[:, j], decimals_of(variable)
            # Where each is a function of the other, the one that is recorded more finely was computed.
            coarseness = 0 if decimals is None else 10.0**-decimals / max(np.nanstd(amounts), 1e-300)
            in_step = (bare[k] for k in _in_step(amounts, quantities) if k != j)
            curves = (_fit(amounts, decimals, one, sample.values) for one in islice(in_step, 2 * MOST_SOURCES))
            for curve in islice(filter(None, curves), MOST_SOURCES):
                rank = float(f"{coarseness:.2g}"), SHAPES.index(curve.shape), -j
                proposals.append((rank, variable, curve))
    yield from derive(table, sample, (entry[1:] for entry in sorted(proposals, key=lambda entry: entry[0])))


def _of_dates(dates: list[Variable]) -> Iterator[Curve]:
    yield from (Curve([date], shape) for date in dates if not date.is_time for shape in OF_A_DATE)
    for start, end in combinations(dates, 2) if len(dates) <= MOST_DATES else pairwise(dates):
        if start.is_time == end.is_time:
            yield from (Curve([start, end], shape) for shape in ([SPAN] if end.is_time else OF_TWO_DATES))


def _in_step(amounts: Vector, quantities: Matrix) -> Indices:
    """The quantities of which the amounts may be a monotone function, or one of their absolute value. Best first."""
    rng = stream("pairs")
    rows = rng.permutation(np.flatnonzero(~np.isnan(amounts)))
    rows = rows[np.argsort(amounts[rows], kind="stable")]
    above = np.searchsorted(amounts[rows], amounts[rows], "right")
    # Half are spread over the distinct values, or a heap would take them all.
    distinct = np.unique(above, return_index=True)[1][:-1]
    lower = np.r_[rng.choice(np.flatnonzero(above < len(rows)), PAIRS // 2), rng.choice(distinct, PAIRS // 2)]
    upper = np.minimum(above[lower] + rng.integers(3, size=PAIRS), len(rows) - 1)
    low, high, shares = quantities[rows[lower]], quantities[rows[upper]], np.zeros(quantities.shape[1])
    for steps in (high - low, np.abs(high) - np.abs(low)):
        pairs = np.maximum((~np.isnan(steps)).sum(axis=0), FEWEST_PAIRS)
        shares = np.maximum(shares, np.maximum((steps > 0).sum(axis=0), (steps < 0).sum(axis=0)) / pairs)
    return np.argsort(-shares, kind="stable")[: (shares >= IN_STEP).sum()]


def _fit(amounts: Vector, decimals: int | None, bare: Curve, values: Values) -> Curve | None:
    """The shape that misses the fewest rows, with the simplest constants that do as well as any."""
    best, fewest = None, 0.1 * np.count_nonzero(~np.isnan(amounts))
    for shape in [bare.shape] if bare.sources[0].ticks else OF_A_NUMBER:
        x = (curve := Curve(bare.sources, shape))(values)
        known = ~np.isnan(x) & ~np.isnan(amounts)
        x, y = x[known], amounts[known]
        if len(x) < FEWEST_UNITS or not (line := _robust_line(x, y)):
            continue
        if is_close(y, line[1] + line[0] * x, decimals, margin=0.25).mean() < 0.8:
            continue
        for slope, intercept in _simple_constants(x, y, *line):
            if (missed := np.count_nonzero(~is_close(y, intercept + slope * x, decimals, 1e-9))) < fewest:
                best, fewest = replace(curve, slope=slope, intercept=intercept), missed
            if not fewest:
                return best
    return best


def _robust_line(x: Vector, y: Vector) -> tuple[float, float] | None:
    """The median slope between distant points, and then least squares on the points that lie near that line."""
    first = np.unique(x, return_index=True)[1]
    if not (half := len(first) // 2):
        return None
    low, high = first[:half], first[-half:]
    slope = float(np.median((y[high] - y[low]) / (x[high] - x[low])))
    for _ in range(2):
        errors = np.abs(y - slope * x - np.median(y - slope * x))
        near = errors <= 2 * np.quantile(errors, 0.95)
        if np.ptp(x[near]):
            centred = x[near] - x[near].mean()
            slope = float(centred @ (y[near] - y[near].mean()) / (centred @ centred))
    errors = y - slope * x
    near = np.abs(errors - np.median(errors)) <= 2 * np.quantile(np.abs(errors - np.median(errors)), 0.95)
    return (slope, float(errors[near].mean())) if slope else None


def _simple_constants(x: Vector, y: Vector, slope: float, intercept: float) -> Iterator[tuple[float, float]]:
    """Estimates miss the true constants by a little, which would show in the last decimal of what is computed."""
    slopes = [1, 1 / np.log(10), 1 / np.log(2), 1 / 365.25]
    for digits in range(1, 8):
        slopes += [float(f"{slope:.{digits}g}"), 1 / float(f"{1 / slope:.{digits}g}")]
    for simple in dict.fromkeys(one for one in slopes if abs(one / slope - 1) < 0.02):
        rest = float(np.median(y - simple * x))
        # Just under a half is what rounding down amounts to.
        for constant in dict.fromkeys([0, round(rest), round(rest, 2), -0.4999, rest]):
            yield simple, constant
    yield slope, intercept
