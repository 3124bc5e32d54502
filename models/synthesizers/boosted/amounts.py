"""The distribution of an amount by nested dichotomies (Frank and Kramer 2004) over a binary tree of bins.

One binary model, fitted on (row, node) pairs, gives the probability of the right branch at every node. Its offset is
the log odds under a smooth mixture. Trees learn the rest: heaps, floors, ceilings and whatever else the mixture misses.
"""

from typing import Self

import numpy as np
from scipy.special import expit, log_expit

from ....core.encoding import Indices, Mask, Matrix, Vector
from ..stored import Array, Fitted
from .bins import MOST_BINS, SMOOTH_BINS, BinTree
from .detail import Detail
from .mixture import Components, MixtureDensity
from .predictors import BLANK, Predictors
from .probabilities import (
    MOST_INVERSE_TEMPERATURE,
    TAIL_EXPONENTS,
    stratified_uniforms,
    systematic_sample,
    weighted_ranks,
    zero_thresholds,
)
from .shrinkage import shrink_counts
from .trees import ResidualTrees
from .validation import Validation

MOST_CLOSE, MOST_BOUNDS = 3, 2  # each is one more input to the trees, and a close one is a component of the mixture
NEAR, CLOSE_EXCESS = 0.1, 0.03  # close: within this many normal scores, in this share of rows more than by chance
BOUND_RATIO, BOUND_EXCESS = 5, 0.01  # a bound: passed this many times less often than by chance, with this to spare
COMPARED_ROWS = 2_000  # enough to see shares of that size
MOST_LOG_ODDS = 9  # where the mixture is sure and wrong, the trees must still be able to overrule it
NEWTON_STEPS = 4  # the intercepts start close
MAPPED_SHARES = np.array([0, 0.01, 0.03, *np.linspace(0.06, 0.94, 12), 0.97, 0.99, 1])  # closer in the tails
TAIL_START = 2.5  # in log odds: only a branch that is already unlikely is thinned
PARAMETERS = {"learning_rate": 0.25, "num_leaves": 32, "min_data_in_leaf": 50, "lambda_l2": 25.0, "path_smooth": 100}
"""A row is counted at every node on its path, so these trees are larger, and regularised more."""


