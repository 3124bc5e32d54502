"""The boosted imputer's model of one column, a number or a category, given the rest of its row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from ...core.encoding import Field, Mask, Matrix, Vector
from ..synthesizers.donors import DonorTree
from .blending import best_share
from .matching import Donors, tempered
from .scaling import Classes
from .trees import Trees

FEWEST_ROWS = 16
LONG = 8000
"""From this many rows, trees are larger and learn faster."""
MOST_CLASS_CELLS = 150_000
"""Rows times classes: each class costs a tree in every round."""
ROWS_PER_COEFFICIENT = 10
RULED_OUT = 0.03
"""A level whose chance falls below this part of its overall share is never drawn, so impossible pairs stay so."""


class Inputs(NamedTuple):
    """Rows without the column to predict. In `filled`, blank numbers, that one included, are Gaussian means."""

    raw: Matrix
    filled: Matrix
    linear: Matrix
    """The filled numbers, then filled indicators of common levels."""


class Numbers:
    """Trees that correct the Gaussian mean suit smooth relations. For best guesses they are blended with trees
    that trust it less and see the blanks, which suit sparse and skewed columns."""

    def __init__(
        self, inputs: Inputs, values: Vector, j: int, fields: Sequence[Field], blend: bool, rng: np.random.Generator
    ) -> None:
        self._j, self._mean, self._scale = j, values.mean(), values.std()
        self._range = values.min(), values.max()
        self._sees_blanks = np.isnan(inputs.raw).any(axis=0) & (np.arange(len(fields)) != j)
        self._trees: list[Trees] = []
        self.unseen = np.empty(0)
        """Guesses for the first rows, from trees that were not trained on them."""
        if len(values) < FEWEST_ROWS or not self._scale:
            self._donors = Donors.at_random(values)
            return
        size = {"num_leaves": 63, "learning_rate": 0.2, "num_iterations": 50} if len(values) >= LONG else {}
        styles = [
            {"num_leaves": 15, "feature_fraction": 0.7},
            {"num_leaves": 31, "feature_fraction": 0.3, "min_data_in_leaf": 5},
        ][: 1 + blend]
        folds = 2 if size and not blend else 1  # a long column has many holes, whose draws need more donors
        for style, (features, start) in zip(styles, self._views(inputs), strict=False):
            self._trees.append(Trees(features, self._standard(values), start, fields, style | size, rng, folds))
        first, last = self._trees[0].unseen[:, 0], self._trees[-1].unseen[:, 0]
        held_out = values[: len(first)]
        self._share = best_share(self._standard(held_out) - first, last - first, prior=0.5)
        self.unseen = self._blend(first, last)
        self._donors = Donors(self.unseen, held_out, values)

    def guess(self, inputs: Inputs) -> Vector:
        if not self._trees:
            return np.full(len(inputs.raw), self._mean)
        guesses = [trees.predict(*view)[:, 0] for trees, view in zip(self._trees, self._views(inputs), strict=False)]
        return self._blend(guesses[0], guesses[-1])

    def draw(self, inputs: Inputs, rng: np.random.Generator, balanced: bool = False, temper: float = 0) -> Vector:
        guesses = self.guess(inputs)
        return tempered(self._donors.draw(guesses, balanced, rng), guesses, temper)

    def _views(self, inputs: Inputs) -> list[tuple[Matrix, Matrix]]:
        """Each style's features, and the score that it starts from."""
        linear = self._standard(inputs.filled[:, [self._j]].clip(*self._range))
        return [(inputs.filled, linear), (np.where(self._sees_blanks, inputs.raw, inputs.filled), linear / 2)]

    def _standard(self, values: Matrix) -> Matrix:
        return (values - self._mean) / self._scale  # LightGBM keeps labels in single precision

    def _blend(self, first: Vector, last: Vector) -> Vector:
        return (self._mean + self._scale * (first + self._share * (last - first))).clip(*self._range)


class Levels:
    """Class chances for the commonest levels. The rest share one class, and a donor tree chooses among them."""

    def __init__(
        self, inputs: Inputs, values: Vector, j: int, fields: Sequence[Field], rng: np.random.Generator
    ) -> None:
        self._classes = Classes(values)
        hits = self._classes.one_hot(values)
        self._shares, self._trees, self._rare = hits.mean(axis=0), None, None
        self._logit = None
        if len(values) >= FEWEST_ROWS and self._classes.count > 1:
            used = slice(MOST_CLASS_CELLS // self._classes.count)
            style = {"objective": "multiclass", "num_class": self._classes.count, "num_leaves": 15}
            style |= {"learning_rate": 0.25, "num_iterations": 60, "lambda_l2": 3, "max_delta_step": 4}
            linear, labels = inputs.linear[used], hits[used].argmax(axis=1)
            if (
                linear.size
                and np.bincount(labels, minlength=len(self._shares)).min() >= ROWS_PER_COEFFICIENT * linear.shape[1]
            ):
                self._centre, self._scale = linear.mean(axis=0), linear.std(axis=0) + 1e-9
                self._logit = LogisticRegression(max_iter=500).fit(self._standard(linear), labels)
            self._trees = Trees(inputs.filled[used], labels + 0.0, self._start(linear), fields, style, rng)
        rare = self._classes.is_rare(values)
        if rare.sum() > 2 * len(np.unique(values[rare])):  # with fewer, there is nothing to learn
            self._rare = DonorTree.fit(inputs.filled[rare], values[rare], fields[j], 5, rng)

    def guess(self, inputs: Inputs) -> Vector:
        chances = self._chances(inputs)
        levels = self._classes.likeliest(chances)
        return self._choose_rare(levels, chances.argmax(axis=1) == len(self._classes.common), inputs, None)

    def draw(self, inputs: Inputs, rng: np.random.Generator) -> Vector:
        chances = self._chances(inputs)
        chances[chances < RULED_OUT * self._shares] = 0
        levels = self._classes.draw(chances, rng)
        return self._choose_rare(levels, self._classes.is_rare(levels), inputs, rng)

    def _choose_rare(self, levels: Vector, rare: Mask, inputs: Inputs, rng: np.random.Generator | None) -> Vector:
        if self._rare and rare.any():
            levels[rare] = self._rare.draw(inputs.filled[rare], rng or np.random.default_rng(0))
        return levels

    def _standard(self, linear: Matrix) -> Matrix:
        return ((linear - self._centre) / self._scale).clip(-5, 5)

    def _start(self, linear: Matrix) -> Matrix:
        """A logistic regression where the rows can bear one: trees alone would shrink smooth effects."""
        if self._logit:
            return np.log(self._logit.predict_proba(self._standard(linear)) + 1e-9)
        return np.tile(np.log(self._shares), (len(linear), 1))

    def _chances(self, inputs: Inputs) -> Matrix:
        scores = self._start(inputs.linear)
        scores = self._trees.predict(inputs.filled, scores) if self._trees else scores
        return softmax(scores, axis=1)
