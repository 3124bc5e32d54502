"""The boosted imputer's model of one column, a number or a category, given the rest of its row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from ...core.encoding import Field, Mask, Matrix, Vector
from ..synthesizers.donors import DonorTree
from .blending import blend_weight
from .dense import Classes
from .matching import ResidualDonors, tempered
from .trees import CrossFittedTrees

FEWEST_ROWS = 16  # two for each fold; with fewer, values are drawn from the margin
MANY_ROWS = 8000  # from this many rows, trees are larger and learn faster, which bounds the time
MOST_CLASS_CELLS = 150_000  # rows times classes: each class costs a tree in every round
ROWS_PER_COEFFICIENT = 10  # ten events per variable (Peduzzi et al. 1996), in every class
ZERO_BELOW = 0.03  # times a level's overall share: a lower probability is never drawn, so structural zeros stay


class Inputs(NamedTuple):
    """Rows without the column to predict. In `filled`, blank numbers, that one included, are Gaussian means."""

    raw: Matrix
    filled: Matrix
    linear: Matrix
    """The filled numbers, then filled indicators of common levels."""


class NumberModel:
    """Boosting from the Gaussian conditional mean, which suits smooth relations. Point predictions blend in a second
    model that starts from half of that mean and sees the blanks, which suits sparse and skewed columns."""

    def __init__(
        self, inputs: Inputs, values: Vector, j: int, fields: Sequence[Field], blend: bool, rng: np.random.Generator
    ) -> None:
        self._j, self._mean, self._scale = j, values.mean(), values.std()
        self._range = values.min(), values.max()
        self._sees_blanks = np.isnan(inputs.raw).any(axis=0) & (np.arange(len(fields)) != j)
        self._trees: list[CrossFittedTrees] = []
        self.out_of_fold = np.empty(0)
        """Predictions for the first rows, from trees that were not trained on them."""
        if len(values) < FEWEST_ROWS or not self._scale:
            self._donors = ResidualDonors.at_random(values)
            return
        size = {"num_leaves": 63, "learning_rate": 0.2, "num_iterations": 50} if len(values) >= MANY_ROWS else {}
        variants = [
            {"num_leaves": 15, "feature_fraction": 0.7},
            {"num_leaves": 31, "feature_fraction": 0.3, "min_data_in_leaf": 5},
        ][: 1 + blend]
        folds = 2 if size and not blend else 1  # a long column has many cells to impute, whose draws need more donors
        for parameters, (features, start) in zip(variants, self._views(inputs), strict=False):
            self._trees.append(
                CrossFittedTrees(features, self._standard(values), start, fields, parameters | size, rng, folds)
            )
        first, last = self._trees[0].out_of_fold[:, 0], self._trees[-1].out_of_fold[:, 0]
        held_out = values[: len(first)]
        self._weight = blend_weight(self._standard(held_out) - first, last - first, prior=0.5)
        self.out_of_fold = self._blend(first, last)
        self._donors = ResidualDonors(self.out_of_fold, held_out, values)

    def predict(self, inputs: Inputs) -> Vector:
        if not self._trees:
            return np.full(len(inputs.raw), self._mean)
        scores = [trees.predict(*view)[:, 0] for trees, view in zip(self._trees, self._views(inputs), strict=False)]
        return self._blend(scores[0], scores[-1])

    def draw(self, inputs: Inputs, rng: np.random.Generator, balanced: bool = False, temper: float = 0) -> Vector:
        predictions = self.predict(inputs)
        return tempered(self._donors.draw(predictions, balanced, rng), predictions, temper)

    def _views(self, inputs: Inputs) -> list[tuple[Matrix, Matrix]]:
        """Each model's features, and its initial score."""
        linear = self._standard(inputs.filled[:, [self._j]].clip(*self._range))
        return [(inputs.filled, linear), (np.where(self._sees_blanks, inputs.raw, inputs.filled), linear / 2)]

    def _standard(self, values: Matrix) -> Matrix:
        return (values - self._mean) / self._scale  # LightGBM keeps labels in single precision

    def _blend(self, first: Vector, last: Vector) -> Vector:
        return (self._mean + self._scale * (first + self._weight * (last - first))).clip(*self._range)


class CategoryModel:
    """Multiclass boosting for the commonest levels. The rest share one class, and a donor tree chooses among them."""

    def __init__(
        self, inputs: Inputs, values: Vector, j: int, fields: Sequence[Field], rng: np.random.Generator
    ) -> None:
        self._classes = Classes(values)
        indicators = self._classes.one_hot(values)
        self._shares = indicators.mean(axis=0)
        self._logit = self._trees = self._rare = None
        if len(values) >= FEWEST_ROWS and self._classes.count > 1:
            used = slice(MOST_CLASS_CELLS // self._classes.count)
            parameters = {"objective": "multiclass", "num_class": self._classes.count, "num_leaves": 15}
            parameters |= {"learning_rate": 0.25, "num_iterations": 60, "lambda_l2": 3, "max_delta_step": 4}
            linear, labels = inputs.linear[used], indicators[used].argmax(axis=1)
            smallest_class = np.bincount(labels, minlength=len(self._shares)).min()
            if linear.size and smallest_class >= ROWS_PER_COEFFICIENT * linear.shape[1]:
                self._centre, self._scale = linear.mean(axis=0), linear.std(axis=0) + 1e-9
                self._logit = LogisticRegression(max_iter=500).fit(self._standard(linear), labels)
            self._trees = CrossFittedTrees(
                inputs.filled[used], labels + 0.0, self._start(linear), fields, parameters, rng
            )
        rare = self._classes.is_rare(values)
        if rare.sum() > 2 * len(np.unique(values[rare])):  # with fewer, there is nothing to learn
            self._rare = DonorTree.fit(inputs.filled[rare], values[rare], fields[j], 5, rng)

    def predict(self, inputs: Inputs) -> Vector:
        probabilities = self._probabilities(inputs)
        levels = self._classes.mode(probabilities)
        return self._choose_rare(levels, probabilities.argmax(axis=1) == len(self._classes.common), inputs, None)

    def draw(self, inputs: Inputs, rng: np.random.Generator) -> Vector:
        probabilities = self._probabilities(inputs)
        probabilities[probabilities < ZERO_BELOW * self._shares] = 0
        levels = self._classes.draw(probabilities, rng)
        return self._choose_rare(levels, self._classes.is_rare(levels), inputs, rng)

    def _choose_rare(self, levels: Vector, rare: Mask, inputs: Inputs, rng: np.random.Generator | None) -> Vector:
        if self._rare and rare.any():
            levels[rare] = self._rare.draw(inputs.filled[rare], rng or np.random.default_rng(0))
        return levels

    def _standard(self, linear: Matrix) -> Matrix:
        return ((linear - self._centre) / self._scale).clip(-5, 5)

    def _start(self, linear: Matrix) -> Matrix:
        """A logistic regression where there are rows enough: trees alone would shrink smooth effects."""
        if self._logit:
            return np.log(self._logit.predict_proba(self._standard(linear)) + 1e-9)
        return np.tile(np.log(self._shares), (len(linear), 1))

    def _probabilities(self, inputs: Inputs) -> Matrix:
        scores = self._start(inputs.linear)
        scores = self._trees.predict(inputs.filled, scores) if self._trees else scores
        return softmax(scores, axis=1)
