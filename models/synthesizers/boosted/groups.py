"""A category with very many levels is drawn in two steps: a group of like levels, and then a level by its share."""

from typing import Self

import numpy as np

from ....core.encoding import Indices, Matrix, Vector
from ..stored import Array, Fitted
from .probabilities import weighted_ranks

MOST_OUTCOMES = 300  # bounds a network's outputs, and the table of each row's probabilities
PROFILE_WIDTH = 200  # features by which levels are compared, which bounds each decomposition


class LevelGroups(Fitted):
    levels: Array
    """With each group's together."""
    cumulative: Array
    """Their weights, summed from zero."""
    edges: Array

    @classmethod
    def fit(cls, values: Vector, weights: Vector, features: np.ndarray) -> tuple[Self, Indices]:
        """Also gives each row's group. Levels are alike when their rows' `features` are."""
        levels, which, counts = np.unique(values, return_inverse=True, return_counts=True)
        profiles = np.column_stack([np.bincount(which, column) / counts for column in features.T[:PROFILE_WIDTH]])
        order = _arrange(profiles, counts)
        starts = np.cumsum(counts[order]) - counts[order]
        _, first, groups = np.unique(starts * MOST_OUTCOMES // len(values), return_index=True, return_inverse=True)
        cumulative = np.append(0, np.cumsum(np.bincount(which, weights)[order]))
        model = cls(levels=levels[order], cumulative=cumulative, edges=np.append(first, len(levels)))
        return model, groups[np.argsort(order)][which]

    def draw(self, groups: Indices, rng: np.random.Generator) -> Vector:
        low, high = self.edges[groups], self.edges[groups + 1]
        return self.levels[weighted_ranks(self.cumulative, low, high, rng.random(len(groups)))]


def _arrange(profiles: Matrix, counts: Indices) -> Indices:
    """Principal direction divisive partitioning (Boley 1998): an order in which each half, quarter, ... is alike."""
    if len(counts) <= 2:
        return np.arange(len(counts))
    centred = profiles - np.average(profiles, axis=0, weights=counts)
    direction = np.linalg.svd(centred * np.sqrt(counts)[:, None], full_matrices=False).Vh[0]
    order = np.argsort(centred @ direction, kind="stable")
    half = np.abs(np.cumsum(counts[order])[:-1] - counts.sum() / 2).argmin() + 1
    return np.concatenate([side[_arrange(profiles[side], counts[side])] for side in (order[:half], order[half:])])
