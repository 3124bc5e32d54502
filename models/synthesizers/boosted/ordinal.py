"""The stereotype model (Anderson 1984) of a rating scale, with terms for response styles.

A few coefficients stand for what would take a network hundreds: that one linear predictor moves answers along the
scale, and that some people favour one point of every scale, or its ends, or answer erratically.
"""

from typing import Self

import numpy as np

from ....core.encoding import Indices, Matrix, Vector
from ..stored import Array, Fitted
from .predictors import Predictors
from .probabilities import softmax
from .regression import ard_regression

FITTED_ROWS, NEWTON_STEPS, LONGEST_STEP = 5_000, 4, 2.0  # ample for so few coefficients
PENALTY, INTERCEPT_PENALTY = 0.4, 0.1  # of a ridge, which keeps a term that is noise near zero
LENIENCE = 0.3  # on the regression's prior: many items of a battery each tell a little, which a strict one would drop
PRIOR_ITEMS = 4  # a person's style is shrunk as if they had given so many more ordinary answers


class Stereotype(Fitted):
    places: Array
    """Each outcome's place on the scale, from -1 to 1. NaN for one that is off it."""
    linear: Array
    means: Array
    precision: Array
    """Of the answers on earlier scales."""
    coefficients: Array = np.empty(0)
    intercepts: Array = np.empty(0)

    @classmethod
    def fit(cls, x: Predictors, outcomes: Indices, places: Vector, regularisation: float) -> Self:
        answered, given = ~np.isnan(y := places[outcomes]), np.nan_to_num(x.answers)
        linear = ard_regression(x.features[answered], y[answered], LENIENCE * regularisation)
        centred = given - (means := given.mean(axis=1))[:, None]
        precision = np.linalg.inv(centred @ centred.T / len(y) + 0.01 * np.eye(len(given)))
        model = cls(places=places, linear=linear, means=means, precision=precision)
        terms = model._terms(x.take(np.arange(len(y)) < FITTED_ROWS))
        fitted = _conditional_logit(terms, outcomes[:FITTED_ROWS], np.log(np.bincount(outcomes)))
        model.coefficients, model.intercepts = np.split(fitted, [len(terms)])
        return model

    def logits(self, x: Predictors) -> np.ndarray:
        """(outcomes, rows): what to add to the log shares."""
        return (np.tensordot(self.coefficients, self._terms(x), 1) + self.intercepts[:, None]).astype(np.float32)

    def _terms(self, x: Predictors) -> np.ndarray:
        """(terms, outcomes, rows)"""
        places, estimate = self.places[:, None], x.features @ self.linear.astype(np.float32)
        along, outwards, apart = (np.nan_to_num(one) for one in (places, places**2 - 0.5, np.abs(places - estimate)))
        terms = [along * estimate, outwards * estimate, outwards * estimate**2, apart]
        if len(x.answers):
            given, count = np.nan_to_num(x.answers), len(x.answers) + PRIOR_ITEMS
            alike = np.array([(x.answers == place).sum(axis=0) for place in self.places]) / count
            acquiescence, extremity = given.sum(axis=0) / count, np.nansum(x.answers**2 - 0.5, axis=0) / count
            centred = given - self.means[:, None]
            erratic = np.log(((self.precision @ centred * centred).sum(axis=0) + PRIOR_ITEMS) / count)  # Mahalanobis
            terms += [alike, along * acquiescence, outwards * extremity, along * estimate * extremity]
            terms += [apart * erratic, outwards * erratic, np.isnan(places) * np.log1p(np.isnan(x.answers).sum(axis=0))]
        return np.array(terms)


def _conditional_logit(terms: np.ndarray, outcomes: Indices, offset: np.ndarray) -> Vector:
    """McFadden's (1974), by Newton's method: a coefficient for each term, and then an intercept for each outcome."""
    design = np.concatenate([terms, np.eye(len(offset))[:, :, None].repeat(len(outcomes), axis=2)])
    beta, observed = np.zeros(len(design)), design[:, outcomes, np.arange(len(outcomes))].sum(axis=1)
    penalties = np.repeat([PENALTY, INTERCEPT_PENALTY], [len(terms), len(offset)])
    for _ in range(NEWTON_STEPS):
        p = softmax(offset[:, None] + np.tensordot(beta, design, 1))
        expected = (design * p).sum(axis=1)
        centred: Matrix = ((design - expected[:, None]) * np.sqrt(p)).reshape(len(design), -1)
        gradient = observed - expected.sum(axis=1) - penalties * beta
        step = np.linalg.solve(centred @ centred.T + np.diag(penalties), gradient)
        beta += step / max(1, np.std(np.tensordot(step, design, 1)) / LONGEST_STEP)
    return beta
