"""A formula's design matrix. The real rows decide its levels, so that every file gets the same terms."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from ...core.columns import Columns
from ...core.encoding import Encoding, Indices, Mask, Matrix, Vector, as_code
from ...schemas.rules.formulas import Factor, Formula
from ..inference.scales import scale_scores
from .sample import Sample
from .scores import is_ordinal

MOST_LEVELS = 20
FEWEST_UNITS = 10
"""In a level, or a cell of an interaction. A smaller one has too wide an interval, and may be absent by chance."""


class Term(NamedTuple):
    name: str
    """It may quote levels."""
    factors: str
    """As the formula has them, without any level."""


class Terms:
    def __init__(self, formula: Formula, real: Sample, encoding: Encoding, columns: Columns) -> None:
        self._formula, self._encoding, self._columns = formula, encoding, columns
        self.is_logit = self._has_levels(formula.response)
        self._factors = list(dict.fromkeys([formula.response, *(one for term in formula.terms for one in term)]))
        complete = self.is_complete(real.rows)
        rows, units = real.rows[complete], real.units[complete]
        self._levels = {
            factor: _common_cells(self._values(factor, rows)[:, None], units)[:MOST_LEVELS, 0]
            for factor in filter(self._has_levels, self._factors)
        }
        crossed = (tuple(filter(self._has_levels, term)) for term in formula.terms)
        self._cells = {one: _common_cells(self._cell_of(one, rows), units) for one in crossed if len(one) > 1}

    def is_complete(self, rows: Matrix) -> Mask:
        """The rows that have an answer in each of the formula's columns."""
        return np.all([~np.isnan(self._values(factor, rows)) for factor in self._factors], axis=0)

    def is_used(self, rows: Matrix) -> Mask:
        """The complete rows, less those of rare levels and cells."""
        used = self.is_complete(rows)
        for factor, levels in self._levels.items():
            used &= np.isin(self._values(factor, rows), levels)
        for factors, cells in self._cells.items():
            numbers = np.unique(np.vstack([cells, self._cell_of(factors, rows[used])]), axis=0, return_inverse=True)[1]
            used[used] = np.isin(numbers.ravel()[len(cells) :], numbers.ravel()[: len(cells)])
        return used

    def answered(self, rows: Matrix) -> Iterator[tuple[int, Mask]]:
        """For each factor, its column and the rows that have an answer in it."""
        for factor in self._factors:
            yield self._encoding.names.index(factor.column), ~np.isnan(self._values(factor, rows))

    def response(self, rows: Matrix) -> Vector:
        """For a category, whether it is other than the commonest level."""
        return sum(self._regressors(self._formula.response, rows).values(), np.zeros(len(rows)))

    def regressors(self, rows: Matrix) -> dict[Term, Vector]:
        found = {Term("intercept", "the intercept"): np.ones(len(rows))}
        for term in self._formula.terms:
            for parts in product(*(self._regressors(factor, rows).items() for factor in term)):
                names, values = zip(*parts, strict=True)
                found[Term(":".join(names), ":".join(map(str, term)))] = np.prod(values, axis=0)
        return found

    def _has_levels(self, factor: Factor) -> bool:
        field = self._encoding.fields[self._encoding.names.index(factor.column)]
        return factor.function == "C" or (field.is_category and not is_ordinal(field, self._columns))

    def _values(self, factor: Factor, rows: Matrix) -> Vector:
        """Amounts, an ordinal's scores, or level codes. NaN marks a blank, a special code or a code for no answer."""
        j = self._encoding.names.index(factor.column)
        field, values = self._encoding.fields[j], rows[:, j]
        if field.levels is None:
            values = field.ordered(values)
        else:
            codes, meant = as_code(self._encoding.levels[j]), np.full(field.levels + 1, np.nan)
            if self._has_levels(factor):
                no_answer = self._columns[field.name].missing_codes if field.name in self._columns else []
                meant[:-1] = np.where(codes.is_in(no_answer), np.nan, np.arange(field.levels))
            else:
                meant[list(field.scale)] = scale_scores(codes.gather(list(field.scale)).to_list())
            values = meant[np.nan_to_num(values, nan=field.levels).astype(np.intp)]
        takes_log = factor.function == "log" and not self._has_levels(factor)
        return np.log(np.where(values > 0, values, np.nan)) if takes_log else values

    def _cell_of(self, factors: Sequence[Factor], rows: Matrix) -> Matrix:
        return np.column_stack([self._values(factor, rows) for factor in factors])

    def _regressors(self, factor: Factor, rows: Matrix) -> dict[str, Vector]:
        """A number itself, or an indicator for each level but the commonest."""
        values, j = self._values(factor, rows), self._encoding.names.index(factor.column)
        if factor not in self._levels:
            return {str(factor): values}
        is_category, levels = self._encoding.fields[j].is_category, self._levels[factor][1:]
        names = [self._encoding.levels[j][int(level)] if is_category else f"{level:.15g}" for level in levels]
        return {f"{factor.column}[{name}]": 1.0 * (values == level) for name, level in zip(names, levels, strict=True)}


def _common_cells(cells: Matrix, units: Indices) -> Matrix:
    """The distinct rows of `cells` that enough units hold, the commonest first."""
    table = pl.DataFrame({f"factor{j}": values for j, values in enumerate(cells.T)})
    counts = table.with_columns(unit=units).group_by(table.columns).agg(pl.len(), pl.n_unique("unit"))
    common = counts.filter(pl.col("unit") >= FEWEST_UNITS).sort(-pl.col("len").cast(pl.Int64), *table.columns)
    return common.select(table.columns).to_numpy()
