"""Which values too few units hold, and how they are kept out of a synthesizer's output."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ...core.encoding import Field, Indices, Mask, Matrix, Vector
from .smoothing import Smoother, count_units

ROWS_COMPARED, EQUAL_SHARE = 2_000, 0.01
"""Two columns are equal-valued if they share a rare value on so many rows of this sample: 20, which chance does not."""


class Protection:
    """Of no field, it changes nothing."""

    def __init__(self, fields: Sequence[Field] = ()) -> None:
        self._fields = fields
        self.smoothers: dict[int, Smoother] = {}
        self.rare_levels: dict[int, Vector] = {}
        self.notes: list[str] = []
        self._equal_valued: dict[int, list[int]] = {}

    @classmethod
    def learn(cls, rows: Matrix, fields: Sequence[Field], units: Indices, min_units: int) -> Self:
        self = cls(fields)
        for j, (field, values) in enumerate(zip(fields, rows.T, strict=True)):
            held = field.is_amount(values)
            if field.is_category:
                levels, holders = count_units(values[held], units[held])
                self.rare_levels[j] = rare = levels[holders < min_units]
                if len(rare):
                    fate = "it is left empty" if len(rare) == len(levels) else "their rows take a level of similar rows"
                    count = f"{len(rare):,} of {len(levels):,} levels"
                    self.notes.append(f"{field.name}: fewer than {min_units} units hold {count}, so {fate}.")
            elif np.count_nonzero(np.bincount(units[held])) >= min_units:
                self.smoothers[j] = Smoother(values[held], units[held], field, min_units)
            elif held.any():
                self.notes.append(f"{field.name}: fewer than {min_units} units have a value, so it is left empty.")
        self._find_equal_valued(rows)
        return self

    def apply(self, rows: Matrix, rng: np.random.Generator) -> Matrix:
        """A synthesizer's rows as they may be released."""
        drawn, rows = rows, rows.copy()
        for j, own in enumerate(rng.spawn(len(self._fields))):
            values, held = rows[:, j], self._fields[j].is_amount(rows[:, j])
            if j in self.rare_levels:
                # A network can emit a level that it never saw. Code 0 is the commonest.
                values[np.isin(values, self.rare_levels[j])] = np.nan if 0 in self.rare_levels[j] else 0
            else:
                values[held] = self.smoothers[j].apply(values[held], own) if j in self.smoothers else np.nan
            for other in self._equal_valued.get(j, []):
                moved = np.flatnonzero(held & (drawn[:, j] == drawn[:, other]) & (rows[:, other] != drawn[:, other]))
                smoother, followed = self.smoothers[j], rows[moved, other]
                values[moved] = np.where(smoother.is_ordinary(followed), followed, smoother.apply(followed, own))
        return rows

    def is_rare_level(self, rows: Matrix) -> Mask:
        rare = np.zeros(rows.shape, dtype=bool)
        for j, levels in self.rare_levels.items():
            rare[:, j] = np.isin(rows[:, j], levels)
        return rare

    def _find_equal_valued(self, rows: Matrix) -> None:
        """For each number, the earlier ones whose rare values it often repeats, as a payment repeats the bill.

        It follows them when they are smoothed. Otherwise the two would part, or it would keep the other's real value,
        which is not among its own rare ones.
        """
        numbers = np.array(list(self.smoothers), dtype=np.intp)
        some = rows[:: -(-len(rows) // ROWS_COMPARED), numbers]
        rare = np.array([self.smoothers[j].is_rare(values) for j, values in zip(numbers, some.T, strict=True)]).T
        for place, column in enumerate(numbers.tolist()):
            repeats = (some[:, :place] == some[:, [place]]) & (rare[:, :place] | rare[:, [place]])
            self._equal_valued[column] = numbers[:place][repeats.mean(axis=0) >= EQUAL_SHARE].tolist()
