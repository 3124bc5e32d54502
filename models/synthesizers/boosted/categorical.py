"""A multinomial logit model: of a category's level, or of whether a number is empty, a code, a copy or an amount.

The logits are the log shares, a stereotype model if the outcomes are ordered, a network and trees. Early stopping blurs
them, so they are sharpened by temperature scaling, thinner tails and structural zeros, and then raked to the shares.
"""

from typing import Self

import numpy as np

from ....core.encoding import Indices, Vector
from ..stored import Array, Fitted
from .network import LossAndGradients, Network
from .ordinal import Stereotype
from .predictors import Predictors
from .probabilities import MOST_INVERSE_TEMPERATURE, TAIL_EXPONENTS, softmax, systematic_sample, zero_thresholds
from .trees import ResidualTrees
from .validation import Validation

RAKING_PASSES = 8  # the shares start close, so a few passes will do
MOST_BOOSTED = 24  # each round fits a tree for each outcome, so with more outcomes the network works alone
TAIL_START = 1.5  # in logs below an outcome's share, so that a rare outcome is not thinned for being rare


class CategoricalModel(Fitted):
    shares: Array
    stereotype: Stereotype | None = None
    network: Network | None = None
    trees: ResidualTrees | None = None
    inverse_temperature: float = 1.0
    tail_exponent: float = 0.0
    thresholds: Array
    raking: Array

    @classmethod
    def fit(
        cls,
        x: Predictors,
        outcomes: Indices,
        weights: Vector,
        validation: Validation,
        rng: np.random.Generator,
        places: Vector | None = None,
    ) -> Self:
        """`outcomes` run from 0 up, with none left out. `weights` set their shares, but not what predicts them."""
        shares = np.bincount(outcomes) / len(outcomes)
        count, targets = len(shares), np.bincount(outcomes, weights)
        model = cls(shares=shares, thresholds=np.zeros(count), raking=np.ones(count))
        if count == 1 or not x.inputs.shape[1]:
            model.raking = targets / shares
            return model
        if places is not None and len(np.unique(places[~np.isnan(places)])) > 1:
            model.stereotype = Stereotype.fit(x, outcomes, places, validation.regularisation)
        base, observed = model._offset(x), (outcomes, np.arange(len(outcomes)))

        def loss(outputs: np.ndarray, rows: Indices) -> LossAndGradients:
            probabilities, own = softmax(outputs + base.take(rows, axis=1)), (outcomes[rows], np.arange(len(rows)))
            losses = -np.log(probabilities[own])
            probabilities[own] -= 1
            return losses, probabilities

        model.network = Network.fit(x.features, count, loss, validation, rng)
        logits = model._logits(x)
        if count <= MOST_BOOSTED:
            offset, goal = logits.T, {"objective": "multiclass", "num_class": count}
            if count == 2:
                offset, goal = logits[1] - logits[0], {"objective": "binary"}
            model.trees = ResidualTrees.fit(x, outcomes, offset, validation, **goal)
            effects = model._logits(x) - base
            model.inverse_temperature = _inverse_temperature(effects, base, observed)
            logits = base + model.inverse_temperature * effects
            model.tail_exponent = min(TAIL_EXPONENTS, key=lambda e: -np.log(model._thinned(logits, e)[observed]).sum())
        probabilities = model._thinned(logits, model.tail_exponent)
        model.thresholds = zero_thresholds(outcomes, probabilities[observed], shares)
        for _ in range(RAKING_PASSES):
            model.raking *= targets / (model._raked(probabilities) @ weights)
        return model

    def draw(self, x: Predictors, positions: Vector, rng: np.random.Generator) -> Indices:
        """By bisection: each systematic sample chooses between the two halves of the outcomes that are left."""
        count, rows, outcomes = len(self.shares), np.arange(len(positions)), np.zeros(len(positions), dtype=np.intp)
        cdf = np.zeros((count + 1, len(rows)))
        for outcome, probabilities in enumerate(self._raked(self._thinned(self._logits(x), self.tail_exponent))):
            np.add(cdf[outcome], probabilities, out=cdf[outcome + 1])  # quicker than cumsum down the columns
        for half in 2 ** np.arange((count - 1).bit_length())[::-1]:
            low, middle, high = (cdf[np.minimum(outcomes + by, count), rows] for by in (0, half, 2 * half))
            outcomes += half * systematic_sample((high - middle) / (high - low), outcomes, positions, rng)
        return outcomes

    @property
    def _base(self) -> np.ndarray:
        return np.log(self.shares, dtype=np.float32)[:, None]

    def _offset(self, x: Predictors) -> np.ndarray:
        return self._base + self.stereotype.logits(x) if self.stereotype else self._base.repeat(len(x.inputs), axis=1)

    def _logits(self, x: Predictors) -> np.ndarray:
        """(outcomes, rows)"""
        if self.network is None:
            return self._offset(x)
        effects = self.network.predict(x.features)
        if self.trees:
            added = self.trees.scores(x.inputs)
            effects[-len(added) :] += added  # a binary model scores the last outcome alone
        return self._offset(x) + self.inverse_temperature * effects

    def _thinned(self, logits: np.ndarray, exponent: float) -> np.ndarray:
        """The probabilities, with those in the tail lowered."""
        p = softmax(logits)
        return softmax(logits + exponent * np.minimum(np.log(p) - self._base + TAIL_START, 0)) if exponent else p

    def _raked(self, probabilities: np.ndarray) -> np.ndarray:
        """With structural zeros set, and the rest rescaled so that the shares match."""
        thresholds, raking = (part.astype(np.float32)[:, None] for part in (self.thresholds, self.raking))
        kept = probabilities * (probabilities >= thresholds) * raking
        return kept / kept.sum(axis=0)


def _inverse_temperature(effects: np.ndarray, base: np.ndarray, observed: tuple[Indices, Indices]) -> float:
    """The factor on all effects, by two damped Newton steps on the likelihood of all rows."""
    factor = 1.0
    for _ in range(2):
        probabilities = softmax(base + factor * effects)
        expected = (probabilities * effects).sum(axis=0)
        step = (effects[observed] - expected).sum() / ((probabilities * (effects - expected) ** 2).sum() + 1)
        factor = float(np.clip(factor + step, 1 / MOST_INVERSE_TEMPERATURE, MOST_INVERSE_TEMPERATURE))
    return factor
