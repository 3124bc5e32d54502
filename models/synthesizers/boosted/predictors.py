"""The columns drawn so far, encoded as predictors: raw inputs for trees, and a design matrix for networks."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from ....core.encoding import Field, Indices, Matrix, Vector
from ....core.heaps import find_heaps
from ....core.scales import FEWEST_POINTS
from ..donors import BLANK
from ..stored import Array, Fitted

BANDS = 6  # a number's strata for systematic sampling: few, so that later predictors still affect the order
MOST_INDICATORS = 64  # for one column, which bounds the design matrix
INDICATOR_ROWS = 8  # an indicator for fewer rows would let a model learn those people
INDICATOR_SHARE = 0.04  # an amount this common, such as zero, may have an effect of its own
HEAP_SHARE = 0.002  # rarer heaps share one indicator, which tells who gives round answers
MOST_POINTS = 12  # so few ordered values are taken for a rating scale, whether they are numbers or levels
AMOUNT_SCALE = 0.7  # puts a number's two features, together, on the scale of an indicator
KNOT_SCORES = np.linspace(-3.5, 3.5, 57)  # normal scores are interpolated, so only these quantiles are stored


class EncodedColumn(NamedTuple):
    inputs: Vector
    is_category: bool
    features: np.ndarray
    """(features, rows)"""
    strata: Indices
    """A category's codes, or a number's quantile bands."""
    points: int
    answers: Vector | None
    """If the column is a rating scale, the number of its points and each row's place on it."""

    def take(self, rows: Indices | slice) -> "EncodedColumn":
        answers = None if self.answers is None else self.answers[rows]
        features = self.features[:, rows] if isinstance(rows, slice) else self.features.take(rows, axis=1)
        return self._replace(inputs=self.inputs[rows], features=features, strata=self.strata[rows], answers=answers)


class ColumnEncoder(Fitted):
    """Indicators of a column's common values. An ordered one also gives its normal score and standardised amount."""

    common: Array
    knots: Array | None = None
    """(2, knots): amounts, and their normal scores."""
    mean: float = 0.0
    deviation: float = 1.0
    heaps: Array | None = None
    points: Array = np.empty(0)
    """All of its ordered values, if they are as few as a rating scale's."""

    @classmethod
    def fit(cls, values: Vector, field: Field) -> Self:
        distinct, counts = np.unique(_inputs(values, field), return_counts=True)
        amounts = (ordered := field.ordered(values))[~np.isnan(ordered)]
        is_code = field.is_category | np.isin(distinct, [BLANK, *field.special_codes])
        common = (counts >= INDICATOR_ROWS) & (counts < len(values))
        common &= is_code | (counts >= INDICATOR_SHARE * len(values))
        encoder = cls(common=distinct[common][np.argsort(-counts[common], kind="stable")[:MOST_INDICATORS]])
        if FEWEST_POINTS <= len(points := np.unique(amounts)) <= MOST_POINTS:
            encoder.points = points
        if len(amounts) and np.ptp(amounts):
            ordered = np.sort(amounts)
            knots = np.unique(ordered[(ndtr(KNOT_SCORES) * len(ordered)).astype(np.intp)])
            midranks = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")) / 2
            encoder.knots = np.array([knots, ndtri(midranks / len(ordered))])
            encoder.mean, encoder.deviation = amounts.mean(), amounts.std() or 1.0
            heaps = np.setdiff1d(find_heaps(amounts, HEAP_SHARE), encoder.common)
            encoder.heaps = heaps if len(heaps) > 2 and not field.is_category else None
        return encoder

    def encode(self, values: Vector, field: Field) -> EncodedColumn:
        inputs = _inputs(values, field)
        features: list[np.ndarray] = []
        strata = inputs if field.is_category else np.zeros(len(values))
        if self.knots is not None:
            amounts = field.ordered(values)
            scores = np.interp(amounts, *self.knots)
            if not field.is_category:
                strata = np.nan_to_num(1 + np.floor(BANDS * ndtr(scores)))
            standardised = np.clip((amounts - self.mean) / self.deviation, -4, 4)
            features.append(np.nan_to_num([scores, standardised]) * AMOUNT_SCALE)
        if self.heaps is not None:
            features.append(np.isin(values, self.heaps)[None])
        answers = self.places(values, field)
        stacked = np.vstack([*features, self.common[:, None] == inputs], dtype=np.float32)
        return EncodedColumn(inputs, field.is_category, stacked, strata.astype(np.intp), len(self.points), answers)

    def places(self, values: Vector, field: Field) -> Vector | None:
        """On a rating scale, from -1 to 1, and NaN off it."""
        if not len(self.points):
            return None
        return np.interp(field.ordered(values), self.points, np.linspace(-1, 1, len(self.points)))


class Predictors(NamedTuple):
    inputs: Matrix
    """For trees, with BLANK in an empty number."""
    categories: list[int]
    features: np.ndarray
    """The design matrix, (rows, features), beginning with ones."""
    answers: Matrix
    """(columns, rows): the places on those rating scales that have as many points as the column to be drawn."""

    @classmethod
    def of(cls, columns: Sequence[EncodedColumn], rows: int, points: int) -> "Predictors":
        inputs = np.array([column.inputs for column in columns]).reshape(len(columns), rows).T
        features = np.vstack([np.ones((1, rows), dtype=np.float32), *(column.features for column in columns)]).T
        answers = np.array([column.answers for column in columns if points and column.points == points]).reshape(
            -1, rows
        )
        return cls(inputs, [place for place, column in enumerate(columns) if column.is_category], features, answers)

    def take(self, rows: np.ndarray) -> "Predictors":
        """`rows` is a mask."""
        return (
            self
            if rows.all()
            else Predictors(self.inputs[rows], self.categories, self.features[rows], self.answers[:, rows])
        )


def _inputs(values: Vector, field: Field) -> Vector:
    return np.nan_to_num(values + 1) if field.is_category else np.where(np.isnan(values), BLANK, values)
