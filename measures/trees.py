"""The one boosted-tree learner that the measures use, with fixed settings so that figures compare."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.boosting import boost, dataset, predict
from ..core.encoding import Field, Matrix, Vector

ROUNDS, LEARNING_RATE = 60, 0.15  # a short fit, since the gate makes many


def fit_predict(inputs: Matrix, labels: np.ndarray, asked: Matrix, fields: Sequence[Field], **goal: Any) -> np.ndarray:
    categories = [j for j, field in enumerate(fields) if field.is_category]
    training = dataset(inputs, labels, categories, {"learning_rate": LEARNING_RATE} | goal)
    return predict(boost(training, ROUNDS), asked)


def cross_predict(rows: Matrix, labels: np.ndarray, folds: np.ndarray, fields: Sequence[Field]) -> Vector:
    """Two-fold cross-fitting: each row's probability of the label 1, from trees fitted on the other fold."""
    scores = np.full(len(rows), 0.5)
    for fold in (folds, ~folds):
        if fold.any() and not fold.all():
            scores[fold] = fit_predict(rows[~fold], labels[~fold], rows[fold], fields, objective="binary")
    return scores
