"""Weights that make a file whose nonresponse was filled in stand for those who answered.

Respondents differ from the others, so a sound imputation moves an estimate away from the observed one. Comparing with
imputed real data would forgive that, but an imputer's faults too. So the file's rows are weighted by their propensity
to respond, which gives back the observed estimate if the answers are missing at random and were soundly imputed.
"""

import warnings

import numpy as np
from scipy.special import expit

from ...core.encoding import Mask, Matrix, Vector
from .scores import Scores
from .terms import Terms

MOST_ROWS = 20_000  # that the models learn from
FEWEST_OF_EITHER = 20  # so few who did not answer, or who did, cannot show who they are
PRIOR_VARIANCE = 0.25  # of the log odds for a level, or for a standard deviation of ranks


class Respondents:
    """Each of a formula's columns has a ridge logit on all others, among those who answered the ones before it.

    Its own filled cells are no predictor, or a poor imputation would be recognised and weighted away.
    """

    def __init__(self, terms: Terms, observed: Matrix, completed: Matrix, scores: Scores) -> None:
        observed, completed, self._scores = observed[:MOST_ROWS], completed[:MOST_ROWS], scores
        self._views = [scores.views[place] for place in scores.view_of]
        self._logits: list[tuple[float, Vector]] = []
        asked, predictors = terms.is_complete(completed), self._predictors(completed)
        for j, answered in terms.answered(observed):
            others = np.array([view.column != j for view in self._views])
            if others.any() and np.bincount(answered[asked], minlength=2).min() >= FEWEST_OF_EITHER:
                self._logits.append(_logit(predictors[asked] * others, answered[asked]))
            asked &= answered

    def propensities(self, rows: Matrix) -> Vector:
        """For each row, the probability of an answer in all of the formula's columns."""
        if not self._logits:
            return np.ones(len(rows))
        predictors = self._predictors(rows)
        return np.prod([expit(first + predictors @ rest) for first, rest in self._logits], axis=0, dtype=float)

    def _predictors(self, rows: Matrix) -> np.ndarray:
        predictors = np.nan_to_num(self._scores.of(rows), copy=False)
        predictors[:, [not view.levels for view in self._views]] *= np.sqrt(12)  # to a standard deviation of one
        return predictors


def _logit(predictors: np.ndarray, answered: Mask) -> tuple[float, Vector]:
    """The intercept and the coefficients."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # weights need no precision
        model = LogisticRegression(C=PRIOR_VARIANCE, tol=1e-3).fit(predictors, answered)
    return float(np.ravel(model.intercept_)[0]), np.ravel(model.coef_)
