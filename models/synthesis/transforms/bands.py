"""Step functions of a number or a date: age groups, or an indicator that a threshold is passed."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ....core.encoding import Indices, Matrix, Vector
from ....core.streams import stream
from ..smoothing import count_units
from .base import Transform
from .derived import Fit, Relation, derive
from .table import FEWEST_UNITS, Table, Values, Variable

MOST_BANDS = 30
SCREENED_ROWS, FEWEST_PER_LEVEL = 64, 6
MOST_SOURCES = 4


@dataclass
class Bands(Relation):
    sources: list[Variable]
    thresholds: Vector
    """The lowest value of each band after the first."""
    levels: Vector
    gives_levels = True

    def __call__(self, values: Values) -> Vector:
        amounts = self.sources[0].amounts(values[self.sources[0].name])
        return np.where(np.isnan(amounts), np.nan, self.levels[np.searchsorted(self.thresholds, amounts, "right")])

    @property
    def words(self) -> str:
        return f"a band of {self.names}"


def find_bands(table: Table) -> Iterator[Transform]:
    sample = table.sample()
    distinct = {name: len(np.unique(sample.amounts(name))) for name in table.variables}
    # The groups of a long classification tell a model more than its codes do, so they stay.
    sources = [one for name, one in table.variables.items() if distinct[name] > 2 and len(one.labels) <= MOST_BANDS]
    if not sources:
        return
    quantities, proposals = np.column_stack([sample.amounts(one.name) for one in sources]), []
    # Of two columns that give each other, the later is computed.
    for variable in reversed(table.variables.values()):
        if variable.is_free and not variable.ticks:
            found = (sources[k] for k in _separating(variable, sample, quantities) if sources[k] is not variable)
            for source in islice(found, MOST_SOURCES):
                if (bands := _fit(sample, variable, source)) and Fit(sample, variable, bands).holds:
                    proposals += [(variable, whole)] if (whole := _fit(table, variable, source)) else []
    yield from derive(table, sample, proposals)


def _separating(variable: Variable, sample: Table, quantities: Matrix) -> Indices:
    """The quantities along which a few rows of each level seldom change level. Best first."""
    rng, values = stream("bands"), sample.values[variable.name]
    levels = np.unique(values[variable.is_answer(values)])
    if not 2 <= len(levels) <= MOST_BANDS:
        return np.empty(0, dtype=np.intp)
    each = max(SCREENED_ROWS // len(levels), FEWEST_PER_LEVEL)
    rows = rng.permutation(np.concatenate([rng.permutation(np.flatnonzero(values == one))[:each] for one in levels]))
    known = (~np.isnan(quantities[rows])).sum(axis=0)
    along = values[rows][np.argsort(quantities[rows], axis=0, kind="stable")]
    changes = ((along[1:] != along[:-1]) & (np.arange(1, len(rows))[:, None] < known)).sum(axis=0)
    found = np.flatnonzero((known >= FEWEST_UNITS) & (changes > 0) & (changes <= len(levels) + known / 6))
    return found[np.argsort(changes[found] / known[found], kind="stable")]


def _fit(table: Table, variable: Variable, source: Variable) -> Bands | None:
    """Runs of one level along the source. A run that too few units hold is left to its neighbours."""
    values, amounts = table.values[variable.name], table.amounts(source.name)
    known = variable.is_answer(values) & ~np.isnan(amounts)
    (points, point), (levels, level) = (np.unique(one[known], return_inverse=True) for one in (amounts, values))
    pairs, counts = np.unique(point * len(levels) + level, return_counts=True)
    pairs = pairs[np.lexsort((-counts, pairs // len(levels)))]
    usual = pairs[np.unique(pairs // len(levels), return_index=True)[1]] % len(levels)
    runs, agrees = np.cumsum(np.diff(usual, prepend=-1) != 0) - 1, usual[point] == level
    is_kept = (count_units(runs[point][agrees], table.units[known][agrees])[1] >= table.min_units)[runs]
    points, usual = points[is_kept], usual[is_kept]
    starts = np.flatnonzero(np.diff(usual)) + 1
    # One level may lie on both sides of another, as "not of working age" does.
    if not 0 < len(starts) <= len(np.unique(usual)):
        return None
    # A measure with one value for each level, such as an area's density, comes of the category and not the reverse.
    if variable.field.is_category and len(starts) + 1 == len(points) and (points % 1).any():
        return None
    thresholds = np.array([_threshold(points[start - 1], points[start]) for start in starts])
    return Bands([source], thresholds, levels[usual[np.r_[0, starts]]])


def _threshold(below: float, above: float) -> float:
    """The roundest number in the gap between two bands, which is the likeliest cut and is no unit's own value."""
    for decimals in range(-15, 16):
        for scale in (1, 2):
            if below <= (cut := round((below + above) / 2 * scale, decimals) / scale) <= above:
                return cut if cut > below else float(np.nextafter(cut, np.inf))
    return above
