"""The columns drawn so far, in the two forms that the models take."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from ....core.encoding import Field, Indices, Matrix, Vector
from ....core.heaps import find_heaps
from ..stored import Array, Fitted

BLANK = -1e30
"""What trees see in an empty number."""
BANDS = 6
MOST_FLAGS = 64
FLAGGED_ROWS = 8
FLAGGED_SHARE = 0.04
AMOUNT_SIZE = 0.7
"""Of a number's features, beside an indicator's 1."""
KNOT_SCORES = np.linspace(-3.5, 3.5, 57)


class Scale(Fitted):
    """From a number's amounts to their normal scores."""

    amounts: Array
    scores: Array

    @classmethod
    def fit(cls, amounts: Vector) -> Self:
        ordered = np.sort(amounts)
        knots = np.unique(ordered[(ndtr(KNOT_SCORES) * len(ordered)).astype(np.intp)])
        middles = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")) / 2
        return cls(amounts=knots, scores=ndtri(middles / len(ordered)))

    def of(self, amounts: Vector) -> Vector:
        return np.interp(amounts, self.amounts, self.scores)


class Seen(NamedTuple):
    """One column, as later columns' models see it."""

    inputs: Vector
    is_category: bool
    features: np.ndarray
    """(features, rows)"""
    cells: Indices
    """A category's codes, or a number in a few bands."""


class View(Fitted):
    """How a column is shown to the models of later columns."""

    flagged: Array
    """The common values, each of which has an indicator."""
    scale: Scale | None = None
    mean: float = 0.0
    deviation: float = 1.0
    heaps: Array | None = None

    @classmethod
    def fit(cls, values: Vector, field: Field) -> Self:
        distinct, counts = np.unique(_inputs(values, field), return_counts=True)
        amounts = values[field.is_amount(values)]
        is_code = field.is_category | np.isin(distinct, [BLANK, *field.special_codes])
        common = (counts >= FLAGGED_ROWS) & (is_code | (counts >= FLAGGED_SHARE * len(values))) & (counts < len(values))
        view = cls(flagged=distinct[common][np.argsort(-counts[common], kind="stable")[:MOST_FLAGS]])
        if not field.is_category and len(amounts) and np.ptp(amounts):
            view.scale, view.mean, view.deviation = Scale.fit(amounts), amounts.mean(), amounts.std() or 1.0
            heaps = np.setdiff1d(find_heaps(amounts, 0.002), view.flagged)
            view.heaps = heaps if len(heaps) > 2 else None
        return view

    def of(self, values: Vector, field: Field) -> Seen:
        inputs = _inputs(values, field)
        features: list[np.ndarray] = []
        cells = inputs if field.is_category else np.zeros(len(values))
        if self.scale:
            scores = self.scale.of(inputs)
            cells = np.where(field.is_amount(values), 1 + np.floor(BANDS * ndtr(scores)), 0)
            plain = np.clip((values - self.mean) / self.deviation, -4, 4)
            features.append(np.where(field.is_amount(values), [scores, plain], 0) * AMOUNT_SIZE)
        if self.heaps is not None:
            features.append(np.isin(values, self.heaps)[None])
        stacked = np.vstack([*features, self.flagged[:, None] == inputs], dtype=np.float32)
        return Seen(inputs, field.is_category, stacked, cells.astype(np.intp))


class Earlier(NamedTuple):
    inputs: Matrix
    """For trees, and without blanks."""
    categories: list[int]
    features: np.ndarray
    """For networks: (rows, features), beginning with ones."""

    @classmethod
    def of(cls, columns: Sequence[Seen], rows: int) -> "Earlier":
        inputs = np.array([column.inputs for column in columns]).reshape(len(columns), rows).T
        features = np.vstack([np.ones((1, rows), dtype=np.float32), *(column.features for column in columns)]).T
        return cls(inputs, [place for place, column in enumerate(columns) if column.is_category], features)

    def take(self, rows: np.ndarray) -> "Earlier":
        """`rows` is a mask."""
        return self if rows.all() else Earlier(self.inputs[rows], self.categories, self.features[rows])


def _inputs(values: Vector, field: Field) -> Vector:
    return np.nan_to_num(values + 1) if field.is_category else np.where(np.isnan(values), BLANK, values)
