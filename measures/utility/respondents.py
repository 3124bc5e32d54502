"""Weights that make a file whose nonresponse was filled in stand for those who answered.

Respondents differ from the others, so a sound imputation moves an estimate away from the observed one. Comparing with
imputed real data would forgive that, but an imputer's faults too. So the file's rows are weighted by their propensity
to respond, which gives back the observed estimate if the answers are missing at random and were soundly imputed.
"""

import warnings

import numpy as np

from ...core.encoding import Mask, Matrix, Vector
from .scores import Scores
from .terms import Terms

MOST_ROWS = 20_000  # that each model learns from
FEWEST_OF_EITHER = 20  # so few who did not answer, or who did, cannot show who they are
PRIOR_VARIANCE = 0.25  # of the log odds for a level, or for a standard deviation of ranks


def response_propensities(terms: Terms, observed: Matrix, completed: Matrix, file: Matrix, scores: Scores) -> Vector:
    """For each of the file's rows, the probability of an answer in all of a formula's columns.

    Each column has a ridge logit on all the others, among those who answered the ones before it. Its own filled cells
    are no predictor, or a poor imputation would be recognised and weighted away.
    """
    at_risk, propensities, predictors = terms.is_complete(completed), np.ones(len(file)), None
    views = [scores.views[place] for place in scores.view_of]
    for j, answered in terms.answered(observed):
        rows = np.flatnonzero(at_risk)[:MOST_ROWS]
        if np.bincount(answered[rows], minlength=2).min() >= FEWEST_OF_EITHER:
            if predictors is None:
                predictors = np.nan_to_num(scores.of(np.vstack([completed, file])), copy=False)
                predictors[:, [not view.levels for view in views]] *= np.sqrt(12)  # to a standard deviation of one
            others = predictors[:, [view.column != j for view in views]]
            propensities *= _probabilities(others[rows], answered[rows], others[len(completed) :])
        at_risk &= answered
    return propensities


def _probabilities(predictors: np.ndarray, answered: Mask, asked: np.ndarray) -> Vector:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    if not predictors.shape[1]:
        return np.ones(len(asked))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # weights need no precision
        return LogisticRegression(C=PRIOR_VARIANCE).fit(predictors, answered).predict_proba(asked)[:, 1]
