"""A date or time that follows another becomes the time between them.

In a chain such as admission, operation and discharge, each is counted from the nearest earlier one that is filled.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ....core.encoding import Mask, Vector
from ....schemas.rules.formulas import Factor
from .base import Terms, Transform
from .calendars import fold_strays
from .clocks import step_of
from .days import day_of_kind, find_peaks, is_peak, is_uneven, kinds_of, once_per_unit, weekday
from .heaped_dates import HeapCodes, heaped_dates
from .limits import Limits
from .order import gaps, in_ticks_of, is_ordered
from .parts import Category, hot_deck, part_of
from .table import EXCEPTIONS, Table, Values, Variable
from .weekdays import Weekdays

TIGHT = 0.5
"""Two columns move together if the time between them varies by less than this share of what the later does."""
BY_CHANCE = 10
"""Or if they keep an order that chance would break in so many rows. With fewer, their ranges hardly meet."""
STARTS_PER_HEAP = 0.5
"""A heap of ends is fixed whatever the start if its starts vary by this share of what the other durations do."""


class Duration(Transform):
    """Its working column has the end's name. An end that has no start is drawn as it is, in a column of its own."""

    def __init__(self, table: Table, end: Variable, starts: list[Variable]) -> None:
        self._end, self._starts, ends = end, starts, table.values[end.name]
        begun = self._begun(table.values)
        started = np.where(np.isnan(begun), np.nan, ends)
        heaps = _fixed_ends(table, begun, started)
        self._codes, self._limits = HeapCodes(end.name, heaps), Limits(ends, table.units, end.field, table.min_units)
        lengths = self._lengths(table, begun, np.where(np.isin(ends, heaps), np.nan, started))
        columns = [(part_of(end, self._codes.field), self._codes.encode(lengths, started))]
        self._alone, may_end = table.new_name(f"{end.name} (alone)"), ~np.isnan(begun)
        if table.count_units(np.isnan(begun) & ~np.isnan(ends)) >= table.min_units:
            alone, may_end = replace(end, field=replace(end.field, name=self._alone)), np.ones(len(ends), dtype=bool)
            columns.append((alone, np.where(np.isnan(begun), ends, np.nan)))
        # A duration is also blank where its start is, so it cannot then say where the end is.
        self._blank = Category(table, end, "blank", np.isnan(ends[may_end]), may_end) if np.isnan(begun).any() else None
        self.note = f"{end.name}: it is drawn as the time since {', or else '.join(start.name for start in starts)}."
        table.replace([end.name], columns)

    def invert(self, values: Values, rng: np.random.Generator) -> Mask:
        name, begun = self._end.name, self._begun(values)
        cells, alone = values[name], values.get(self._alone, np.full(len(begun), np.nan))
        every_row = np.ones(len(begun), dtype=bool)
        is_filled = ~(self._blank.drawn(values, every_row, rng) if self._blank else np.isnan(cells))
        cells = np.where(is_filled & ~np.isnan(begun), hot_deck(cells, is_filled, rng), np.nan)
        alone = np.where(is_filled, hot_deck(alone, is_filled, rng), np.nan)
        ends, off_calendar = self._ends(values, begun, self._codes.field.ordered(cells), alone, rng)
        values[name], outside = self._limits.apply(self._codes.decode(cells, ends))
        return outside | off_calendar

    def terms(self, factor: Factor) -> Terms:
        return [(factor,)] + [(Factor(start.name),) for start in self._starts if factor.column == self._end.name]

    @abstractmethod
    def _lengths(self, table: Table, begun: Vector, ends: Vector) -> Vector:
        """The durations. It also learns what `_ends` needs."""

    @abstractmethod
    def _ends(
        self, values: Values, begun: Vector, lengths: Vector, alone: Vector, rng: np.random.Generator
    ) -> tuple[Vector, Mask]:
        """The ends, and the rows in which one had to be moved onto the calendar."""

    def _begun(self, values: Values) -> Vector:
        """The first of the starts that is filled."""
        begun = np.full(len(values[self._starts[0].name]), np.nan)
        for start in self._starts:
            begun = np.where(np.isnan(begun), in_ticks_of(self._end, start, values), begun)
        return begun


class Interval(Duration):
    """Between times, in the steps that it keeps to. A time of day may run past midnight, as a night shift does."""

    def _lengths(self, table: Table, begun: Vector, ends: Vector) -> Vector:
        end, counted = self._end, ~np.isnan(ends)
        lengths = ends - begun
        if end.is_time and _runs_past_midnight(lengths / end.ticks):
            lengths %= end.ticks
        self._step, self._end_step = (step_of(cells[counted], end.ticks) for cells in (lengths, ends))
        self._hours = Limits(table.values[end.name] % end.ticks, table.units, end.field, table.min_units)
        return np.round(lengths / self._step)

    def _ends(
        self, values: Values, begun: Vector, lengths: Vector, alone: Vector, rng: np.random.Generator
    ) -> tuple[Vector, Mask]:
        ends = np.round((begun + lengths * self._step) / self._end_step) * self._end_step
        days, times = np.divmod(np.where(np.isnan(begun), alone, ends), self._end.ticks)
        times, out_of_hours = self._hours.apply(times)
        return times if self._end.is_time else days * self._end.ticks + times, out_of_hours


