"""One column, given the earlier ones: a choice among its fixed outcomes, and a walk for all other amounts."""

from typing import Self

import numpy as np

from ....core.encoding import Field, Indices, Vector
from ..stored import Array, Fitted
from .choice import Choice
from .earlier import BLANK, Earlier
from .groups import MOST_OUTCOMES, Groups
from .stopping import Stopping
from .walk import Walk

TWIN_SHARE = 0.03
MOST_TWINS = 3
FEWEST_WALKED = 3
SPIKE_SHARE = 0.05


class ColumnModel(Fitted):
    """The choice's outcomes are the fixed values, then repeating each twin, and last the walk."""

    fixed: Array
    twins: list[int] = []
    """Earlier numbers that this one often equals, such as last month's balance."""
    choice: Choice
    walk: Walk | None = None
    groups: Groups | None = None

    @classmethod
    def fit(cls, earlier: Earlier, values: Vector, stopping: Stopping, field: Field, rng: np.random.Generator) -> Self:
        if field.is_category:
            fixed, outcomes = np.unique(values, return_inverse=True)
            if len(fixed) <= MOST_OUTCOMES:
                return cls(fixed=fixed, choice=Choice.fit(earlier, outcomes, stopping, rng))
            groups, outcomes = Groups.fit(values, earlier.features)
            return cls(fixed=np.empty(0), groups=groups, choice=Choice.fit(earlier, outcomes, stopping, rng))
        walked = field.is_amount(values) & ~np.isin(values, _spikes(values[field.is_amount(values)]))
        twins, repeated = _twins(earlier, values, walked)
        if len(np.unique(values[walked & (repeated < 0)])) < FEWEST_WALKED:
            twins, repeated, walked = [], np.full(len(values), -1), np.zeros(len(values), dtype=bool)
        fixed = np.unique(values[~walked])
        outcomes = np.where(walked, len(fixed) + repeated % (len(twins) + 1), np.searchsorted(fixed, values))
        model = cls(fixed=fixed, twins=twins, choice=Choice.fit(earlier, outcomes, stopping, rng))
        if (walked := walked & (repeated < 0)).any():
            model.walk = Walk.fit(earlier.take(walked), values[walked], stopping.take(walked), rng)
        return model

    def draw(self, earlier: Earlier, places: Vector, rng: np.random.Generator) -> Vector:
        outcomes = self.choice.draw(earlier, places, rng)
        if self.groups:
            return self.groups.draw(outcomes, rng)
        values = np.append(self.fixed, [BLANK] * (len(self.twins) + 1))[outcomes]
        for outcome, twin in enumerate(self.twins, len(self.fixed)):
            values = np.where(outcomes == outcome, earlier.inputs[:, twin], values)
        if self.walk and (walked := values == BLANK).any():
            values[walked] = self.walk.draw(earlier.take(walked), places[walked], rng)
        return values


def _spikes(amounts: Vector) -> Vector:
    """The commonest amount, if it dwarfs its neighbours, as zero often does. It has causes of its own."""
    distinct, counts = np.unique(amounts, return_counts=True)
    if not len(counts):
        return distinct
    top = counts.argmax()
    around = np.pad(counts, 1)[[top, top + 2]].max()
    return distinct[[top]] if counts[top] >= max(SPIKE_SHARE * len(amounts), 8 * around) else distinct[:0]


def _twins(earlier: Earlier, values: Vector, open_rows: np.ndarray) -> tuple[list[int], Indices]:
    """The twins, and which of them each row repeats, or -1. Values that are often equal by chance do not count."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    equal = (earlier.inputs == values[:, None]) & (open_rows & (counts[which] < TWIN_SHARE * len(values)))[:, None]
    equal[:, earlier.categories] = False
    twins, repeated = [], np.full(len(values), -1)
    while len(twins) < MOST_TWINS and equal.mean(axis=0).max(initial=0) >= TWIN_SHARE:
        twins.append(int(equal.sum(axis=0).argmax()))
        repeated[equal[:, twins[-1]]] = len(twins) - 1
        equal[repeated >= 0] = False
    return twins, repeated
