"""Gradient boosting (Friedman 2001) with a network's scores as the offset: the trees correct what it has left."""

import re
from functools import cached_property
from typing import Any, Self

import numpy as np

from ....core.boosting import Booster, EarlyStopping, boost, dataset, predict
from ....core.encoding import Matrix
from ..stored import Fitted
from .predictors import Predictors
from .validation import Validation

MOST_ROUNDS, MOST_WORK = 150, 30_000_000  # bound the time of a fit; work is rows times trees
PATIENCE, LEAST_GAIN = 4, 3e-5  # the network leaves little to learn, so give up soon
BLOCK_CELLS = 65_536  # rows times trees scored at once, which bounds the memory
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


class ResidualTrees(Fitted):
    text: str
    """LightGBM's model."""

    @classmethod
    def fit(cls, x: Predictors, y: np.ndarray, offset: np.ndarray, validation: Validation, **goal: Any) -> Self | None:
        """None when no tree helps on the validation rows."""
        if not validation.is_usable:
            return None
        training, held_out = (
            dataset(x.inputs[rows], y[rows], x.categories, PARAMETERS | goal, offset[rows])
            for rows in (~validation.held_out, validation.held_out)
        )
        stopping = EarlyStopping(held_out.set_reference(training), PATIENCE, 0, validation.gap_penalty, LEAST_GAIN)
        booster = boost(training, min(MOST_ROUNDS, MOST_WORK // offset.size) - 1, stopping)  # stays below both
        return cls(text=booster.model_to_string()) if booster.best_iteration else None

    def scores(self, inputs: Matrix) -> Matrix:
        """(outputs, rows). LightGBM finds the leaves, whose values are summed in the network's single precision."""
        booster, values, starts = self._loaded
        outputs, size = booster.num_model_per_iteration(), BLOCK_CELLS // len(starts)
        output_of = np.tile(np.eye(outputs, dtype=np.float32), (len(starts) // outputs, 1))
        blocks = (predict(booster, inputs[at : at + size], pred_leaf=True) for at in range(0, len(inputs), size))
        sums = [values[leaves.reshape(-1, len(starts)) + starts] @ output_of for leaves in blocks]
        return np.ascontiguousarray(np.vstack(sums).T, dtype=float)

    @cached_property
    def _loaded(self) -> tuple[Booster, np.ndarray, np.ndarray]:
        """The model, the value of every leaf, and where each tree's values start."""
        trees = [np.array(line.split(), dtype=np.float32) for line in re.findall("leaf_value=(.*)", self.text)]
        return Booster(model_str=self.text), np.concatenate(trees), np.cumsum([0, *map(len, trees[:-1])])
