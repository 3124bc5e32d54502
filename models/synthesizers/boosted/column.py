"""A two-part model of one column given the earlier ones: which kind of value it takes, and if an amount, how much."""

from typing import Self

import numpy as np

from ....core.encoding import Field, Indices, Mask, Vector
from ....core.heaps import find_heaps
from ..stored import Array, Fitted
from .amounts import AmountModel
from .categorical import CategoricalModel
from .detail import Detail
from .groups import MOST_OUTCOMES, LevelGroups
from .predictors import BLANK, ColumnEncoder, Predictors
from .quantiles import smooth_quantiles
from .validation import Validation

EQUAL_SHARE = 0.03  # of rows that must equal a predictor; a value that is itself this common is equal by chance
MOST_EQUAL = 3  # each such predictor is one more outcome to model
FEWEST_AMOUNTS = 3  # fewer distinct amounts are modelled as levels
FEWEST_MAPPED = 200  # drawn amounts. With fewer, their quantiles would add more error than they take away
MODE_SHARE, MODE_RATIO = 0.05, 8  # a mode that so dwarfs its neighbours, as zero often does, has causes of its own


class ColumnModel(Fitted):
    """The outcomes of `kind` are the fixed values, then a copy of each equal-valued predictor, and last an amount."""

    fixed: Array
    equal: list[int] = []
    """Predictors that this number often equals, such as last month's balance."""
    kind: CategoricalModel
    amounts: AmountModel | None = None
    groups: LevelGroups | None = None

    @classmethod
    def fit(
        cls,
        x: Predictors,
        values: Vector,
        weights: Vector,
        validation: Validation,
        field: Field,
        encoder: ColumnEncoder,
        rng: np.random.Generator,
    ) -> Self:
        places = encoder.places(np.unique(values), field)
        if field.is_category or places is not None:
            (fixed, outcomes), groups = np.unique(values, return_inverse=True), None
            if len(fixed) > MOST_OUTCOMES:
                groups, outcomes = LevelGroups.fit(values, weights, x.features)
            return cls(
                fixed=fixed, groups=groups, kind=CategoricalModel.fit(x, outcomes, weights, validation, rng, places)
            )
        is_free = field.is_amount(values)
        is_free &= ~np.isin(values, find_heaps(values[is_free], MODE_SHARE, ratio=MODE_RATIO, mode=True))
        equal, copied = _equal_valued(x, values, is_free)
        if len(np.unique(values[is_free & (copied < 0)])) < FEWEST_AMOUNTS:
            equal, is_free = [], np.zeros(len(values), dtype=bool)
        fixed = np.unique(values[~is_free])
        outcomes = np.where(is_free, len(fixed) + copied % (len(equal) + 1), np.searchsorted(fixed, values))
        model = cls(fixed=fixed, equal=equal, kind=CategoricalModel.fit(x, outcomes, weights, validation, rng))
        if (rows := is_free & (copied < 0)).any():
            amounts = values[rows] if validation.detail == Detail.FULL else smooth_quantiles(values[rows], field)
            model.amounts = AmountModel.fit(x.take(rows), amounts, weights[rows], validation.take(rows), rng)
        return model

    def draw(self, x: Predictors, positions: Vector, rng: np.random.Generator) -> Vector:
        outcomes = self.kind.draw(x, positions, rng)
        if self.groups:
            return self.groups.draw(outcomes, rng)
        values = np.append(self.fixed, [BLANK] * (len(self.equal) + 1))[outcomes]
        for outcome, predictor in enumerate(self.equal, len(self.fixed)):
            values = np.where(outcomes == outcome, x.inputs[:, predictor], values)
        if self.amounts and (rows := values == BLANK).any():
            values[rows] = self.amounts.draw(x.take(rows), positions[rows], rng)
        return values

    def keep_margin(self, x: Predictors, positions: Vector, rng: np.random.Generator) -> None:
        if self.amounts:
            rows = self.kind.draw(x, positions, rng) == len(self.fixed) + len(self.equal)
            if rows.sum() >= FEWEST_MAPPED:
                self.amounts.keep_margin(x.take(rows), positions[rows], rng)


def _equal_valued(x: Predictors, values: Vector, is_free: Mask) -> tuple[list[int], Indices]:
    """The predictors that the values often equal, chosen greedily, and which of them each row copies, or -1."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    matches = (x.inputs == values[:, None]) & (is_free & (counts[which] < EQUAL_SHARE * len(values)))[:, None]
    matches[:, x.categories] = False
    equal, copied = [], np.full(len(values), -1)
    while len(equal) < MOST_EQUAL and matches.mean(axis=0).max(initial=0) >= EQUAL_SHARE:
        equal.append(int(matches.sum(axis=0).argmax()))
        copied[matches[:, equal[-1]]] = len(equal) - 1
        matches[copied >= 0] = False
    return equal, copied
