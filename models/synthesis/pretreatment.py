"""What belongs to a few units is kept from the model, and kept out of what the model makes."""

from functools import cached_property

import numpy as np

from ...core.encoding import Field, Indices, Mask, Matrix, Vector
from ..synthesizers.dependencies import Recode, find_recodes
from ..synthesizers.donors import DonorTree
from .smoothing import Blur, count_units

MOST_DONORS = 20_000
TWIN_ROWS, TWIN_SHARE = 2_000, 0.01


class Protection:
    def __init__(self, rows: Matrix, fields: list[Field], units: Indices, min_units: int) -> None:
        self._rows, self._fields, self._units, self._min_units = rows, fields, units, min_units
        self._blurs: dict[int, Blur] = {}
        self._rare_levels: dict[int, Vector] = {}
        self.notes: list[str] = []
        """What was changed, in words and counts."""
        for j, (field, values) in enumerate(zip(fields, rows.T, strict=True)):
            held = field.is_amount(values)
            if field.is_category:
                levels, holders = count_units(values[held], units[held])
                self._rare_levels[j] = rare = levels[holders < min_units]
                if len(rare):
                    fate = "it is left empty" if len(rare) == len(levels) else "their rows take a level of similar rows"
                    count = f"{len(rare):,} of {len(levels):,} levels"
                    self.notes.append(f"{field.name}: fewer than {min_units} units hold {count}, so {fate}.")
            elif np.count_nonzero(np.bincount(units[held])) >= min_units:
                self._blurs[j] = Blur(values[held], units[held], field, min_units)
            elif held.any():
                self.notes.append(f"{field.name}: fewer than {min_units} units have a value, so it is left empty.")

    def concealed(self, rng: np.random.Generator) -> Matrix:
        """The real rows as a model may see them: rare levels replaced and tails pooled."""
        rows, sources = self._rows.copy(), self._sources
        for j in sorted(range(len(self._fields)), key=sources.__contains__):
            if j in sources:  # a recode follows its source, or impossible pairs would appear
                rows[:, j] = Recode.fit(self._rows, sources[j], j).look_up(rows)
            values, held = rows[:, j], self._fields[j].is_amount(rows[:, j])
            if j in self._rare_levels:
                self._replace_rare_levels(values, j, rng)
            else:
                values[held] = self._blurs[j].pool_tails(values[held]) if j in self._blurs else np.nan
        return rows

    def apply(self, rows: Matrix, rng: np.random.Generator) -> Matrix:
        """A model's rows as they may be released."""
        drawn, rows = rows, rows.copy()
        for j, own in enumerate(rng.spawn(len(self._fields))):
            values, held = rows[:, j], self._fields[j].is_amount(rows[:, j])
            if j in self._rare_levels:
                # A network can emit a level that it never saw. Code 0 is the commonest.
                values[np.isin(values, self._rare_levels[j])] = np.nan if 0 in self._rare_levels[j] else 0
            else:
                values[held] = self._blurs[j].apply(values[held], own) if j in self._blurs else np.nan
            for twin in self._twins.get(j, []):
                moved = np.flatnonzero(held & (drawn[:, j] == drawn[:, twin]) & (rows[:, twin] != drawn[:, twin]))
                blur, followed = self._blurs[j], rows[moved, twin]
                values[moved] = np.where(blur.is_ordinary(followed), followed, blur.apply(followed, own))
        return rows

    def is_rare_level(self, rows: Matrix) -> Mask:
        rare = np.zeros(rows.shape, dtype=bool)
        for j, levels in self._rare_levels.items():
            rare[:, j] = np.isin(rows[:, j], levels)
        return rare

    @cached_property
    def _sources(self) -> dict[int, int]:
        return find_recodes(self._rows, [], self._units)

    @cached_property
    def _twins(self) -> dict[int, list[int]]:
        """For each number, the earlier ones whose rare values it often repeats, as a payment repeats the bill.

        A repeat follows its twin when that is blurred. Otherwise the two would part, or the repeat would keep the
        twin's real value, which is not among its own rare ones.
        """
        numbers, twins = np.array(list(self._blurs), dtype=np.intp), {}
        some = self._rows[:: -(-len(self._rows) // TWIN_ROWS), numbers]
        rare = np.array([self._blurs[j].is_rare(values) for j, values in zip(numbers, some.T, strict=True)]).T
        for place, column in enumerate(numbers.tolist()):
            repeats = (some[:, :place] == some[:, [place]]) & (rare[:, :place] | rare[:, [place]])
            twins[column] = numbers[:place][repeats.mean(axis=0) >= TWIN_SHARE].tolist()
        return twins

    def _replace_rare_levels(self, values: Vector, column: int, rng: np.random.Generator) -> None:
        rare = np.isin(values, self._rare_levels[column])
        donors = rng.permutation(np.flatnonzero(~rare & ~np.isnan(values)))[:MOST_DONORS]
        if not len(donors):
            values[rare] = np.nan
        elif rare.any():
            known, asked = (np.delete(self._rows[part], column, axis=1) for part in (donors, rare))
            tree = DonorTree.fit(known, values[donors], self._fields[column], 4 * self._min_units, rng)
            values[rare] = tree.draw(asked, rng)
