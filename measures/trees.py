"""The one boosted-tree learner that the measures use, with fixed settings so that figures compare."""

from collections.abc import Sequence
from typing import Any

import lightgbm as lgb
import numpy as np

from ..core.encoding import Field, Matrix, Vector

ROUNDS = 60
PARAMETERS = {"learning_rate": 0.15, "deterministic": True, "force_row_wise": True, "num_threads": 1, "verbose": -1}


def fit_predict(inputs: Matrix, labels: np.ndarray, asked: Matrix, fields: Sequence[Field], **goal: Any) -> np.ndarray:
    categories = [j for j, field in enumerate(fields) if field.is_category]
    model = lgb.train(PARAMETERS | goal, lgb.Dataset(inputs, labels, categorical_feature=categories), ROUNDS)
    return np.asarray(model.predict(asked, num_threads=1))


def cross_predict(rows: Matrix, labels: np.ndarray, folds: np.ndarray, fields: Sequence[Field]) -> Vector:
    """Each row's chance of the label 1, from trees fitted on the other of two folds."""
    scores = np.full(len(rows), 0.5)
    for fold in (folds, ~folds):
        if fold.any() and not fold.all():
            scores[fold] = fit_predict(rows[~fold], labels[~fold], rows[fold], fields, objective="binary")
    return scores
