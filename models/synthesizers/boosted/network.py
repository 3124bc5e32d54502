"""A multilayer perceptron with two hidden layers and a linear skip path. It learns the smooth part of a column.

It is written in NumPy, since at this size PyTorch's cost for each step outweighs the arithmetic. With its autograd,
Muon and Adam, `synthgate synthesize` took 5.8 processor seconds instead of 2.5 on 3,000 rows of the adult table, 13.7
instead of 8.2 on all of it, and 29.5 instead of 20.5 on the credit table. The whole demo takes about 30.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, PlainSerializer

from ....core.encoding import Indices
from ..stored import Fitted
from .validation import Validation

WIDTH, BATCH = 48, 384  # small, since every column has a network or two of its own
BLOCK = 1_024  # rows whose hidden layers stay in the processor's cache
HIDDEN_RATE, OUTPUT_RATE = 0.08, 0.015  # high, since a fit has only a few hundred steps
MOST_VALIDATIONS, FEWEST_STEPS = 12, 18  # the steps between validations grow with the root of the rows
PATIENCE, LEAST_GAIN = 3, 2e-4  # a smaller gain is left to the trees
VALIDATED_ROWS = 3_000  # so that a validation costs less than the steps before it
HIDDEN_PRIOR, LINEAR_PRIOR, WEIGHT_PRIOR = 15.0, 0.3, 0.3
"""Heavy-tailed priors: on an input's weights into the hidden layer, on its linear path for each output, and on single
weights. They switch off inputs that are noise and hardly shrink the rest, which keeps rows from being memorised."""
INPUT_PRIOR_SCALE, WEIGHT_PRIOR_SCALE = 0.01, 0.003  # the squared size below which a prior stops tightening
NEWTON_SCHULZ_STEPS = 3  # Muon needs only a roughly orthogonal update

Weights = Annotated[
    np.ndarray,
    BeforeValidator(lambda stored: np.frombuffer(b64decode(stored), "<f4") if isinstance(stored, str) else stored),
    PlainSerializer(lambda weights: b64encode(weights.astype("<f4")).decode()),
]
"""Stored as bytes, which take a quarter of the room of decimals."""
LossAndGradients = tuple[np.ndarray, np.ndarray]
Loss = Callable[[np.ndarray, Indices], LossAndGradients]
"""From the outputs for some rows, and those rows' numbers, to each row's loss and its gradients by the outputs."""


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

    def backward(self, features: np.ndarray, rows: Indices, loss: Loss, gradients: "Layers") -> None:
        """Backpropagation: writes the gradients of the rows' mean loss."""
        features = features.take(rows, axis=0)
        outputs, lower, upper = self.forward(features)
        by_output = loss(outputs, rows)[1] / len(rows)
        by_lower = self.last.T @ by_output
        by_second = by_lower * (upper > lower)
        by_lower += self.second.T @ by_second
        by_lower *= lower > 0
        np.matmul(by_lower, features, out=gradients.first[:WIDTH])
        np.matmul(by_output, features, out=gradients.first[WIDTH:])
        np.matmul(by_second, lower.T, out=gradients.second)
        np.matmul(by_output, upper.T, out=gradients.last)


