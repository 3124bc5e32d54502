"""Columns as numbers that can be correlated: the ranks of an ordered column, and indicators of a nominal one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...core.columns import Columns
from ...core.encoding import Field, Matrix

MOST_INDICATORS = 400  # of all columns together, as correlating them takes time in the square of their number
MOST_LEVELS, FEWEST_ROWS_IN_LEVEL = 12, 20


class View(NamedTuple):
    """One way to read a column. A category with numeric codes has two, as its order may mean nothing."""

    column: int
    levels: int = 0
    """How many indicators it has, for the commonest levels. Zero for ranks."""
    pools_rest: bool = False
    """The last indicator also stands for all rarer levels. Otherwise their rows are left out."""


class Scores:
    def __init__(self, real: Matrix, fields: Sequence[Field], columns: Columns) -> None:
        self._fields = fields
        self.views = [View(j) for j, field in enumerate(fields) if field.scale or not field.is_category]
        nominal = [j for j, field in enumerate(fields) if field.is_category and not is_ordinal(field, columns)]
        most = min(MOST_LEVELS, MOST_INDICATORS // max(len(nominal), 1))
        for j in nominal:
            view = _nominal_view(real, j, max(most, 2))
            if view.levels > 1 and (most > 2 or not fields[j].scale):
                self.views.append(view)
        self.view_of = np.repeat(np.arange(len(self.views)), [view.levels or 1 for view in self.views])
        """For each score."""

    def of(self, rows: Matrix) -> NDArray[np.float32]:
        """(rows, scores), with NaN in the cells that a view leaves out. Ranks run from -0.5 to 0.5."""
        scores = np.empty((len(rows), len(self.view_of)), dtype=np.float32, order="F")
        for place, (j, levels, pools_rest) in enumerate(self.views):
            if levels:
                codes = (np.minimum(rows[:, j], levels - 1) if pools_rest else rows[:, j])[:, None]
                found = np.where(codes < levels, codes == np.arange(levels), np.nan)
            else:
                ranks = pl.Series(self._fields[j].ordered(rows[:, j]), nan_to_null=True).rank()
                found = (ranks.to_numpy()[:, None] - 0.5) / max(ranks.count(), 1) - 0.5
            scores[:, self.view_of == place] = found
        return scores


def is_ordinal(field: Field, columns: Columns) -> bool:
    """Declared so, and with enough levels for an order to matter."""
    return bool(field.scale) and field.name in columns and columns[field.name].type == "ordinal"


def _nominal_view(real: Matrix, j: int, most: int) -> View:
    counts = np.bincount(real[~np.isnan(real[:, j]), j].astype(np.intp))
    common = int(np.cumprod(counts >= FEWEST_ROWS_IN_LEVEL).sum())
    pools_rest = common > most or bool(counts[common:].sum() >= FEWEST_ROWS_IN_LEVEL)
    return View(j, min(common + pools_rest, most), pools_rest)
