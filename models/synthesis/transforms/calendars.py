"""A date that keeps to the calendar becomes its week, month or year, and a category for its place in that period."""

from collections.abc import Iterator

import numpy as np

from ....core.encoding import Indices, Mask, Vector
from ....core.streams import stream
from .base import Transform
from .days import (
    YEARLY,
    day_of_kind,
    find_peaks,
    first_of,
    is_peak,
    is_uneven,
    kinds_of,
    month_of,
    once_per_unit,
    weekday,
)
from .heaped_dates import HeapCodes, heaped_dates
from .limits import Limits
from .parts import Category, part_of
from .table import Table, Values, Variable, mode

FEWEST_DAYS = 10
"""With no more, they are the dates of waves, which a synthesizer reproduces as they are."""


class Calendar(Transform):
    def __init__(self, table: Table, variable: Variable, peaks: Indices, heaps: Vector) -> None:
        self._name, self._peaks, values = variable.name, peaks, table.values[variable.name]
        held = ~np.isnan(values) & ~np.isin(values, heaps)
        days, units = values[held], table.units[held]
        kinds = fold_strays(kinds_of(days, peaks), units, table.min_units)
        self._months = 0 if not is_peak(kinds).all() else 1 if kinds.min() < YEARLY else 12
        """The length of a period. With none, it is a week, and week k has its Thursday on day 7 k."""
        self._kinds, self._codes = Category(table, variable, "day", kinds, held), HeapCodes(variable.name, heaps)
        self._limits = Limits(values, table.units, variable.field, table.min_units)
        periods, spread = np.full(len(values), np.nan), _spread(days, kinds, units)
        periods[held] = month_of(spread) // self._months if self._months else (spread + 3) // 7
        kept = "its days of the month or year" if len(peaks) else "its weekdays"
        self.note = f"{variable.name}: it follows the calendar, and {kept} are kept."
        table.replace([variable.name], [(part_of(variable, self._codes.field), self._codes.encode(periods, values))])

    def invert(self, values: Values, rng: np.random.Generator) -> Mask:
        cells = values[self._name]
        held = self._codes.field.is_amount(cells)
        periods, kinds = cells[held], self._kinds.drawn(values, held, rng)
        days = day_of_kind(kinds, first_of((self._months * periods).astype(np.intp)) if self._months else 7 * periods)
        # The peaks have their share already, so an ordinary day that falls on one moves by a week.
        strays = ~is_peak(kinds) & is_peak(kinds_of(days, self._peaks))
        days[strays] += rng.choice([-7, 7], strays.sum())
        dates = np.full(len(held), np.nan)
        dates[held] = days
        values[self._name], outside = self._limits.apply(self._codes.decode(cells, dates))
        return outside


def find_calendars(table: Table) -> Iterator[Transform]:
    for variable in table.dates():
        if variable.is_free and variable.ticks == 1:
            heaps = heaped_dates(table, values := table.values[variable.name])
            held = ~np.isnan(values) & ~np.isin(values, heaps)
            days = once_per_unit(values[held], table.units[held])
            if len(peaks := find_peaks(days)) or (is_uneven(weekday(days)) and len(np.unique(days)) > FEWEST_DAYS):
                yield Calendar(table, variable, peaks, heaps)


def fold_strays(kinds: Indices, units: Indices, min_units: int) -> Indices:
    """Where too few units have an ordinary day, theirs count as the commonest peak."""
    ordinary = ~is_peak(kinds)
    if len(np.unique(units[ordinary])) >= min_units:
        return kinds
    return np.where(ordinary, int(mode(kinds[~ordinary].astype(float))), kinds)


def _spread(days: Vector, kinds: Indices, units: Indices) -> Vector:
    """A day on a peak is put anywhere in its month or year. Otherwise the peak would show in the period as well."""
    span = np.where(kinds >= YEARLY, 12, 1)
    months = month_of(days) // span * span
    first, last = first_of(months) + 3, first_of(months + span) - 3  # so that the week's Thursday is inside too
    shares = stream("spread").random(units.max() + 1)[units]
    return np.where(is_peak(kinds), np.floor(first + shares * (last - first)), days)
