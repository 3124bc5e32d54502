"""The household structure: whole households are drawn, member by member, from any synthesizer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.encoding import Field, Indices, Matrix
from ...core.errors import InputError
from ...core.parallel import Progress
from ...core.streams import stream
from ...schemas.spec.section import Method
from ..synthesizers import find_synthesizer
from ..synthesizers.declared import Declared
from .flat import draw

SPARE_HOUSEHOLDS = 40
"""Drawn beyond a stratum's expected need, so that some fit its last few rows exactly."""
SLIPS = 0.02
"""Members may differ on a shared column this often, relative to strangers, through typing errors."""


class Layout:
    """What the real households show: which columns their members share, and which count the members."""

    def __init__(self, rows: Matrix, units: Indices) -> None:
        self.order = np.argsort(units, kind="stable")
        self.homes, cells = units[self.order], np.nan_to_num(rows[self.order], nan=np.inf)
        first = np.searchsorted(self.homes, self.homes)
        self.sizes, self.places = np.bincount(self.homes)[self.homes], np.arange(len(first)) - first
        # A few typing errors must not unbind a column, so disagreement is set against that between strangers.
        later = np.flatnonzero(self.places)
        strangers = first[stream("strangers").permutation(len(first))[: len(later)]]
        differ, by_chance = ((cells[later] != cells[others]).sum(axis=0) for others in (first[later], strangers))
        self.shared: list[int] = np.flatnonzero(differ <= SLIPS * by_chance).tolist()
        self._size_columns, self._place_columns = (
            np.flatnonzero((cells != count[:, None]).mean(axis=0) <= SLIPS / 2).tolist()
            for count in (self.sizes, self.places + 1)
        )
        self.counted: list[int] = self._size_columns + self._place_columns

    def common_sizes(self, min_units: int) -> Indices:
        """A size that fewer households have would give them away."""
        return np.flatnonzero(np.bincount(self.sizes[self.places == 0]) >= min_units)

    def restate(self, rows: Matrix, units: Indices) -> Matrix:
        """After protection has changed single cells: members share their columns again, and the counts are true."""
        first = np.searchsorted(units, units)
        rows[:, self.shared] = rows[first][:, self.shared]
        rows[:, self._size_columns] = np.bincount(units)[units][:, None]
        rows[:, self._place_columns] = (np.arange(len(units)) - first + 1)[:, None]
        return rows


class Households:
    """One model draws a household's size, its shared columns and its first member. A second draws each further
    member, given those, their place in the household and the member before them.
    """

    def __init__(
        self,
        method: Method,
        fields: list[Field],
        given: Sequence[int],
        layout: Layout,
        min_units: int,
        declared: Declared,
    ) -> None:
        if loose := [fields[j].name for j in given if j not in layout.shared]:
            raise InputError(f"synthesis.strata: {loose[0]} differs within households. Use a column that they share.")
        self._layout, sizes, places = layout, layout.sizes, layout.places

        common = layout.common_sizes(min_units)
        cut_to = np.r_[0, common][np.searchsorted(common, sizes, "right")]
        cut = int(((cut_to < sizes) & (places == 0)).sum())
        note = f"Households of a size that fewer than {min_units} have were cut down before training: {cut:,}."
        shared = ", ".join(fields[j].name for j in layout.shared) or "no column"
        self.notes = ([note] if cut else []) + [f"Shared within a household: {shared}."]
        kept = places < cut_to
        self._order, self._sizes, self._places = layout.order[kept], cut_to[kept], places[kept]

        self._own = [j for j in range(len(fields)) if j not in layout.shared]
        self._columns = layout.shared + self._own
        size = Field("size", levels=int(cut_to.max(initial=0)) + 1)
        if not len(common):
            raise InputError(
                "No two households are alike in size. Check that the column with `role: household` is one."
            )
        kind, settings = find_synthesizer(method)
        strata, heads = [1 + self._columns.index(j) for j in given], np.arange((self._places == 0).sum())
        self._heads = kind([size, *(fields[j] for j in self._columns)], settings, strata, heads, declared)
        context = [Field("size", decimals=0), Field("place", decimals=0), *fields, *(fields[j] for j in self._own)]
        # A shared column keeps its name, by which a formula finds it.
        named = [2 + j for j in layout.shared]
        context = [one if place in named else replace(one, name=f"given {place}") for place, one in enumerate(context)]
        others = layout.homes[kept][self._places > 0]
        self._members = kind(context + [fields[j] for j in self._own], settings, range(len(context)), others, declared)
        self.notes += dict.fromkeys(self._heads.notes + self._members.notes)
        self.by_folder = {"heads": self._heads} | ({"members": self._members} if len(others) else {})

    def fit(self, rows: Matrix, rng: np.random.Generator, progress: Progress) -> None:
        rows, is_head = rows[self._order], self._places == 0
        rows[:, self._layout.counted] = 0  # `Layout.restate` counts them
        self._heads.fit(np.column_stack([self._sizes, rows[:, self._columns]])[is_head], rng, progress)
        if len(later := np.flatnonzero(~is_head)):
            context = self._context(rows, later, self._sizes[later], self._places[later])
            self._members.fit(np.hstack([context, rows[later][:, self._own]]), rng, progress)

    def sample(self, strata: Matrix, counts: Indices, rng: np.random.Generator) -> tuple[Matrix, Indices, Indices]:
        """Whole households, with at most `counts` rows in each stratum and nearly always just that many."""
        mean_size = self._sizes[self._places == 0].mean()
        offered = np.where(counts, 1.1 * counts / mean_size + SPARE_HOUSEHOLDS, 0).astype(int)
        which = np.repeat(np.arange(len(counts)), offered)
        drawn = draw(self._heads, strata[which], rng)
        sizes, room, taken = drawn[:, 0].astype(np.intp), counts.tolist(), []
        for place, (stratum, size) in enumerate(zip(which.tolist(), sizes.tolist(), strict=True)):
            if 0 < size <= room[stratum]:
                room[stratum] -= size
                taken.append(place)
        sizes, homes = sizes[taken], np.repeat(np.arange(len(taken)), sizes[taken])
        rows, starts = drawn[taken, 1:][:, np.argsort(self._columns)][homes], np.cumsum(sizes) - sizes
        for place in range(1, sizes.max(initial=0)):
            members = starts[sizes > place] + place
            context = self._context(rows, members, sizes[sizes > place], np.full(len(members), place))
            rows[members[:, None], self._own] = draw(self._members, context, rng)[:, context.shape[1] :]
        return rows, which[taken][homes], homes

    def _context(self, rows: Matrix, members: Indices, sizes: Indices, places: Indices) -> Matrix:
        return np.column_stack([sizes, places, rows[members - places], rows[members - 1][:, self._own]]).astype(float)
