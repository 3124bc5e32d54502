"""Gradient-boosted trees by LightGBM (Ke et al. 2017), for the synthesizer, the imputer and the measures.

LightGBM is slow to load, so import this module only from code that is itself loaded on demand.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from lightgbm import Booster, Dataset

from .encoding import Matrix

REPRODUCIBLE = {"deterministic": True, "num_threads": 1, "verbosity": -1}
"""Callers run many fits side by side, so each has one thread."""


class EarlyStopping(NamedTuple):
    """Keeps the number of rounds with the lowest validation loss, and looks `patience` rounds past it."""

    validation: Dataset
    patience: int
    fewest_rounds: int = 1
    gap_penalty: float = 0.0
    """Times the generalisation gap (validation loss less training loss), and added to the loss."""
    least_gain: float = 0.0
    """What a round must take off the loss to be worth keeping."""

    def cost(self, booster: Booster, rounds: int) -> float:
        loss = booster.eval_valid()[0][2] if rounds >= self.fewest_rounds else np.inf
        gap = loss - booster.eval_train()[0][2] if self.gap_penalty else 0.0
        return loss + self.gap_penalty * gap + self.least_gain * rounds


def dataset(
    inputs: Matrix, labels: np.ndarray, categories: Sequence[int], parameters: dict[str, Any], start: Any = None
) -> Dataset:
    """The rows with LightGBM's parameters for fitting them. `start` is an offset: the raw scores to improve on."""
    # Left to itself, LightGBM chooses how to build histograms by timing both ways, and their rounding can differ.
    parameters = REPRODUCIBLE | {"force_row_wise": not parameters.get("force_col_wise")} | parameters
    return Dataset(inputs, labels, init_score=start, categorical_feature=list(categories), params=parameters)


def boost(training: Dataset, rounds: int, stopping: EarlyStopping | None = None) -> Booster:
    """After early stopping, the result's `best_iteration` is the number of rounds that it predicts with."""
    booster, costs = Booster(training.params, training), []
    if stopping:
        costs.append(stopping.cost(booster.add_valid(stopping.validation, "validation"), 0))
    for done in range(1, rounds + 1):
        booster.update()
        if stopping:
            costs.append(stopping.cost(booster, done))
            if done - np.argmin(costs) >= stopping.patience:
                break
    booster.best_iteration = int(np.argmin(costs)) if stopping else rounds
    return booster.model_from_string(booster.model_to_string()).free_dataset()


def predict(booster: Booster, inputs: Matrix, **kind: bool) -> np.ndarray:
    """`kind` is LightGBM's `raw_score` or `pred_leaf`."""
    return np.asarray(booster.predict(inputs, num_threads=1, **kind))  # pyright: ignore[reportArgumentType]
