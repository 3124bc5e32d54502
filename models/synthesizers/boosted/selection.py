"""Forward selection of each column's predictors: each next one explains the most of what the others have left."""

from collections.abc import Iterable

import numpy as np

from .predictors import EncodedColumn

MOST_PREDICTORS = 24  # so that the time grows with a table's width, not with its square
SPARSE_PREDICTORS = 3
MOST_FEATURES = 4_000  # of all columns together, which bounds the correlation matrix
RIDGE = 1e-3  # keeps collinear features from dividing by zero


def choose_predictors(columns: Iterable[EncodedColumn], count: int) -> list[list[int]]:
    """For each of `count` columns, the places of earlier ones, strongest first."""
    parts = [column.features[: max(2, MOST_FEATURES // count)].copy() for column in columns]
    owners, features = np.repeat(np.arange(count), [len(part) for part in parts]), np.vstack(parts)
    features -= features.mean(axis=1, keepdims=True)
    features /= np.linalg.norm(features, axis=1, keepdims=True) + 1e-9
    correlations = features @ features.T
    return [_forward(correlations, owners, place) for place in range(count)]


def _forward(correlations: np.ndarray, owners: np.ndarray, place: int) -> list[int]:
    end = np.searchsorted(owners, place)
    covariances, left = correlations[:end, owners == place].astype(float), np.full(end, 1 + RIDGE)
    directions, chosen = np.zeros((min(end, 4 * MOST_PREDICTORS), end)), dict[int, None]()
    for step in range(len(directions)):  # a Cholesky decomposition, with the best feature as each pivot
        best = int((np.square(covariances).sum(axis=1) / left).argmax())
        chosen[int(owners[best])] = None
        if len(chosen) == min(place, MOST_PREDICTORS):
            break
        root = np.sqrt(left[best])
        directions[step] = (correlations[best, :end] - directions[:step, best] @ directions[:step]) / root
        covariances -= np.outer(directions[step], covariances[best] / root)
        covariances[best], left = 0, np.maximum(left - directions[step] ** 2, RIDGE)
    # Any room that is left goes to the nearest columns: trees may find what correlations miss.
    return list(chosen | dict.fromkeys(reversed(range(place))))[:MOST_PREDICTORS]