class Network(Fitted):
    weights: Weights
    outputs: int

    @classmethod
    def fit(cls, features: np.ndarray, outputs: int, loss: Loss, split: Validation, rng: np.random.Generator) -> Self:
        """From outputs of zero. `features` is (rows, features), in single precision, and begins with ones."""
        size = (WIDTH + outputs) * (features.shape[1] + WIDTH)
        network = cls(weights=np.zeros(size, dtype=np.float32), outputs=outputs)
        if not split.is_usable:
            return network
        features = np.ascontiguousarray(features)
        training, held_out = np.flatnonzero(~split.held_out), np.flatnonzero(split.held_out)
        optimiser = Optimiser(size, outputs, features[training[:BATCH]], split.regularisation / len(training), rng)
        steps = max(FEWEST_STEPS, int(np.sqrt(len(features)) / 4))
        average = Layers.of(optimiser.weights.flat.copy(), outputs)
        parts = [(rows, features[rows]) for rows in (training[:VALIDATED_ROWS], held_out[:VALIDATED_ROWS])]

        def cost() -> float:
            fitted, validated = (loss(average.forward(part)[0], rows)[0].mean() for rows, part in parts)
            return validated + split.gap_penalty * (validated - fitted)

        costs, queue = [cost()], training[:0]
        while len(costs) <= MOST_VALIDATIONS and len(costs) - np.argmin(costs) <= PATIENCE:
            for _ in range(steps):
                if len(queue) < BATCH:
                    queue = np.append(queue, rng.permutation(training))
                optimiser.step(features, queue[:BATCH], loss, split.is_linear)
                queue = queue[BATCH:]
                # Polyak averaging of the weights evens out the noise of the steps, so their size need not decay.
                average.flat[:] += max(1.5 / steps, 4 / (optimiser.steps + 3)) * (optimiser.weights.flat - average.flat)
            costs.append(cost() + LEAST_GAIN * len(costs))
            if costs[-1] < min(costs[:-1]):
                network.weights = average.flat.copy()
        return network

    def predict(self, features: np.ndarray) -> np.ndarray:
        """(outputs, rows)"""
        layers = Layers.of(self.weights, self.outputs)
        return np.hstack([layers.forward(features[at : at + BLOCK])[0] for at in range(0, len(features), BLOCK)])


class Optimiser:
    """Muon (Jordan et al. 2024) for the hidden layers, where it needs fewer steps, and Adam for the output weights."""

    def __init__(self, size: int, outputs: int, examples: np.ndarray, prior: float, rng: np.random.Generator) -> None:
        self.weights, self._gradients, self._momentum = (Layers.of(row, outputs) for row in np.zeros((3, size), "f4"))
        hidden = self.weights.first[:WIDTH]
        hidden[:] = rng.normal(0, 0.7 / np.sqrt(np.square(examples).sum(axis=1).mean()), hidden.shape)
        self.weights.second[:] = rng.normal(0, 1 / np.sqrt(WIDTH), (WIDTH, WIDTH))
        self._direct = slice(WIDTH * WIDTH + hidden.size, None)
        self._square = np.zeros_like(self.weights.flat[self._direct])
        self._linear_prior = min(LINEAR_PRIOR * (outputs - 2), HIDDEN_PRIOR)
        self._prior, self.steps = prior, 0

    def step(self, features: np.ndarray, rows: Indices, loss: Loss, is_linear: bool) -> None:
        weights, gradients, momentum, direct = self.weights, self._gradients, self._momentum, self._direct
        self.steps += 1
        weights.backward(features, rows, loss, gradients)
        squares = np.square(weights.first)
        decay = WEIGHT_PRIOR * self._prior / (squares + WEIGHT_PRIOR_SCALE)
        for part, strength in ((slice(WIDTH), HIDDEN_PRIOR), (slice(WIDTH, None), self._linear_prior)):
            decay[part] += strength * self._prior / (squares[part].sum(axis=0) + INPUT_PRIOR_SCALE)
        decay[:, 0] = 0
        gradients.first[:] += decay * weights.first
        momentum.flat[:] += 0.1 * (gradients.flat - momentum.flat)
        self._square += max(0.01, 1 / self.steps) * (np.square(gradients.flat[direct]) - self._square)
        weights.flat[direct] -= OUTPUT_RATE * momentum.flat[direct] / (np.sqrt(self._square) + 1e-4)
        if is_linear:
            weights.last[:] = 0
        else:
            weights.first[:WIDTH] -= HIDDEN_RATE * _orthogonal(9 * momentum.first[:WIDTH] + gradients.first[:WIDTH])
            weights.second[:] -= HIDDEN_RATE * _orthogonal(9 * momentum.second + gradients.second)
        weights.flat[:] += 1e-12  # unused weights would decay into subnormal numbers, which are slow


def _orthogonal(matrix: np.ndarray) -> np.ndarray:
    """Nearly the closest semi-orthogonal matrix, by the Newton-Schulz iteration with Muon's coefficients."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + 1e-12)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T.copy()  # without the copy NumPy takes a routine that is slower at this size
        matrix = 3.4445 * matrix + (2.0315 * (gram @ gram) - 4.775 * gram) @ matrix
    return matrix