class Days(Duration):
    """Between dates. The end also keeps to its own calendar."""

    def _lengths(self, table: Table, begun: Vector, ends: Vector) -> Vector:
        counted = ~np.isnan(ends)
        days, units = ends[counted], table.units[counted]
        self._peaks = find_peaks(once_per_unit(days, units))
        kinds = fold_strays(kinds_of(days, self._peaks), units, table.min_units)
        ordinary = ~is_peak(kinds)
        self._kinds = Category(table, self._end, "day", np.where(ordinary, 0, kinds), counted)
        keeps_weekdays = ordinary.any() and is_uneven(weekday(once_per_unit(days[ordinary], units[ordinary])))
        self._weekdays = Weekdays(days[ordinary], units[ordinary], table.min_units) if keeps_weekdays else None
        shortest = np.nanquantile(ends - begun, EXCEPTIONS)
        self._least = min(shortest, 1) if shortest >= 0 else -np.inf
        return ends - begun

    def _ends(
        self, values: Values, begun: Vector, lengths: Vector, alone: Vector, rng: np.random.Generator
    ) -> tuple[Vector, Mask]:
        counted, ends = ~np.isnan(lengths), np.where(np.isnan(begun), alone, begun + lengths)
        kinds, off_calendar = self._kinds.drawn(values, counted, rng), np.zeros(len(ends), dtype=bool)
        on_peak, ordinary = (np.flatnonzero(counted)[rows] for rows in (is_peak(kinds), ~is_peak(kinds)))
        days = np.array([day_of_kind(kinds[is_peak(kinds)], ends[on_peak], later) for later in (1, 0, -1)])
        distances = np.where(days - begun[on_peak] < self._least, np.inf, np.abs(days - ends[on_peak]))
        ends[on_peak] = days[distances.argmin(axis=0), np.arange(len(on_peak))]
        if self._weekdays:
            balanced = begun[ordinary] + self._weekdays.balance(begun[ordinary], lengths[ordinary], rng)
            ends[ordinary], off_calendar[ordinary] = self._weekdays.roll_forward(balanced)
            if not len(self._peaks):  # the ends without a start may be too few to show their own weekdays
                lone = np.isnan(begun) & ~np.isnan(alone)
                ends[lone] = self._weekdays.roll_forward(alone[lone])[0]
        return ends, off_calendar


def find_times_between(table: Table) -> Iterator[Transform]:
    """Times that lie close together. Where they are days apart and the end has hours of its own, `Days` takes them."""
    sample = table.sample()
    for end, starts in _chains(sample, [one for one in table.dates() if one.ticks > 1], _between_times):
        between, times = _between_times(starts[0], end, sample.values), sample.amounts(end.name) % 1
        times = times[~np.isnan(times)]
        is_close = np.nanquantile(np.abs(between), 0.75) < 1 or _spread(between) < 0.5
        if end.is_time or (times.any() and (is_close or not is_uneven((7 * times).astype(np.intp)))):
            yield Interval(table, end, starts)


def find_days_between(table: Table) -> Iterator[Transform]:
    dates = [one for one in table.dates() if not one.is_time and (one.ticks == 1 or not one.is_free)]
    for end, starts in _chains(table.sample(), dates, gaps):
        yield Days(table, end, starts)


def _chains(
    sample: Table, dates: list[Variable], between: Callable[[Variable, Variable, Values], Vector]
) -> Iterator[tuple[Variable, list[Variable]]]:
    """Each end, the last first, with the columns that it is counted from, the nearest first."""
    medians, linked = np.zeros((len(dates), len(dates))), np.zeros((len(dates), len(dates)), dtype=bool)
    for j, end in enumerate(dates):
        is_heap = np.isin(sample.values[end.name], heaped_dates(sample, sample.values[end.name]))
        for k, start in enumerate(dates):
            if j != k and start.is_time == end.is_time:
                lengths = np.where(is_heap, np.nan, between(start, end, sample.values))
                if sample.has_evidence(both := ~np.isnan(lengths)):
                    # Where most are equal, the direction of the others says which comes first.
                    medians[j, k] = np.median(lengths[both]) or 1e-9 * np.sign(lengths[both]).mean()
                    is_tight = _spread(lengths) < TIGHT * _spread(sample.amounts(end.name)[both])
                    linked[j, k] = is_tight or any(
                        is_ordered(*pair, sample, BY_CHANCE) for pair in ((start, end), (end, start))
                    )
    # What must stay as it is, or is shared by a household, comes first whatever its date.
    order = np.lexsort(
        ((medians > 0).sum(axis=1), [not one.is_shared for one in dates], [one.is_free for one in dates])
    )
    for place, j in reversed(list(enumerate(order))):
        end, starts, left = dates[j], [], ~np.isnan(sample.values[dates[j].name])
        for k in sorted(order[:place], key=lambda k: abs(medians[j, k])):
            filled = ~np.isnan(sample.values[dates[k].name])
            if linked[j, k] and end.may_follow([dates[k]]) and (left & filled).any():
                starts.append(dates[k])
                left &= ~filled
        if starts:
            yield end, starts


def _between_times(start: Variable, end: Variable, values: Values) -> Vector:
    between = gaps(start, end, values)
    return between % 1 if end.is_time and _runs_past_midnight(between) else between


def _runs_past_midnight(between: Vector) -> bool:
    """Counted round the clock, the times between are short, and more alike than they were."""
    known = between[~np.isnan(between)]
    return bool(len(known) and np.median(known % 1) < 0.5 and np.std(known % 1) <= np.std(known) + 1e-9)


def _spread(values: Vector) -> float:
    return float(np.ptp(np.nanquantile(values, [0.2, 0.8])))


def _fixed_ends(table: Table, begun: Vector, ends: Vector) -> Vector:
    """The heaps that do not come of a heap of starts."""
    heaps = heaped_dates(table, ends)
    usual = _spread((ends - begun)[~np.isin(ends, heaps)])
    return np.array([heap for heap in heaps if _spread(begun[ends == heap]) > STARTS_PER_HEAP * usual])