class AmountModel(Fitted):
    bins: BinTree
    cumulative: Array
    """The weights of the bins' values, summed from zero."""
    close: list[int]
    """Predictors that often lie close to this amount."""
    bounds: list[int]
    """Predictors that this amount hardly ever passes."""
    mixture: MixtureDensity
    intercepts: Array = np.empty(0)
    trees: ResidualTrees | None = None
    inverse_temperature: float = 1.0
    tail_exponent: float = 0.0
    thresholds: Array = np.empty((0, 2))
    """(nodes, 2): the probabilities below which the left branch, and the right, are structural zeros."""
    drawn_quantiles: Array | None = None
    """Where the `MAPPED_SHARES` of the draws would fall in the values' weighted distribution, if left alone."""

    @classmethod
    def fit(
        cls, x: Predictors, values: Vector, weights: Vector, validation: Validation, rng: np.random.Generator
    ) -> Self:
        """`values` are not all the same. `weights` set how often each is drawn, but not what predicts it."""
        bins = BinTree.cut(values, MOST_BINS if validation.detail == Detail.FULL else SMOOTH_BINS)
        weights = shrink_counts(values, weights)
        first, last = bins.span(values)
        close, bounds = ([], []) if validation.is_linear else _close_and_bounds(x, values, bins)
        scores = bins.score_at(np.array([first, (first + last) / 2, last]))
        mixture = MixtureDensity.fit(x, bins.score_of(x.inputs[:, close].T), scores, validation, rng)
        cumulative = np.append(0, np.cumsum(weights[np.argsort(values, kind="stable")]))
        model = cls(bins=bins, cumulative=cumulative, close=close, bounds=bounds, mixture=mixture)
        rows, nodes, right = bins.paths(first)
        inputs, log_odds = model._pairs(x, model._components(x), rows, nodes)
        model.intercepts = _intercepts(log_odds, nodes, right, np.ones(len(rows)), len(bins.left))
        log_odds += model.intercepts[nodes]
        if x.inputs.shape[1]:
            goal = PARAMETERS | {"objective": "binary"}
            model.trees = ResidualTrees.fit(x._replace(inputs=inputs), right, log_odds, validation.take(rows), **goal)
        added = model._added(inputs)
        model._calibrate(log_odds, added, nodes, right)
        log_odds += model.inverse_temperature * added
        model.intercepts += _intercepts(log_odds, nodes, right, weights[rows], len(bins.left))
        return model

    def _calibrate(self, log_odds: Vector, added: Vector | float, nodes: Indices, right: Mask) -> None:
        """Temperature scaling of the trees' effects, by one Newton step; then the tails and the structural zeros."""
        p = expit(log_odds + added)
        step = np.sum((right - p) * added) / (np.sum(p * (1 - p) * added**2) + 1)
        self.inverse_temperature = float(np.clip(1 + step, 1, MOST_INVERSE_TEMPERATURE))
        taken = np.where(right, 1, -1) * (log_odds + self.inverse_temperature * added)
        tail = taken[np.abs(taken) > TAIL_START]
        self.tail_exponent = min(TAIL_EXPONENTS, key=lambda exponent: -log_expit(_thinned(tail, exponent)).sum())
        branches = 2 * nodes + right
        counts = np.bincount(branches, minlength=2 * len(self.intercepts)).reshape(-1, 2)
        shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).ravel()
        self.thresholds = zero_thresholds(branches, expit(_thinned(taken, self.tail_exponent)), shares).reshape(-1, 2)

    def draw(self, x: Predictors, positions: Vector, rng: np.random.Generator) -> Vector:
        ranks = self._ranks(x, positions, rng)
        if self.drawn_quantiles is not None:
            shares = np.interp(self._share_below(ranks), self.drawn_quantiles, MAPPED_SHARES)
            ranks = weighted_ranks(self.cumulative, 0 * ranks, 0 * ranks + len(self.bins.values), shares)
        return self.bins.values[ranks]

    def keep_margin(self, x: Predictors, positions: Vector, rng: np.random.Generator) -> None:
        """Quantile mapping, on drawn predictors. A simple model's misfit would otherwise pile up in the margins."""
        inner = np.quantile(self._share_below(self._ranks(x, positions, rng)), MAPPED_SHARES[1:-1])
        self.drawn_quantiles = np.r_[0, inner, 1]

    def _share_below(self, ranks: Indices) -> Vector:
        return (self.cumulative[ranks] + self.cumulative[ranks + 1]) / (2 * self.cumulative[-1])

    def _ranks(self, x: Predictors, positions: Vector, rng: np.random.Generator) -> Indices:
        """Descends to a bin, and takes one of its training values by its weight and the mixture's density there."""
        bins, components, reached = self.bins, self._components(x), np.zeros(len(x.inputs), dtype=np.intp)
        while len(rows := np.flatnonzero(bins.left[reached] >= 0)):
            nodes = reached[rows]
            inputs, log_odds = self._pairs(x, components, rows, nodes)
            p = expit(_thinned(log_odds + self.intercepts[nodes] + self._added(inputs), self.tail_exponent))
            p = np.select([p < self.thresholds[nodes, 1], 1 - p < self.thresholds[nodes, 0]], [0, 1], p)
            reached[rows] = bins.left[nodes] + systematic_sample(p, nodes, positions[rows], rng)
        low, high, scores = bins.low[reached], bins.high[reached], bins.edge_scores[:, reached]
        uniforms = stratified_uniforms(reached, rng)
        ranks = bins.rank_at(components.draw_between(scores[0], scores[2], uniforms, rng))
        shares = np.where((ranks >= low) & (ranks < high), (ranks - low) / (high - low), uniforms)
        return weighted_ranks(self.cumulative, low, high, shares)

    def _components(self, x: Predictors) -> Components:
        return self.mixture.predict(x, self.bins.score_of(x.inputs[:, self.close].T))

    def _added(self, inputs: Matrix) -> Vector | float:
        return self.inverse_temperature * self.trees.scores(inputs)[0] if self.trees else 0.0

    def _pairs(self, x: Predictors, components: Components, rows: Indices, nodes: Indices) -> tuple[Matrix, Vector]:
        """The trees' inputs for each (row, node) pair, and the mixture's log odds of the right branch."""
        low, middle, high = map(components.take(rows).cdf, self.bins.edge_scores[:, nodes])
        log_odds = np.clip(np.log((high - middle + 1e-9) / (middle - low + 1e-9)), -MOST_LOG_ODDS, MOST_LOG_ODDS)
        of_row, of_node = x.inputs.T.take(rows, axis=1), self.bins.node_features[:, nodes]
        others, cut = of_row[self.close + self.bounds], of_node[0]
        differences = np.where(others == BLANK, -2, (cut - others) / (np.abs(cut) + np.abs(others) + 1e-12))
        return np.vstack([of_row, of_node, log_odds, middle, differences]).T, log_odds


def _intercepts(log_odds: Vector, nodes: Indices, right: Mask, weights: Vector, count: int) -> Vector:
    """What to add to the log odds at each node, so that it sends the right share of the weight each way."""
    intercepts = np.zeros(count)
    for _ in range(NEWTON_STEPS):
        p = expit(log_odds + intercepts[nodes])
        gradient, hessian = (np.bincount(nodes, weights * part, count) for part in (right - p, p * (1 - p)))
        intercepts += np.clip(gradient / (hessian + 1), -1, 1)
    return intercepts


def _thinned(log_odds: Vector, exponent: float) -> Vector:
    return log_odds + exponent * (log_odds - np.clip(log_odds, -TAIL_START, TAIL_START))


def _close_and_bounds(x: Predictors, values: Vector, bins: BinTree) -> tuple[list[int], list[int]]:
    """What would happen by chance is read from a permutation, which pairs each row with another row's value."""
    numbers = np.setdiff1d(np.arange(x.inputs.shape[1]), x.categories)
    others, values = x.inputs[:COMPARED_ROWS, numbers].T, values[:COMPARED_ROWS]
    scores, permuted = bins.score_of(others), np.roll(values, len(values) // 2)
    within = (others > bins.values[0]) & (others < bins.values[-1])
    near = [within & (np.abs(scores - bins.score_of(own)) < NEAR) & (others != own) for own in (values, permuted)]
    nearness = near[0].mean(axis=1) - near[1].mean(axis=1)
    close = [j for j in np.argsort(-nearness, kind="stable")[:MOST_CLOSE] if nearness[j] > CLOSE_EXCESS]
    passes = [
        np.minimum((others > own).mean(axis=1), ((others < own) & (others != BLANK)).mean(axis=1))
        for own in (values, permuted)
    ]
    binding = passes[1] - BOUND_RATIO * passes[0]
    binding[close] = 0
    bounds = [j for j in np.argsort(-binding, kind="stable")[:MOST_BOUNDS] if binding[j] > BOUND_EXCESS]
    return numbers[close].tolist(), numbers[bounds].tolist()
