"""Gradient boosting (Friedman 2001) with a network's scores as the offset: the trees correct what it has left."""

from typing import Any, Self

import numpy as np

from ....core.boosting import EarlyStopping, boost, dataset
from .forest import Forest
from .predictors import Predictors
from .validation import Validation

MOST_ROUNDS, MOST_WORK = 150, 30_000_000  # bound the time of a fit; work is rows times trees
PATIENCE, LEAST_GAIN = 4, 3e-5  # the network leaves little to learn, so give up soon
PARAMETERS = {
    "learning_rate": 0.2,
    "num_leaves": 16,
    # Large leaves and penalties keep a tree from describing a few people.
    "min_data_in_leaf": 30,
    "lambda_l2": 2.0,
    "cat_smooth": 20,
    "cat_l2": 20,
    "min_data_per_group": 40,
    "max_delta_step": 4.0,
    "use_missing": False,
    "bin_construct_sample_cnt": 8_000,
}


class ResidualTrees(Forest):
    @classmethod
    def fit(cls, x: Predictors, y: np.ndarray, offset: np.ndarray, validation: Validation, **goal: Any) -> Self | None:
        """None when no tree helps on the validation rows."""
        if validation.is_linear or not validation.is_usable:
            return None
        training, held_out = (
            dataset(x.inputs[rows], y[rows], x.categories, PARAMETERS | goal, offset[rows])
            for rows in (~validation.held_out, validation.held_out)
        )
        stopping = EarlyStopping(held_out.set_reference(training), PATIENCE, 0, validation.gap_penalty, LEAST_GAIN)
        booster = boost(training, min(MOST_ROUNDS, MOST_WORK // offset.size) - 1, stopping)  # stays below both
        outputs = booster.num_model_per_iteration()
        return cls(text=booster.model_to_string(), outputs=outputs) if booster.best_iteration else None
