"""A time is split from its date, and is counted in the steps that it keeps to, such as minutes or quarter hours."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....core.encoding import Field, Mask, Vector
from ....schemas.rules.expressions import SECONDS_IN_A_DAY
from .base import Transform
from .days import SIGNIFICANT, once_per_unit
from .limits import Limits
from .parts import hot_deck, part_of
from .table import Table, Values, Variable, is_few

HOUR = 3_600
STEPS = (SECONDS_IN_A_DAY, HOUR, 1_800, 900, 600, 300, 60, 30, 10, 1, 1e-3)
"""In seconds."""
HEAPED = 0.05
"""The share of times, beyond chance, that must lie on a coarser step for the minutes to be drawn apart."""


class Clock(Transform):
    def __init__(self, table: Table, variable: Variable) -> None:
        self._variable, name, values = variable, variable.name, table.values[variable.name]
        held, ticks = ~np.isnan(values), variable.ticks
        self._step = step = step_of(values[held], ticks)
        self._limits = Limits(values, table.units, variable.field, table.min_units)
        days, times = np.divmod(np.round(values / step), ticks / step)
        self._time_limits = Limits(times, table.units, Field(name), table.min_units)
        columns = [] if variable.is_time else [(replace(variable, ticks=1), days)]
        self._parts: dict[str, float] = {}
        """The working columns that add up to the time of day, and the steps that one of each stands for."""
        parts = {"time": (1.0, times)} if step < ticks or variable.is_time else {}
        if _is_heaped(once_per_unit(times[held], table.units[held]) * step, step, ticks):
            hours, minutes = np.divmod(times, per_hour := ticks / 24 / step)
            parts = {"hour": (per_hour, hours), "minutes": (1.0, minutes)}
        for part, (size, cells) in parts.items():
            field = Field(table.new_name(f"{name} ({part})") if columns else name, decimals=0)
            self._parts[field.name] = size
            columns.append((part_of(variable, field), cells))
        self.note = f"{name}: its time of day is drawn apart, and stays as round as it was." if parts else ""
        table.replace([name], columns)

    def invert(self, values: Values, rng: np.random.Generator) -> Mask:
        name, held = self._variable.name, ~np.isnan(values[self._variable.name])
        times = np.zeros(len(held))
        for part, size in self._parts.items():
            times += size * hot_deck(values[part], held, rng)
        times, out_of_hours = self._time_limits.apply(np.where(held, np.nan_to_num(times), np.nan))
        days = 0 if self._variable.is_time else values[name]
        values[name], outside = self._limits.apply(days * self._variable.ticks + times * self._step)
        return outside | out_of_hours


def find_clocks(table: Table) -> Iterator[Transform]:
    return (Clock(table, variable) for variable in table.dates() if variable.is_free and variable.ticks > 1)


def step_of(values: Vector, ticks: float) -> float:
    """The coarsest step, in ticks, of which nearly every value is a multiple."""
    steps = (round(seconds * ticks / SECONDS_IN_A_DAY) for seconds in STEPS)
    return float(next((step for step in steps if is_few((values % step != 0).sum(), len(values))), 1))


def _is_heaped(times: Vector, step: float, ticks: float) -> bool:
    """As where many times are rounded to the quarter hour, but not all."""
    for seconds in STEPS[1:]:
        if (coarser := seconds * ticks / SECONDS_IN_A_DAY) > step and not coarser % step:
            expected = len(times) * step / coarser
            excess = np.count_nonzero(times % coarser == 0) - expected
            if excess > max(HEAPED * len(times), SIGNIFICANT * np.sqrt(expected)):
                return True
    return False
