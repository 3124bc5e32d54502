"""The few dates on which a column piles up, such as a code for "not yet" or the day on which a study closed.

Neither a duration nor a weekday says anything of them, so a working column holds a special code in their place.
"""

import numpy as np

from ....core.encoding import Field, Vector
from ..smoothing import count_units
from .table import Table

FIRST_CODE = -1e15
"""Below any count of days or steps."""
RATIO, LEAST_SHARE = 8, 0.01
"""A heap has so many times the units of the median date, and this share of them all."""
MOST_HEAPS = 3
"""More are a rule of the calendar."""


def heaped_dates(table: Table, dates: Vector) -> Vector:
    held = ~np.isnan(dates)
    if not table.has_evidence(held):
        return np.empty(0)
    distinct, holders = count_units(dates[held], table.units[held])
    heaps = distinct[holders >= max(2 * table.min_units, LEAST_SHARE * holders.sum(), RATIO * np.median(holders))]
    return heaps if len(heaps) <= MOST_HEAPS and table.has_evidence(held & ~np.isin(dates, heaps)) else heaps[:0]


class HeapCodes:
    def __init__(self, name: str, heaps: Vector) -> None:
        self._heaps = heaps
        self.field = Field(name, decimals=0, special_codes=tuple(FIRST_CODE - j for j in range(len(heaps))))

    def encode(self, cells: Vector, dates: Vector) -> Vector:
        """The working column, with a code wherever the date is a heap."""
        for code, heap in zip(self.field.special_codes, self._heaps, strict=True):
            cells = np.where(dates == heap, code, cells)
        return cells

    def decode(self, cells: Vector, dates: Vector) -> Vector:
        """The dates, with its heap wherever the working column has a code."""
        for code, heap in zip(self.field.special_codes, self._heaps, strict=True):
            dates = np.where(cells == code, heap, dates)
        return dates
