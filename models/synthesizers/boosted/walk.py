"""Drawing an amount by a walk down its tree of ranges. One binary model, fitted on (row, node) pairs, takes each turn.

A turn starts from the odds that the mixture gives it. Trees then learn the rest: heaps, floors, ceilings and whatever
else smooth curves miss.
"""

from typing import Self

import numpy as np
from scipy.special import expit, log_expit

from ....core.encoding import Indices, Mask, Matrix, Vector
from ..stored import Array, Fitted
from .chances import MOST_STRETCH, SHARPENINGS, even_turns, impossible_below
from .earlier import BLANK, Earlier
from .forest import MOST_LEAVES, Forest
from .mixture import Curves, Mixture
from .ranges import Ranges
from .stopping import Stopping
from .trees import boost

MOST_CLOSE = 3
NEAR = 0.1
"""In normal scores."""
CLOSE_EXCESS = 0.03
MOST_BOUNDS = 2
BOUND_RATIO, BOUND_EXCESS = 5, 0.01
"""A bound is passed this many times less often than by chance, with this share of the rows to spare."""
STRONGEST_PULL = 9
COMPARED_ROWS = 2_000
SURE = 2.5
MOST_RANGES = 48
TURN_SETTINGS = {
    "learning_rate": 0.25,
    "num_leaves": MOST_LEAVES,
    "min_data_in_leaf": 50,
    "lambda_l2": 25.0,
    "path_smooth": 100,
}
"""A row is counted at every turn that it takes, so these trees are larger, and held back more."""


class Walk(Fitted):
    ranges: Ranges
    close: list[int]
    """Earlier numbers that often lie close to this one."""
    bounds: list[int]
    """Earlier numbers that this one hardly ever passes."""
    mixture: Mixture
    offsets: Array
    trees: Forest | None = None
    stretch: float = 1.0
    """Undoes the shrinking of the trees' effects."""
    sharpening: float = 0.0
    floors: Array
    """(nodes, 2): the chances below which going left, and going right, are impossible."""

    @classmethod
    def fit(cls, earlier: Earlier, values: Vector, stopping: Stopping, rng: np.random.Generator) -> Self:
        """`values` are not all the same."""
        ranges = Ranges.cut(values, MOST_RANGES)
        first, last = ranges.span(values)
        low, middle, high = (ranges.score_at(positions) for positions in (first, (first + last) / 2, last))
        close, bounds = _companions(earlier, values, ranges)
        mixture = Mixture.fit(earlier, ranges.score_of(earlier.inputs[:, close].T), low, high, middle, stopping, rng)
        count = len(ranges.left)
        walk = cls(
            ranges=ranges,
            close=close,
            bounds=bounds,
            mixture=mixture,
            offsets=np.zeros(count),
            floors=np.zeros((count, 2)),
        )
        rows, nodes, right = ranges.paths(first)
        inputs, odds = walk._turns(earlier, walk._curves(earlier), rows, nodes)
        for _ in range(4):  # Newton steps, until each node sends the right share each way
            chance = expit(odds + walk.offsets[nodes])
            gap, slope = (np.bincount(nodes, part, count) for part in (right - chance, chance * (1 - chance)))
            walk.offsets += np.clip(gap / (slope + 1), -1, 1)
        odds += walk.offsets[nodes]
        if earlier.inputs.shape[1]:
            settings = TURN_SETTINGS | {"objective": "binary"}
            walk.trees = boost(inputs, earlier.categories, right, odds, stopping.take(rows), **settings)
        walk._calibrate(odds, walk._added(inputs), nodes, right)
        return walk

    def _calibrate(self, odds: Vector, added: Vector | float, nodes: Indices, right: Mask) -> None:
        """Sets the stretch, by one Newton step, and then the sharpening and the floors."""
        chance = expit(odds + added)
        move = np.sum((right - chance) * added) / (np.sum(chance * (1 - chance) * added**2) + 1)
        self.stretch = float(np.clip(1 + move, 1, MOST_STRETCH))
        taken = np.where(right, 1, -1) * (odds + self.stretch * added)
        sure = taken[np.abs(taken) > SURE]
        self.sharpening = min(SHARPENINGS, key=lambda by: -log_expit(_sharpened(sure, by)).sum())
        ways = 2 * nodes + right
        counts = np.bincount(ways, minlength=self.floors.size).reshape(-1, 2)
        shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).ravel()
        self.floors = impossible_below(ways, expit(_sharpened(taken, self.sharpening)), shares).reshape(-1, 2)

    def draw(self, earlier: Earlier, places: Vector, rng: np.random.Generator) -> Vector:
        curves, reached = self._curves(earlier), np.zeros(len(earlier.inputs), dtype=np.intp)
        while len(rows := np.flatnonzero(self.ranges.left[reached] >= 0)):
            nodes = reached[rows]
            chance = self._chance(earlier, curves, rows, nodes)
            reached[rows] = self.ranges.left[nodes] + even_turns(chance, nodes, places[rows], rng)
        return self.ranges.values[self._within(reached, curves, rng)]

    def _chance(self, earlier: Earlier, curves: Curves, rows: Indices, nodes: Indices) -> Vector:
        """That each of these rows goes right at its node."""
        inputs, odds = self._turns(earlier, curves, rows, nodes)
        chance = expit(_sharpened(odds + self.offsets[nodes] + self._added(inputs), self.sharpening))
        return np.select([chance < self.floors[nodes, 1], 1 - chance < self.floors[nodes, 0]], [0, 1], chance)

    def _curves(self, earlier: Earlier) -> Curves:
        return self.mixture.of(earlier, self.ranges.score_of(earlier.inputs[:, self.close].T))

    def _added(self, inputs: Matrix) -> Vector | float:
        return self.stretch * self.trees.scores(inputs)[0] if self.trees else 0.0

    def _within(self, leaves: Indices, curves: Curves, rng: np.random.Generator) -> Indices:
        """A position inside each leaf."""
        low, high, scores = self.ranges.low[leaves], self.ranges.high[leaves], self.ranges.edge_scores[:, leaves]
        curved = self.ranges.position_at(curves.between(scores[0], scores[2], rng))
        return np.where((curved >= low) & (curved < high), curved, rng.integers(low, high)).astype(np.intp)

    def _turns(self, earlier: Earlier, curves: Curves, rows: Indices, nodes: Indices) -> tuple[Matrix, Vector]:
        """What the trees see of each turn, and the mixture's log odds of going right."""
        ranges, own = self.ranges, curves.take(rows)
        scores = ranges.edge_scores[:, nodes]
        low, middle, high = (own.below(edge) for edge in scores)
        odds = np.clip(np.log((high - middle + 1e-9) / (middle - low + 1e-9)), -STRONGEST_PULL, STRONGEST_PULL)
        described = ranges.described[:, nodes]
        before = earlier.inputs.T.take(rows, axis=1)
        others, amount = before[self.close + self.bounds], described[0]
        gaps = np.where(others == BLANK, -2, (amount - others) / (np.abs(amount) + np.abs(others) + 1e-12))
        return np.vstack([before, described, odds, middle, gaps]).T, odds


