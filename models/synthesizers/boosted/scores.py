"""A column as the few variables that an analyst would put in a regression: its rank, and its commonest levels."""

from typing import Self

import numpy as np

from ....core.encoding import Field, Vector
from ..donors import BLANK
from ..stored import Array, Fitted

MOST_INDICATORS, INDICATOR_ROWS = 4, 30  # with fewer rows, no relation could be clear
HEAP_SHARE, FEW_VALUES = 0.3, 7  # among more values, one this common is a state of its own, such as no income
KNOTS = 128  # ranks are interpolated between so many quantiles


class Scores(Fitted):
    knots: Array | None = None
    """(2, knots): ordered values, and their midranks as shares."""
    levels: Array
    """The values that have an indicator."""
    means: Array = np.zeros(1)
    deviations: Array = np.ones(1)

    @classmethod
    def fit(cls, values: Vector, field: Field) -> Self:
        known = np.sort((ordered := field.ordered(values))[~np.isnan(ordered)])
        knots = np.unique(known[:: -(-len(known) // KNOTS) or 1].tolist() + known[-1:].tolist())
        levels, first, counts = np.unique(np.nan_to_num(values, nan=BLANK), return_index=True, return_counts=True)
        scores, is_wanted = cls(levels=levels), np.minimum(counts, len(values) - counts) >= INDICATOR_ROWS
        if len(knots) > 2:
            midranks = (known.searchsorted(knots) + known.searchsorted(knots, "right")) / (2 * len(known))
            scores.knots = np.array([knots, midranks])
            is_heap = (counts == counts.max()) & (counts >= HEAP_SHARE * len(values)) & (len(knots) > FEW_VALUES)
            is_wanted &= np.isnan(ordered[first]) | is_heap
        most = min(MOST_INDICATORS, len(levels) - 1)
        scores.levels = levels[is_wanted][np.argsort(-counts[is_wanted], kind="stable")[:most]]
        scores.standardise(values, field)
        return scores

    @property
    def has_rank(self) -> bool:
        return self.knots is not None

    @property
    def count(self) -> int:
        return self.has_rank + len(self.levels)

    def standardise(self, values: Vector, field: Field) -> None:
        raw = self._raw(values, field)
        self.means = np.nansum(raw, axis=1) / np.maximum((~np.isnan(raw)).sum(axis=1), 1)
        self.deviations = np.nan_to_num(raw - self.means[:, None]).std(axis=1).clip(0.01)

    def of(self, values: Vector, field: Field, with_square: bool = False) -> np.ndarray:
        """(scores, rows), standardised. The rank comes first, and is zero in a cell without one. Its square is last."""
        scores = np.nan_to_num((self._raw(values, field) - self.means[:, None]) / self.deviations[:, None])
        return np.vstack([scores, scores[: with_square and self.has_rank] ** 2 - 1], dtype=np.float32)

    def _raw(self, values: Vector, field: Field) -> np.ndarray:
        ranks = [] if self.knots is None else [np.interp(field.ordered(values), *self.knots)]
        return np.vstack([*ranks, self.levels[:, None] == np.nan_to_num(values, nan=BLANK)], dtype=float)
