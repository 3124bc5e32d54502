"""A choice among outcomes: a category's levels, or whether a number is empty, a special code, a repeat or an amount."""

from typing import Self

import numpy as np

from ....core.encoding import Indices, Vector
from ..stored import Array, Fitted
from .chances import MOST_STRETCH, SHARPENINGS, even_turns, impossible_below
from .earlier import Earlier
from .forest import Forest
from .network import Network
from .plain import Regression
from .stopping import Stopping
from .trees import boost

RESCALING_PASSES = 8
MOST_REGRESSED = 6
PROVED = 0.1
UNLIKELY = 1.5
"""In logs, below an outcome's share."""
MOST_BOOSTED = 24
"""Each round fits a tree for each outcome. With more outcomes than this, the network works alone."""


class Choice(Fitted):
    shares: Array
    network: Network | None = None
    trees: Forest | None = None
    stretch: float = 1.0
    """Stopping early shrinks every effect. This one factor undoes most of it."""
    slopes: Array | None = None
    """(outcomes, features): what the plain effects still lack after that."""
    sharpening: float = 0.0
    floors: Array
    weights: Array

    @classmethod
    def fit(cls, earlier: Earlier, outcomes: Indices, stopping: Stopping, rng: np.random.Generator) -> Self:
        """`outcomes` run from 0 up, with none left out."""
        shares = np.bincount(outcomes) / len(outcomes)
        count = len(shares)
        choice = cls(shares=shares, floors=np.zeros(count), weights=np.ones(count))
        if count == 1 or not earlier.inputs.shape[1]:
            return choice
        base = choice._base

        def loss(outputs: np.ndarray, rows: Indices) -> tuple[np.ndarray, np.ndarray]:
            chances, seen = _softmax(outputs + base), (outcomes[rows], np.arange(len(rows)))
            losses = -np.log(chances[seen])
            chances[seen] -= 1
            return losses, chances

        choice.network = Network.fit(earlier.features, count, loss, stopping, rng)
        if count <= MOST_BOOSTED:
            start, goal = choice._scores(earlier), {"objective": "multiclass", "num_class": count}
            if count == 2:
                start, goal = start[1] - start[0], {"objective": "binary"}
            choice.trees = boost(earlier.inputs, earlier.categories, outcomes, start.T, stopping, **goal)
        scores, seen = choice._scores(earlier), (outcomes, np.arange(len(outcomes)))
        if count <= MOST_BOOSTED:
            choice.stretch = _stretch(scores - base, base, seen)
            scores = base + choice.stretch * (scores - base)
            if count <= MOST_REGRESSED:
                choice.slopes = _lacking(earlier.features, outcomes, scores, stopping.firmness)
                scores += choice.slopes @ earlier.features.T
            choice.sharpening = min(SHARPENINGS, key=lambda by: -np.log(choice._sharpened(scores, by)[seen]).sum())
        chances = choice._sharpened(scores, choice.sharpening)
        choice.floors = impossible_below(outcomes, chances[seen], shares)
        for _ in range(RESCALING_PASSES):
            choice.weights *= shares / choice._adjusted(chances).mean(axis=1)
        return choice

    def _chances(self, earlier: Earlier) -> np.ndarray:
        """(outcomes, rows)"""
        return self._adjusted(self._sharpened(self._scores(earlier), self.sharpening))

    def draw(self, earlier: Earlier, places: Vector, rng: np.random.Generator) -> Indices:
        if len(self.shares) == 1:
            return np.zeros(len(places), dtype=np.intp)
        # A run of turns, each between the two halves of the outcomes that are left.
        count, rows = len(self.shares), np.arange(len(places))
        below = np.zeros((count + 1, len(rows)))
        for outcome, chances in enumerate(self._chances(earlier)):  # quicker than cumsum down the columns
            np.add(below[outcome], chances, out=below[outcome + 1])
        outcomes = np.zeros(len(rows), dtype=np.intp)
        for half in 2 ** np.arange((count - 1).bit_length())[::-1]:
            low, middle, high = (below[np.minimum(outcomes + by, count), rows] for by in (0, half, 2 * half))
            outcomes += half * even_turns((high - middle) / (high - low), outcomes, places, rng)
        return outcomes

    @property
    def _base(self) -> np.ndarray:
        return np.log(self.shares, dtype=np.float32)[:, None]

    def _scores(self, earlier: Earlier) -> np.ndarray:
        if self.network is None:
            return self._base.repeat(len(earlier.inputs), axis=1)
        effects = self.network.of(earlier.features)
        if self.trees:  # a binary model scores the last outcome alone
            effects[-self.trees.outputs :] += self.trees.scores(earlier.inputs)
        scores = self._base + self.stretch * effects
        return scores if self.slopes is None else scores + self.slopes.astype(np.float32) @ earlier.features.T

    def _sharpened(self, scores: np.ndarray, by: float) -> np.ndarray:
        chances = _softmax(scores)
        return _softmax(scores + by * np.minimum(np.log(chances) - self._base + UNLIKELY, 0)) if by else chances

    def _adjusted(self, chances: np.ndarray) -> np.ndarray:
        """Impossible outcomes stay impossible, and the rest are rescaled so that the shares match."""
        floors, weights = (part.astype(np.float32)[:, None] for part in (self.floors, self.weights))
        kept = chances * (chances >= floors) * weights
        return kept / kept.sum(axis=0)


def _stretch(effects: np.ndarray, base: np.ndarray, seen: tuple[Indices, Indices]) -> float:
    """The factor that fits all rows best, by Newton's method."""
    stretch = 1.0
    for _ in range(2):
        chances = _softmax(base + stretch * effects)
        expected = (chances * effects).sum(axis=0)
        move = (effects[seen] - expected).sum() / ((chances * (effects - expected) ** 2).sum() + 1)
        stretch = float(np.clip(stretch + move, 1 / MOST_STRETCH, MOST_STRETCH))
    return stretch


def _lacking(features: np.ndarray, outcomes: Indices, scores: np.ndarray, firmness: float) -> np.ndarray:
    """Slopes with which each outcome's plain effects fit all rows: a Newton step for one outcome after another."""
    regression, slopes = Regression(features, firmness), np.zeros((len(scores), features.shape[1]), dtype=np.float32)
    scores = scores.copy()
    for outcome in range(len(scores) == 2, len(scores)):  # of two outcomes, one tells all
        plain = regression.fit(outcomes == outcome)[1] > PROVED
        own, chances = features[:, plain].astype(float), _softmax(scores)[outcome]
        curvature = (own.T * (chances * (1 - chances))) @ own + np.eye(plain.sum())
        slopes[outcome, plain] = np.linalg.solve(curvature, ((outcomes == outcome) - chances) @ own)
        scores[outcome] += features @ slopes[outcome]
    return slopes


def _softmax(scores: np.ndarray) -> np.ndarray:
    """Down each column. No chance is quite zero, so each has a logarithm."""
    raised = np.exp(np.maximum(scores - scores.max(axis=0), -30))
    return raised / raised.sum(axis=0)
