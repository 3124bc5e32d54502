"""A declared regression as its normal equations. A file that meets them gives the real coefficients."""

from collections.abc import Sequence
from itertools import chain, product
from math import prod
from typing import Self

import numpy as np

from ....core.encoding import Field, Indices, Matrix, Vector
from ....schemas.rules.formulas import Factor, Formula
from ..declared import Extension
from ..stored import Array, Fitted

MOST_LEVELS, MOST_RESPONSES = 20, 3  # indicators of one predictor, and of a response
MOST_REGRESSORS, MOST_CELLS = 400, 40_000_000  # bound the memory
FEWEST_UNITS = 10  # the coefficient of a smaller group would describe its members


class Variable(Fitted):
    column: int
    is_logged: bool = False
    levels: Array | None = None
    """Those that have an indicator. None for an amount or a place on a scale."""

    @classmethod
    def readings(cls, factor: Factor, rows: Matrix, fields: Sequence[Field], is_response: bool) -> list[Self]:
        """A response on a scale may be analysed by its scores or as a logit, so it has both readings."""
        column = [field.name for field in fields].index(factor.column)
        field, ordered = fields[column], cls(column=column, is_logged=factor.function == "log")
        if not field.is_category and factor.function != "C" or (field.scale and ordered.is_logged):
            return [ordered]
        levels, counts = np.unique(rows[field.is_amount(rows[:, column]), column], return_counts=True)
        commonest = levels[np.argsort(-counts, kind="stable")]
        if not is_response:
            return [cls(column=column, levels=commonest[1:MOST_LEVELS])]
        most = 1 if field.scale else min(MOST_RESPONSES, len(levels) - 1)
        return [cls(column=column, levels=commonest[:most]), *([ordered] if field.scale else [])]

    def of(self, rows: Matrix, fields: Sequence[Field]) -> Matrix:
        """(regressors, rows), with NaN where a row has no answer."""
        field, values = fields[self.column], rows[:, self.column]
        if self.levels is not None:
            return np.where(field.is_amount(values), self.levels[:, None] == values, np.nan)
        amounts = field.ordered(values)[None] + field.is_category  # a scale's places begin at 0, which has no logarithm
        return np.log(np.where(amounts > 0, amounts, np.nan)) if self.is_logged else amounts


class Analysis(Fitted):
    responses: list[Variable]
    terms: list[list[Variable]]
    kept: Array = np.empty(0)
    """The regressors that enough units have."""
    basis: Array = np.empty(0)
    """(equations, kept): makes them uncorrelated, with a variance of 1."""
    coefficients: Array = np.empty(0)
    deviations: Array = np.empty(0)

    @classmethod
    def fit(cls, formula: Formula, rows: Matrix, fields: Sequence[Field], units: Indices) -> Self | None:
        """Least squares on the complete ones of rows in random order. None if these fields or rows cannot give it."""
        if not set(formula.columns) <= {field.name for field in fields}:
            return None
        terms = [[Variable.readings(one, rows, fields, False)[0] for one in term] for term in formula.terms]
        count = 1 + sum(prod(1 if one.levels is None else len(one.levels) for one in term) for term in terms)
        if count > MOST_REGRESSORS:
            return None
        rows, units = rows[: MOST_CELLS // count], units[: MOST_CELLS // count]
        self = cls(responses=Variable.readings(formula.response, rows, fields, True), terms=terms)
        y, x = self._design(rows, fields)
        is_complete = ~np.isnan(np.vstack([y, x])).any(axis=0)
        y, x, units = y[:, is_complete], x[:, is_complete], units[is_complete]
        self.kept = np.flatnonzero([len(np.unique(units[values != 0])) >= FEWEST_UNITS for values in x])
        if len(self.kept) < 2 or not len(y):
            return None
        sizes = np.sqrt(np.square(x := x[self.kept]).mean(axis=1))
        directions, lengths, _ = np.linalg.svd(x / sizes[:, None] / np.sqrt(x.shape[1]), full_matrices=False)
        self.basis = (directions[:, lengths > 1e-6] / lengths[lengths > 1e-6]).T / sizes
        self.coefficients = y @ (x := self.basis @ x).T / x.shape[1]
        self.deviations = (y - self.coefficients @ x).std(axis=1) + 1e-3 * y.std(axis=1) + 1e-12
        return self

    def drawn_columns(self, extension: Extension) -> list[int]:
        """Those that its terms depend on, and then those of its response."""
        return list(
            dict.fromkeys(j for one in chain(*self.terms, self.responses) for j in extension.sources[one.column])
        )

    def equations(self, rows: Matrix, fields: Sequence[Field]) -> np.ndarray:
        """(equations, rows): each regressor times each residual. In the real rows, their means are zero."""
        y, x = self._design(rows, fields)
        x = self.basis @ x[self.kept]
        residuals: Vector = (y - self.coefficients @ x) / self.deviations[:, None]
        return np.nan_to_num(residuals[:, None] * x).reshape(-1, len(rows)).astype(np.float32)

    def _design(self, rows: Matrix, fields: Sequence[Field]) -> tuple[Matrix, Matrix]:
        crossed = (parts for term in self.terms for parts in product(*(one.of(rows, fields) for one in term)))
        x = np.array([np.ones(len(rows)), *(np.prod(parts, axis=0) for parts in crossed)])
        return np.vstack([one.of(rows, fields) for one in self.responses]), x
