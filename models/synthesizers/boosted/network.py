"""A small neural network with a linear path beside its two hidden layers. It learns the smooth part of a column.

It is written in NumPy, since at this size PyTorch's start-up and its cost for each step outweigh the arithmetic.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, PlainSerializer

from ....core.encoding import Indices
from ..stored import Fitted
from .stopping import Stopping

WIDTH = 48
BATCH = 384
BLOCK = 1_024
"""Rows whose hidden layers stay in the processor's cache."""
HIDDEN_RATE, OUTPUT_RATE = 0.08, 0.015
MOST_LOOKS = 12
"""A look at the held-out rows comes after a number of steps that grows with the table."""
FEWEST_STEPS = 18
PATIENCE = 3
LEAST_GAIN = 2e-4
JUDGED_ROWS = 3_000
HIDDEN_PRIOR, LINEAR_PRIOR, WEIGHT_PRIOR = 15.0, 0.3, 0.3
"""Heavy-tailed priors: on an input's weights into the hidden layer, on its linear path for each output, and on single
weights. They switch off inputs that are noise and hardly shrink the rest, which keeps rows from being learnt."""
INPUT_WIDTH, WEIGHT_WIDTH = 0.01, 0.003
"""The squared size below which a prior stops tightening."""
ORTHOGONAL_PASSES = 3

Weights = Annotated[
    np.ndarray,
    BeforeValidator(lambda stored: np.frombuffer(b64decode(stored), "<f4") if isinstance(stored, str) else stored),
    PlainSerializer(lambda weights: b64encode(weights.astype("<f4")).decode()),
]
"""Stored as bytes, which take a quarter of the room of decimals."""
Loss = Callable[[np.ndarray, Indices], tuple[np.ndarray, np.ndarray]]
"""From the outputs for some rows, and those rows' numbers, to each row's loss and its slopes by the outputs."""


