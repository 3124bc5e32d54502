"""The largest and smallest values of a column, such as the top incomes, repeated exactly.

The attacker knows who the richest few are, and reads their amounts off the top of the file, whatever else is in those
rows. Chance repeats a value less often the farther out it lies, so its rate further in is a cautious control.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from ...core.encoding import Mask, Vector
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.chance import FALSE_POSITIVE_RATE, most_by_chance
from ..inference.intervals import Estimate
from .repeats import rounded

EXTREME_VALUES = 5, 20  # the members' values that are examined
CONTROL_VALUES = 60, 200  # the real values among which chance is counted. Each pair of the two is tried


def extreme_values(file: FileUnderTest) -> Iterator[Finding]:
    records, leaking = file.records, []
    numbers = [j for j, field in enumerate(records.fields) if not field.is_category]
    rate = FALSE_POSITIVE_RATE / (2 * len(EXTREME_VALUES) * len(CONTROL_VALUES) * max(1, len(numbers)))
    for j in numbers:
        held = records.fields[j].is_amount(records.rows[:, j])
        real, made = rounded(records.rows[held, j]), rounded(file.synthetic[:, j])
        if held.any() and any(any(_is_repeated(way * real, way * made, file, held, rate)) for way in (1, -1)):
            leaking.append(records.fields[j].name)
    note = f"in {', '.join(leaking[:5])}" if leaking else ""
    yield Finding("extreme_values", Estimate.exactly(len(leaking)), note=note, columns=tuple(leaking))


def _is_repeated(real: Vector, made: Vector, file: FileUnderTest, held: Mask, rate: float) -> Iterator[bool]:
    """For the upper tail. `real` has the values of the `held` rows."""
    top = np.unique(real)[::-1][: max(CONTROL_VALUES)]
    inside = real >= top[-1]
    places, units = np.searchsorted(-top, -real[inside]), file.records.units[held][inside]
    is_alone = np.bincount(np.unique([places, units], axis=1)[0]) == 1
    is_member = np.bincount(places, file.records.is_training[held][inside]) > 0
    is_repeated, is_control = np.isin(top, made[made >= top[-1]]), is_alone & ~is_member
    # Real values repeat each other by chance too, and each that two units share is one such match.
    seen, tried = (is_control & is_repeated) | ~is_alone, is_control + len(file.records.rows) / 2 / len(made)
    for count, width in product(EXTREME_VALUES, CONTROL_VALUES):
        members = is_repeated[:width][(is_alone & is_member)[:width]][:count]
        yield members.sum() > most_by_chance(len(members), seen[:width].sum(), tried[:width].sum(), rate)
