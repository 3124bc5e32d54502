"""Encoded rows as a dense matrix, min-max scaled and one-hot, for methods that know nothing of categories."""

from collections.abc import Sequence

import numpy as np

from ...core.encoding import Field, Mask, Matrix, Vector

MOST_CLASSES = 24  # each class costs a dense column, or a tree in every boosting round


class Classes:
    """A category's commonest levels as classes of their own, and all the rest as one."""

    def __init__(self, values: Vector) -> None:
        known = values[~np.isnan(values)]
        levels, counts = np.unique(known, return_counts=True)
        self.common = levels[np.argsort(-counts, kind="stable")[:MOST_CLASSES]]
        self._rare = known[self.is_rare(known)]
        self.count = len(self.common) + bool(len(self._rare))

    def is_rare(self, values: Vector) -> Mask:
        return ~np.isin(values, self.common)

    def one_hot(self, values: Vector) -> Matrix:
        """(rows, classes), NaN throughout for a blank."""
        indicators = values[:, None] == self.common
        indicators = np.column_stack([indicators, ~indicators.any(axis=1)])[:, : self.count]
        return np.where(np.isnan(values)[:, None], np.nan, indicators)

    def mode(self, probabilities: Matrix) -> Vector:
        return self.common[probabilities[:, : len(self.common)].argmax(axis=1)]

    def draw(self, probabilities: Matrix, rng: np.random.Generator) -> Vector:
        totals = (probabilities.clip(0) + 1e-12).cumsum(axis=1)
        classes = (totals[:, :-1] <= rng.random((len(probabilities), 1)) * totals[:, -1:]).sum(axis=1)
        rare = classes == len(self.common)
        levels = self.common[np.where(rare, 0, classes)]
        levels[rare] = rng.choice(self._rare, rare.sum())
        return levels


class DenseEncoding:
    """Numbers go to [0, 1] by their observed range, and categories become one-hot blocks. Blanks stay NaN."""

    def __init__(self, rows: Matrix, fields: Sequence[Field]) -> None:
        self.classes = {j: Classes(rows[:, j]) for j, field in enumerate(fields) if field.is_category}
        self._low, span = np.nanmin(rows, axis=0), np.nanmax(rows, axis=0) - np.nanmin(rows, axis=0)
        self._span = np.where(span > 0, span, 1.0)
        self._top = span / self._span
        widths = [self.classes[j].count if j in self.classes else 1 for j in range(len(fields))]
        self.owner = np.repeat(np.arange(len(fields)), widths)
        """The field behind each dense column."""
        self.is_number = ~np.isin(self.owner, list(self.classes))

    def expand(self, rows: Matrix) -> Matrix:
        dense = ((rows - self._low) / self._span)[:, self.owner]
        for j, classes in self.classes.items():
            dense[:, self.owner == j] = classes.one_hot(rows[:, j])
        return dense

    def deviations(self, dense: Matrix) -> Vector:
        """What standardises each dense column. It is 1 for a class or a constant."""
        deviation = np.nanstd(dense, axis=0)
        return np.where(self.is_number & (deviation > 0), deviation, 1)

    def amounts(self, dense: Matrix, j: int) -> Vector:
        """A number in its own units, inside its observed range."""
        return dense[:, np.searchsorted(self.owner, j)].clip(0, self._top[j]) * self._span[j] + self._low[j]
