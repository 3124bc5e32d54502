"""Top-coding and smoothing of a number, which keep its rare and extreme values out of the output.

The tails are microaggregated, so that the total stays. Any other rare value moves among its neighbours in rank, and
stays as round as it was.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...core.encoding import Field, Indices, Mask, Vector
from ...core.heaps import common_step, find_heaps

ROUND_STEPS = np.sort(np.outer([1, 5], 10.0 ** np.arange(16)).ravel())
"""1, 5, 10, 50 and so on. Each divides the next."""
SMOOTHING = 4
"""In standard errors of a value's rank."""
REDRAWS = 5
"""A draw in the tail that still hits a real value after these is top-coded."""
FINE_SHARE, SOFT_THRESHOLD = 0.1, 4
"""Where rare values fill this share of a column, one that came back exactly as soon as `min_units` held it would show
that all its holders were in the data. So there its chance of being kept rises until so many times as many hold it."""
END_ROWS = 1_000
"""Enough to hold a tail's few units, even if each has many rows."""


def count_units(values: Vector, units: Indices) -> tuple[Vector, Indices]:
    """The distinct values, and how many units hold each."""
    if np.bincount(units).max(initial=0) <= 1:
        return np.unique(values, return_counts=True)
    distinct, which = np.unique(values, return_inverse=True)
    pairs = np.unique(which.astype(np.int64) * (units.max(initial=0) + 1) + units)
    return distinct, np.bincount(pairs // (units.max(initial=0) + 1), minlength=len(distinct))


@dataclass(frozen=True)
class Tail:
    """The largest values, which too few units hold. The lower tail is the upper tail of the negated values."""

    cutoff: float
    """The largest value outside the tail."""
    pooled: float
    """What a model sees in place of each value in the tail: their mean, so that the total survives."""
    spread: float
    real: Vector

    @classmethod
    def of(cls, values: Vector, units: Indices, min_units: int) -> Self:
        values, units = _upper_end(values, units, min_units)
        distinct, holders = count_units(values, units)
        order = np.argsort(-values, kind="stable")
        first_rows = np.sort(np.unique(units[order], return_index=True)[1])
        lowest = float(values[order[first_rows[min_units - 1]]])
        if holders[np.searchsorted(distinct, lowest)] >= min_units or lowest == distinct[0]:
            return cls(lowest, lowest, 0.0, distinct[distinct > lowest])  # too few lie above a heap: top-code to it
        tail, cutoff = np.sort(values[values >= lowest]), distinct[distinct < lowest][-1]
        real, others = np.unique(tail), values[order[first_rows[1:min_units]]]
        # A unit that outweighs the rest of the tail would show through its mean.
        tail = np.minimum(tail, others[0] + np.abs(others[1:]).sum())
        return cls(cutoff, tail.mean(), min(tail.mean() - cutoff, tail[-1] - tail.mean()) / 2, real)


class Smoother:
    """One number's protection. Its methods take and give amounts only: no blanks and no special codes."""

    def __init__(self, amounts: Vector, units: Indices, field: Field, min_units: int) -> None:
        """At least `min_units` units hold an amount."""
        self._field = field
        self._upper, self._lower = Tail.of(amounts, units, min_units), Tail.of(-amounts, units, min_units)
        distinct, holders = count_units(amounts, units)
        self._rare = distinct[holders < min_units]
        # A household's value stands on each of its rows, so it takes that many more rows to reach as many units.
        rare_rows = _is_among(np.sort(amounts), self._rare).sum()
        is_soft = (
            (holders >= min_units) & (holders < SOFT_THRESHOLD * min_units) & (rare_rows >= FINE_SHARE * len(amounts))
        )
        self._soft, self._kept = (
            distinct[is_soft],
            (holders[is_soft] - min_units + 1) / ((SOFT_THRESHOLD - 1) * min_units + 1),
        )
        self._repeats = max(1.0, rare_rows / max(holders[holders < min_units].sum(), 1))
        self._reach = round(min_units * self._repeats)
        self._grid = common_step(distinct, field.decimals)
        self._middle = float(np.mean(amounts))
        self._sorted = np.sort(self.pool_tails(amounts))
        # Common values that are no heaps count too. Without them a dense stretch would seem a gap, to be filled in.
        self._unheaped = self._sorted[~_is_among(self._sorted, find_heaps(self._sorted, 0, self._reach))]
        self._spread = np.ptp(np.quantile(self._sorted, [0.1, 0.9]))

    def pool_tails(self, amounts: Vector) -> Vector:
        """The amounts as a model may see them."""
        if self._upper.cutoff < -self._lower.cutoff:  # so few amounts that the two tails overlap
            return np.full(len(amounts), self._middle)
        in_tails = [amounts > self._upper.cutoff, amounts < -self._lower.cutoff]
        return np.select(in_tails, [self._upper.pooled, -self._lower.pooled], amounts)

    def is_ordinary(self, amounts: Vector) -> Mask:
        """Outside both tails."""
        return (amounts <= self._upper.cutoff) & (amounts >= -self._lower.cutoff)

    def is_rare(self, amounts: Vector) -> Mask:
        return _is_among(self._field.tidy(amounts), self._rare)

    def apply(self, amounts: Vector, rng: np.random.Generator) -> Vector:
        """A model's amounts as they may be released."""
        amounts = np.clip(amounts, self._sorted[0], self._sorted[-1])
        smoothed = amounts.copy()
        rare = np.flatnonzero(self.is_rare(amounts) | self._is_let_go(amounts, rng))
        rare = rare[np.argsort(amounts[rare])]  # searches are several times quicker in order
        smoothed[rare] = np.clip(self._between_neighbours(amounts[rare], rng), self._sorted[0], self._sorted[-1])
        for sign, tail in ((1, self._upper), (-1, self._lower)):
            inside = np.flatnonzero(sign * smoothed > tail.cutoff)
            centres = np.where(sign * amounts[inside] > tail.cutoff, sign * amounts[inside], sign * smoothed[inside])
            centres = np.minimum(centres, tail.pooled)
            for _ in range(REDRAWS):
                width = np.minimum(tail.spread, centres - tail.cutoff)
                smoothed[inside] = self._field.tidy(sign * self._on_grid(centres + rng.uniform(-width, width)))
                repeats = np.isin(sign * smoothed[inside], tail.real)
                inside, centres = inside[repeats], centres[repeats]
            smoothed[inside] = sign * tail.cutoff
        return smoothed

    def _is_let_go(self, amounts: Vector, rng: np.random.Generator) -> Mask:
        """Which of the values that are not quite rare are moved this time."""
        values = self._field.tidy(amounts)
        moved = _is_among(values, self._soft)
        moved[moved] = rng.random(moved.sum()) >= self._kept[np.searchsorted(self._soft, values[moved])]
        return moved

    def _between_neighbours(self, values: Vector, rng: np.random.Generator) -> Vector:
        """A value from the interval that the nearest few units cover, as round as the one that it replaces."""
        first, last = np.searchsorted(self._sorted, values), np.searchsorted(self._sorted, values, "right") - 1
        down = values - self._sorted[np.maximum(first - self._reach, 0)]
        up = self._sorted[np.minimum(last + self._reach, len(self._sorted) - 1)] - values
        smoothed = self._smoothed(values, rng)
        if not self._grid:
            return smoothed + _shift(down, up, rng)
        # Rounding is kept up to a step that the interval can hold, or that is small beside the column's spread.
        widest = np.maximum((up + down) / 4, self._spread / 100)
        ticks, place = np.round(values / self._grid), np.zeros(len(values), dtype=np.intp)
        rows = np.arange(len(values))
        for step in ROUND_STEPS[1:-1]:
            rows = rows[(ticks[rows] % step == 0) & (step * self._grid <= widest[rows])]
            place[rows] += 1
        step, rounder = ROUND_STEPS[place], ROUND_STEPS[place + 1]
        moved = smoothed + _shift(np.maximum(down, 2 * step * self._grid), np.maximum(up, 2 * step * self._grid), rng)
        moved = np.round(moved / self._grid / step) * step
        too_round = (moved % rounder == 0) & (ticks % rounder != 0) & (rounder * self._grid <= widest)
        return (moved + too_round * step * rng.choice([-1, 1], len(values))) * self._grid

    def _smoothed(self, values: Vector, rng: np.random.Generator) -> Vector:
        """The chance clumps and gaps among the values show who was in the data. This evens them out, in order."""
        known = self._unheaped
        if not len(known):
            return values
        first, last = np.searchsorted(known, values), np.searchsorted(known, values, "right")
        return values + self._moves[np.minimum(rng.integers(first, np.maximum(last, first + 1)), len(known) - 1)]

    @cached_property
    def _moves(self) -> Vector:
        known = self._unheaped
        places = np.arange(len(known))
        from_end = np.minimum(places, places[::-1])
        rank_error = np.sqrt(self._repeats * from_end * (1 - from_end / len(known)))
        reach = np.minimum(SMOOTHING * rank_error, from_end / 4).astype(np.intp)

        def averaged(ordered: Vector) -> Vector:
            sums = np.concatenate([[0], np.cumsum(ordered)])
            return (sums[places + reach + 1] - sums[places - reach]) / (2 * reach + 1)

        # A moving average alone pushes both tails outwards, so the average of its own moves is taken back.
        moves = averaged(known - known[0]) - (known - known[0])
        return moves - averaged(moves)

    def _on_grid(self, values: Vector) -> Vector:
        return np.round(values / self._grid) * self._grid if self._grid else values


def _upper_end(values: Vector, units: Indices, min_units: int) -> tuple[Vector, Indices]:
    """The rows that can matter to the tail, so that a long column is not sorted: the largest, and the next value."""
    if len(values) <= END_ROWS:
        return values, units
    largest = values >= np.partition(values, -END_ROWS)[-END_ROWS]
    if np.count_nonzero(np.bincount(units[largest])) < min_units:
        return values, units
    wanted = values >= values[~largest].max(initial=-np.inf)
    return values[wanted], units[wanted]


def _is_among(values: Vector, ordered: Vector) -> Mask:
    """As np.isin, which would sort the long list again at every call."""
    return np.append(ordered, np.nan)[np.searchsorted(ordered, values)] == values


def _shift(down: Vector, up: Vector, rng: np.random.Generator) -> Vector:
    """Going the longer way less often keeps the mean."""
    return np.where(rng.random(len(up)) * (up + down) < down, up, -down) * rng.random(len(up))