class Layers(NamedTuple):
    """Views of one vector of weights."""

    flat: np.ndarray
    second: np.ndarray
    first: np.ndarray
    """Its rows after the first WIDTH are the linear path."""
    last: np.ndarray

    @classmethod
    def of(cls, flat: np.ndarray, outputs: int) -> "Layers":
        second, first, last = np.split(flat, [WIDTH * WIDTH, len(flat) - outputs * WIDTH])
        return cls(flat, second.reshape(WIDTH, -1), first.reshape(WIDTH + outputs, -1), last.reshape(outputs, -1))

    def forward(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The outputs and both hidden layers, each with a column for every row of `features`."""
        both = self.first @ features.T
        lower = np.maximum(both[:WIDTH], 0, out=both[:WIDTH])
        upper = np.maximum(self.second @ lower, 0)
        upper += lower
        return both[WIDTH:] + self.last @ upper, lower, upper

    def backward(self, features: np.ndarray, rows: Indices, loss: Loss, slopes: "Layers") -> None:
        """Writes the slopes of the rows' mean loss."""
        features = features.take(rows, axis=0)
        outputs, lower, upper = self.forward(features)
        by_output = loss(outputs, rows)[1] / len(rows)
        by_lower = self.last.T @ by_output
        by_second = by_lower * (upper > lower)
        by_lower += self.second.T @ by_second
        by_lower *= lower > 0
        np.matmul(by_lower, features, out=slopes.first[:WIDTH])
        np.matmul(by_output, features, out=slopes.first[WIDTH:])
        np.matmul(by_second, lower.T, out=slopes.second)
        np.matmul(by_output, upper.T, out=slopes.last)


class Network(Fitted):
    weights: Weights
    outputs: int

    @classmethod
    def fit(cls, features: np.ndarray, outputs: int, loss: Loss, stopping: Stopping, rng: np.random.Generator) -> Self:
        """From outputs of zero. `features` is (rows, features), in single precision, and begins with ones."""
        size = (WIDTH + outputs) * (features.shape[1] + WIDTH)
        network = cls(weights=np.zeros(size, dtype=np.float32), outputs=outputs)
        if not stopping.can_judge:
            return network
        features = np.ascontiguousarray(features)
        seen, unseen = np.flatnonzero(~stopping.held_out), np.flatnonzero(stopping.held_out)
        descent = Descent(size, outputs, features[seen[:BATCH]], stopping.firmness / len(seen), rng)
        steps = max(FEWEST_STEPS, int(np.sqrt(len(features)) / 4))
        average = Layers.of(descent.weights.flat.copy(), outputs)
        judged = [(rows, features[rows]) for rows in (seen[:JUDGED_ROWS], unseen[:JUDGED_ROWS])]

        def cost() -> float:
            return stopping.cost(*(loss(average.forward(part)[0], rows)[0].mean() for rows, part in judged))

        costs, waiting = [cost()], seen[:0]
        while len(costs) <= MOST_LOOKS and len(costs) - np.argmin(costs) <= PATIENCE:
            for _ in range(steps):
                if len(waiting) < BATCH:
                    waiting = np.append(waiting, rng.permutation(seen))
                descent.step(features, waiting[:BATCH], loss)
                waiting = waiting[BATCH:]
                # A running mean of the weights evens out the noise of the steps, so their size need not decay.
                average.flat[:] += max(1.5 / steps, 4 / (descent.steps + 3)) * (descent.weights.flat - average.flat)
            costs.append(cost() + LEAST_GAIN * len(costs))
            if costs[-1] < min(costs[:-1]):
                network.weights = average.flat.copy()
        return network

    def of(self, features: np.ndarray) -> np.ndarray:
        """(outputs, rows)"""
        layers = Layers.of(self.weights, self.outputs)
        return np.hstack([layers.forward(features[at : at + BLOCK])[0] for at in range(0, len(features), BLOCK)])


class Descent:
    """Muon for the hidden layers, which needs fewer steps than Adam, and Adam for the weights that reach an output."""

    def __init__(self, size: int, outputs: int, examples: np.ndarray, prior: float, rng: np.random.Generator) -> None:
        self.weights, self._slopes, self._momentum = (Layers.of(flat, outputs) for flat in np.zeros((3, size), "f4"))
        hidden = self.weights.first[:WIDTH]
        hidden[:] = rng.normal(0, 0.7 / np.sqrt(np.square(examples).sum(axis=1).mean()), hidden.shape)
        self.weights.second[:] = rng.normal(0, 1 / np.sqrt(WIDTH), (WIDTH, WIDTH))
        self._direct = slice(WIDTH * WIDTH + hidden.size, None)
        self._square = np.zeros_like(self.weights.flat[self._direct])
        self._linear_prior = min(LINEAR_PRIOR * (outputs - 2), HIDDEN_PRIOR)
        self._prior, self.steps = prior, 0

    def step(self, features: np.ndarray, rows: Indices, loss: Loss) -> None:
        weights, slopes, momentum, direct = self.weights, self._slopes, self._momentum, self._direct
        self.steps += 1
        weights.backward(features, rows, loss, slopes)
        squares = np.square(weights.first)
        pull = WEIGHT_PRIOR * self._prior / (squares + WEIGHT_WIDTH)
        for part, strength in ((slice(WIDTH), HIDDEN_PRIOR), (slice(WIDTH, None), self._linear_prior)):
            pull[part] += strength * self._prior / (squares[part].sum(axis=0) + INPUT_WIDTH)
        pull[:, 0] = 0
        slopes.first[:] += pull * weights.first
        momentum.flat[:] += 0.1 * (slopes.flat - momentum.flat)
        self._square += max(0.01, 1 / self.steps) * (np.square(slopes.flat[direct]) - self._square)
        weights.flat[direct] -= OUTPUT_RATE * momentum.flat[direct] / (np.sqrt(self._square) + 1e-4)
        weights.first[:WIDTH] -= HIDDEN_RATE * _orthogonal(9 * momentum.first[:WIDTH] + slopes.first[:WIDTH])
        weights.second[:] -= HIDDEN_RATE * _orthogonal(9 * momentum.second + slopes.second)
        weights.flat[:] += 1e-12  # unused weights would decay into subnormal numbers, which are slow


def _orthogonal(matrix: np.ndarray) -> np.ndarray:
    """The same directions with about equal lengths, by Muon's Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(ORTHOGONAL_PASSES):
        gram = matrix @ matrix.T.copy()  # without the copy NumPy takes a routine that is slower at this size
        matrix = 3.4445 * matrix + (2.0315 * (gram @ gram) - 4.775 * gram) @ matrix
    return matrix
