"""The same regression on the real rows as observed and on a file, coefficient by coefficient."""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel
from scipy.special import stdtr

from ...core.columns import Columns
from ...core.encoding import Encoding, Vector
from ...schemas.rules.formulas import Formula
from ..inference.estimation import Fit, estimate
from .respondents import Respondents
from .sample import Sample
from .scores import Scores
from .terms import FEWEST_UNITS, Term, Terms

MOST_VARIANCE = 9
"""Times what a real sample of its size has. A file cannot earn a wider allowance by being noisy."""


class Coefficient(BaseModel):
    """Each side is the estimate and the ends of its 95% interval. Terms name levels, so this stays in the vault."""

    term: str
    real: tuple[float, float, float]
    synthetic: tuple[float, float, float]
    p_value: float | None = None
    """Of the difference, on its own. Earlier versions stored none."""

    @property
    def overlap(self) -> float:
        """Karr et al. (2006): 1 for equal intervals, and negative for disjoint ones."""
        (_, low, high), (_, other_low, other_high) = self.real, self.synthetic
        shared = min(high, other_high) - max(low, other_low)
        return shared / 2 * (1 / (high - low) + 1 / (other_high - other_low))

    @property
    def same_sign(self) -> bool:
        return self.real[0] * self.synthetic[0] > 0


class Difference(NamedTuple):
    term: Term
    coefficient: Coefficient
    statistic: float
    """The absolute difference over its standard error, which has a t distribution if the file is like a new sample."""
    freedom: float


class Compared(NamedTuple):
    differences: list[Difference]
    inestimable: list[Term]
    """What the real rows can estimate, and the file cannot."""
    is_reweighted: bool = False

    @property
    def coefficients(self) -> list[Coefficient]:
        return [one.coefficient for one in self.differences]


class Regression:
    """Least squares for a number or an ordinal; for a category, the logit of not being its commonest level."""

    def __init__(
        self, formula: Formula, observed: Sample, completed: Sample, encoding: Encoding, columns: Columns
    ) -> None:
        """The two samples are the same real rows, before and after any imputation."""
        self._terms = terms = Terms(formula, observed, encoding, columns)
        used = terms.is_used(observed.rows)
        self.is_logit, self.rows_used, self.rows = terms.is_logit, int(used.sum()), len(used)
        self.rows_complete = int(terms.is_complete(observed.rows).sum())
        regressors, units = terms.regressors(observed.rows[used]), observed.units[used]
        held = [term for term, values in regressors.items() if len(np.unique(units[values != 0])) >= FEWEST_UNITS]
        self._real = self._fit(observed, held, np.ones(len(used))) if held else None
        self.terms = [held[place] for place in self._real.kept] if self._real else []
        """Those that the real rows can estimate."""
        self._filled = terms.is_complete(completed.rows).sum() / max(self.rows_complete, 1)
        self._respondents = None
        if self._filled > 1:
            scores = Scores(completed.rows, encoding.fields, columns)
            self._respondents = Respondents(terms, observed.rows, completed.rows, scores)

    def compare(self, file: Sample) -> Compared:
        if not (real := self._real):
            return Compared([], [])
        weights = self._respondents.propensities(file.rows) if self._respondents else np.ones(len(file.rows))
        if not (made := self._fit(file, self.terms, weights)):
            return Compared([], self.terms)
        ours = real.variances[made.kept]
        # Filled cells add rows to the file, but no information.
        theirs = np.minimum(made.variances * self._filled, MOST_VARIANCE * ours * self.rows / len(file.rows))
        statistics = np.abs(made.estimates - real.estimates[made.kept]) / np.sqrt(ours + theirs)
        freedom = real.freedom[made.kept]
        differences = []
        for place, (j, statistic, df) in enumerate(zip(made.kept, statistics.tolist(), freedom.tolist(), strict=True)):
            sides = {"real": _interval(real, j), "synthetic": _interval(made, place)}
            coefficient = Coefficient(term=self.terms[j].name, p_value=2 * stdtr(df, -statistic), **sides)
            differences.append(Difference(self.terms[j], coefficient, statistic, df))
        inestimable = [term for j, term in enumerate(self.terms) if j not in made.kept]
        return Compared(differences, inestimable, is_reweighted=bool(np.ptp(weights)))

    def _fit(self, sample: Sample, terms: list[Term], weights: Vector) -> Fit | None:
        used = self._terms.is_used(sample.rows)
        rows = sample.rows[used]
        regressors, response = self._terms.regressors(rows), self._terms.response(rows)
        design = np.column_stack([regressors[term] for term in terms])
        return estimate(design, response, sample.units[used], weights[used], self.is_logit)


def compare_coefficients(formula: Formula, real: Sample, synthetic: Sample, encoding: Encoding) -> list[Coefficient]:
    """For real rows without imputed cells or ordinal columns."""
    return Regression(formula, real, real, encoding, {}).compare(synthetic).coefficients


def _interval(fit: Fit, place: int) -> tuple[float, float, float]:
    value, half_width = float(fit.estimates[place]), float(fit.half_widths[place])
    return value, value - half_width, value + half_width
