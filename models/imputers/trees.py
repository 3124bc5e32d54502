"""Cross-fitted boosted trees for one column. Their out-of-fold predictions show how large their errors are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.boosting import EarlyStopping, boost, dataset, predict
from ...core.encoding import Field, Matrix, Vector

FOLDS = 8  # each model still learns from most of the rows
ENOUGH_HELD_OUT = 400  # out-of-fold predictions serve as donors; with this many, no further fold is fitted
PATIENCE = 6  # a small fold's loss is noisy, so one bad round must not end the fit
DEFAULTS = {"learning_rate": 0.15, "num_iterations": 200, "lambda_l2": 10, "max_bin": 63, "force_col_wise": True}
"""Long steps and coarse histograms, since every column is fitted several times."""


class CrossFittedTrees:
    """Each model stops early on a fold of its own. A short column gets all of them, and a long one needs only one."""

    def __init__(
        self,
        inputs: Matrix,
        values: Vector,
        start: Matrix,
        fields: Sequence[Field],
        parameters: dict[str, Any],
        rng: np.random.Generator,
        fewest_folds: int = 1,
    ) -> None:
        """`start` is the raw score to improve on: (rows, 1), or (rows, classes). The rows come in random order."""
        parameters = DEFAULTS | parameters | {"seed": int(rng.integers(2**31))}
        categories = [j for j, field in enumerate(fields) if field.is_category]
        data = dataset(inputs, values, categories, parameters, start if start.shape[1] > 1 else start[:, 0])
        fold = np.arange(len(values)) * FOLDS // len(values)
        self._boosters, scores = [], []
        while len(scores) < fewest_folds or (len(scores) < FOLDS and (fold < len(scores)).sum() < ENOUGH_HELD_OUT):
            held = fold == len(scores)
            training, validation = (data.subset(np.flatnonzero(rows).tolist()) for rows in (~held, held))
            self._boosters.append(boost(training, parameters["num_iterations"], EarlyStopping(validation, PATIENCE)))
            added = predict(self._boosters[-1], inputs[held], raw_score=True)
            scores.append(start[held] + added.reshape(len(added), -1))
        self.out_of_fold = np.vstack(scores)
        """The out-of-fold raw scores of the first rows."""

    def predict(self, inputs: Matrix, start: Matrix) -> Matrix:
        scores = [predict(booster, inputs, raw_score=True) for booster in self._boosters]
        return start + np.mean(scores, axis=0).reshape(start.shape)
