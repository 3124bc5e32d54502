"""Dates and times that come in a fixed order keep it."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ....core.encoding import Mask, Vector
from ....core.streams import stream
from .base import Transform
from .table import Table, Values, Variable, is_few

CLEARER = 5
"""Rows that would be out of order if the two columns were independent, for each that is."""


class Pair(NamedTuple):
    start: Variable
    end: Variable
    spans_days: bool


class Order(Transform):
    """It has no working columns. Durations keep nearly all rows in order, and this sees to the rest."""

    def __init__(self, pairs: list[Pair]) -> None:
        self._pairs = pairs

    def invert(self, values: Values, rng: np.random.Generator) -> Mask:
        outside = np.zeros(len(values[self._pairs[0].end.name]), dtype=bool)
        for start, end, spans_days in self._pairs:
            if spans_days and end.is_free and min(start.ticks, end.ticks) > 1:
                values[end.name] = _later_that_day(in_ticks_of(end, start, values), values[end.name], end.ticks, rng)
            is_reversed = gaps(start, end, values) < 0
            moved, fixed = (end, start) if end.is_free else (start, end)
            values[moved.name] = np.where(is_reversed, in_ticks_of(moved, fixed, values), values[moved.name])
            outside |= is_reversed
        return outside


def find_order(table: Table) -> Iterator[Transform]:
    sample, pairs = table.sample(), []
    for one, other in combinations(sample.dates(), 2):
        if one.is_time == other.is_time and (one.is_free or other.is_free):
            for start, end in ((one, other), (other, one)):
                if is_ordered(start, end, sample):
                    pairs.append(Pair(start, end, bool(np.nanmedian(gaps(start, end, sample.values)) >= 1)))
    if pairs:
        yield Order(sorted(pairs, key=lambda pair: sum(other.end is pair.end for other in pairs)))


def gaps(start: Variable, end: Variable, values: Values) -> Vector:
    """In days. Beside a date, a time counts by its day."""
    first, second = (values[one.name] / one.ticks for one in (start, end))
    return np.floor(second) - np.floor(first) if min(start.ticks, end.ticks) == 1 else second - first


def is_ordered(start: Variable, end: Variable, sample: Table, least: int = 1) -> bool:
    """Nearly always, although chance would put at least `least` more rows out of order."""
    between = gaps(start, end, sample.values)
    both, reversals = ~np.isnan(between), (between < 0).sum()
    if not is_few(reversals, both.sum()) or not sample.has_evidence(both):
        return False
    first, second = sample.values[start.name][both], stream("order").permutation(sample.values[end.name][both])
    by_chance = np.count_nonzero(gaps(start, end, {start.name: first, end.name: second}) < 0)
    return bool(by_chance >= least + CLEARER * reversals)


def in_ticks_of(like: Variable, variable: Variable, values: Values) -> Vector:
    cells = values[variable.name]
    return (
        cells * (like.ticks / variable.ticks)
        if like.ticks >= variable.ticks
        else cells // (variable.ticks / like.ticks)
    )


def _later_that_day(starts: Vector, ends: Vector, ticks: float, rng: np.random.Generator) -> Vector:
    """An end that comes too early on the day of its start takes a later time of day from another drawn row."""
    rows = np.flatnonzero((ends < starts) & (ends // ticks == starts // ticks))
    times, ends = np.sort(ends[~np.isnan(ends)] % ticks), ends.copy()
    first = np.searchsorted(times, starts[rows] % ticks, "right")
    rows, first = rows[first < len(times)], first[first < len(times)]
    ends[rows] += times[rng.integers(first, len(times))] - ends[rows] % ticks
    return ends