def _sharpened(log_odds: Vector, by: float) -> Vector:
    return log_odds + by * (log_odds - np.clip(log_odds, -SURE, SURE))


def _companions(earlier: Earlier, values: Vector, ranges: Ranges) -> tuple[list[int], list[int]]:
    """The close columns and the bounds. Each must be so more often than it is beside another row's value."""
    numbers = np.setdiff1d(np.arange(earlier.inputs.shape[1]), earlier.categories)
    others, values = earlier.inputs[:COMPARED_ROWS, numbers].T, values[:COMPARED_ROWS]
    scores, strangers = ranges.score_of(others), np.roll(values, len(values) // 2)
    within = (others > ranges.values[0]) & (others < ranges.values[-1])
    near = [within & (np.abs(scores - ranges.score_of(own)) < NEAR) & (others != own) for own in (values, strangers)]
    nearness = near[0].mean(axis=1) - near[1].mean(axis=1)
    close = [j for j in np.argsort(-nearness, kind="stable")[:MOST_CLOSE] if nearness[j] > CLOSE_EXCESS]
    passes = [
        np.minimum((others > own).mean(axis=1), ((others < own) & (others != BLANK)).mean(axis=1))
        for own in (values, strangers)
    ]
    binding = passes[1] - BOUND_RATIO * passes[0]
    binding[close] = 0
    bounds = [j for j in np.argsort(-binding, kind="stable")[:MOST_BOUNDS] if binding[j] > BOUND_EXCESS]
    return numbers[close].tolist(), numbers[bounds].tolist()
