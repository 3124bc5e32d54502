"""Fitting LightGBM the same way everywhere in this synthesizer: its trees correct what a network has left."""

from collections.abc import Sequence
from typing import Any

import lightgbm as lgb
import numpy as np

from ....core.encoding import Matrix
from .forest import Forest
from .stopping import Stopping

MOST_ROUNDS = 150
MOST_WORK = 30_000_000
"""Rows times trees."""
PATIENCE = 4
LEAST_GAIN = 3e-5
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
    "deterministic": True,
    "force_row_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def boost(
    inputs: Matrix,
    categories: Sequence[int],
    labels: np.ndarray,
    start: np.ndarray,
    stopping: Stopping,
    **settings: Any,
) -> Forest | None:
    """Trees that add to the scores in `start`, stopped early. None when they do not help on the held-out rows."""
    if not inputs.shape[1] or not stopping.can_judge:
        return None
    parameters = PARAMETERS | settings
    held_out, fitted_on = stopping.held_out, ~stopping.held_out
    training = lgb.Dataset(
        inputs[fitted_on],
        labels[fitted_on],
        init_score=start[fitted_on],
        categorical_feature=list(categories),
        params=parameters,
    )
    validation = training.create_valid(
        inputs[held_out], labels[held_out], init_score=start[held_out], params=parameters
    )
    trees = lgb.Booster(parameters, training).add_valid(validation, "held out")
    costs: list[float] = []
    most = min(MOST_ROUNDS, MOST_WORK // start.size)
    while len(costs) < most and len(costs) - np.argmin([np.inf, *costs]) < PATIENCE:
        costs.append(stopping.cost(trees.eval_train()[0][2], trees.eval_valid()[0][2]) + LEAST_GAIN * len(costs))
        if trees.update():
            break
    rounds = int(np.argmin(costs))
    return Forest(text=trees.model_to_string(rounds), outputs=trees.num_model_per_iteration()) if rounds else None
