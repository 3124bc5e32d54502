"""LightGBM for one column, with predictions for rows that it has not seen."""

from collections.abc import Sequence
from typing import Any

import lightgbm as lgb
import numpy as np

from ...core.encoding import Field, Matrix, Vector

FOLDS = 8
ENOUGH_HELD_OUT = 400
PATIENCE = 6

COMMON = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbosity": -1, "max_bin": 63}
LEARNING = {"learning_rate": 0.15, "num_iterations": 200, "lambda_l2": 10}


class Trees:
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
        parameters = COMMON | LEARNING | parameters | {"seed": int(rng.integers(2**31))}
        categorical = [j for j, field in enumerate(fields) if field.is_category]
        scores = start if start.shape[1] > 1 else start[:, 0]
        data = lgb.Dataset(inputs, values, init_score=scores, categorical_feature=categorical, params=parameters)
        fold = np.arange(len(values)) * FOLDS // len(values)
        self._boosters: list[lgb.Booster] = []
        unseen = []
        while len(unseen) < fewest_folds or (len(unseen) < FOLDS and (fold < len(unseen)).sum() < ENOUGH_HELD_OUT):
            held = fold == len(unseen)
            parts = [data.subset(np.flatnonzero(rows).tolist()) for rows in (~held, held)]
            stop = lgb.early_stopping(PATIENCE, verbose=False)
            self._boosters.append(lgb.train(parameters, parts[0], valid_sets=parts[1:], callbacks=[stop]))
            unseen.append(start[held] + _raw(self._boosters[-1], inputs[held]))
        self.unseen = np.vstack(unseen)
        """The raw scores of the first rows, each from a model that was not trained on it."""

    def predict(self, inputs: Matrix, start: Matrix) -> Matrix:
        return start + np.mean([_raw(booster, inputs) for booster in self._boosters], axis=0)


def _raw(booster: lgb.Booster, inputs: Matrix) -> Matrix:
    return np.asarray(booster.predict(inputs, raw_score=True, num_threads=1)).reshape(len(inputs), -1)
