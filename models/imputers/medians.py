"""An ordinal column's median level, given a prediction of its mean place on the scale."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from ...core.encoding import Vector

FEWEST_HELD_OUT = 30  # with fewer, rounding the mean errs less than fitting the cuts


class MedianLevel:
    """Cumulative logits: for each cut of the scale, a logistic regression of lying above it on the prediction.

    Answers pile up at one end of a scale, where the rounded mean is a level that few people choose.
    """

    def __init__(self, predictions: Vector, values: Vector, observed: Vector) -> None:
        """`predictions` are of held-out `values`, and `observed` is the whole column."""
        self._is_fitted = len(values) >= FEWEST_HELD_OUT
        self._levels = np.unique(values if self._is_fitted else observed)
        cuts = self._levels[:-1] if self._is_fitted else []
        self._logits = [LogisticRegression(C=100).fit(predictions[:, None], values > cut) for cut in cuts]

    def predict(self, predictions: Vector) -> Vector:
        if not self._is_fitted:
            return self._levels[np.abs(predictions[:, None] - self._levels).argmin(axis=1)]
        passed = np.zeros(len(predictions), dtype=np.intp)
        for logit in self._logits:
            passed += logit.decision_function(predictions[:, None]) > 0
        return self._levels[passed]
