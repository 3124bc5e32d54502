"""A hot deck within the leaves of a CART tree (Reiter 2005): a row takes the value of a random donor in its leaf."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.encoding import Field, Indices, Matrix, Vector

MOST_CLASSES = 100  # rarer levels share classes, which bounds the memory
BLANK = -1e30  # stands for an empty cell: below any amount, and finite in single precision


@dataclass(frozen=True)
class DonorTree:
    feature: Indices
    threshold: Vector
    children: Indices
    """(nodes, 2), with -1 at a leaf."""
    leaves: Indices
    """Each donor's leaf, sorted."""
    donors: Vector

    @classmethod
    def fit(cls, inputs: Matrix, values: Vector, field: Field, min_leaf: int, rng: np.random.Generator) -> Self:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        inputs, settings = _for_trees(inputs), {"min_samples_leaf": min_leaf, "random_state": rng.integers(2**31)}
        if field.is_category:
            classes = np.nan_to_num(values % MOST_CLASSES, nan=-1)
            fitted = DecisionTreeClassifier(criterion="entropy", **settings).fit(inputs, classes)
        else:
            amounts = np.where(field.is_amount(values), values, np.nan)
            ranks = np.searchsorted(np.sort(amounts), amounts) / len(values)
            kinds = [np.isnan(values), *(values == code for code in field.special_codes)]
            fitted = DecisionTreeRegressor(**settings).fit(inputs, np.column_stack([ranks, *kinds]))
        tree, leaves = fitted.tree_, fitted.apply(inputs)
        order = np.argsort(leaves, kind="stable")
        children = np.column_stack([tree.children_left, tree.children_right])
        return cls(tree.feature.copy(), tree.threshold.copy(), children, leaves[order], values[order])

    def draw(self, inputs: Matrix, rng: np.random.Generator) -> Vector:
        inputs, reached = _for_trees(inputs), np.zeros(len(inputs), dtype=np.intp)
        while len(rows := np.flatnonzero(self.children[reached, 0] >= 0)):
            nodes = reached[rows]
            goes_right = inputs[rows, self.feature[nodes]] > self.threshold[nodes]
            reached[rows] = self.children[nodes, goes_right.astype(np.intp)]
        first, last = np.searchsorted(self.leaves, reached), np.searchsorted(self.leaves, reached, "right")
        return self.donors[rng.integers(first, last)]


def _for_trees(inputs: Matrix) -> np.ndarray:
    """A constant column is added, so that a first column has something to be fitted on."""
    return np.column_stack([np.nan_to_num(inputs, nan=BLANK).clip(BLANK, -BLANK), np.zeros(len(inputs))]).astype("f4")
