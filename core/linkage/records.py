"""Deterministic record linkage in passes, from the strictest key to the loosest.

Strangers can have equal rows, and any two surveys may number their people from 1. So a pass counts only where it links
more rows than chance would.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import bdtrc, pdtrc

from ..columns import Columns, modelled
from ..encoding import Indices, Mask
from ..units import find_unit, id_columns
from .cells import agreement, kappa, row_hashes, unpadded
from .columns import (
    MOST_PAIRS,
    SAME_VALUES,
    STABLE,
    Names,
    Recodes,
    find_recode,
    match_by_name,
    match_by_values,
    overlap,
    recoded,
    stable_columns,
)
from .rescaling import Line, find_rescaling

NOT_FOUND = -1
BLOCKS = 4
"""A pass may leave out one of so many blocks of columns, since a column may have been revised."""
SIGNIFICANCE = 1e-4
"""Strict, as every pass on every earlier table is another test. It takes 14 shared people to reach it."""
FEWEST_DOUBLETONS = 30
"""With fewer rows that occur just twice in the two tables together, the test of a pass has no power."""
HIDING_SHARE = 0.01
"""Among more chance matches than this, shared people could hide, and without an id nothing else would show them."""
CONTROL_SHIFT = 12
"""Ids this far apart are strangers, who still share what the file's order or a rotation gives them."""

Pairs = tuple[Indices, Indices]
"""Rows of our table, and their places in the earlier one."""


@dataclass(frozen=True)
class Linkage:
    places: Indices
    """Each row's place in the earlier table, or NOT_FOUND."""
    names: Names
    stable: list[str]
    """Those of the `names` that say the same of the linked people in both tables."""
    recodes: Recodes
    rescalings: dict[str, Line]
    """For those of the `names` that only changed their unit, or moved along one line."""

    @property
    def is_found(self) -> Mask:
        return self.places != NOT_FOUND


def link(table: pl.DataFrame, earlier: pl.DataFrame, columns: Columns) -> Linkage:
    """`columns` describes `table`."""
    if table.equals(earlier):
        return Linkage(np.arange(table.height), {name: name for name in table.columns}, table.columns, {}, {})
    named = match_by_name(table, earlier)
    recodes = {theirs: codes for ours, theirs in named.items() if (codes := find_recode(table[ours], earlier[theirs]))}
    as_it_was, earlier = earlier, recoded(earlier, recodes)
    names = named | match_by_values(table, earlier, named)
    places = _Passes(table, earlier, names, columns).run()
    rows = np.flatnonzero(places != NOT_FOUND)
    stable = stable_columns(table, earlier, names, rows, places[rows]) if len(rows) else {}
    changed = {ours: theirs for ours, theirs in named.items() if theirs not in stable.values()}
    names = changed | stable
    # An amount that rose by a few per cent for everyone still agrees by its ranks, but no copy of it would be found.
    linked = ((table[ours][rows], as_it_was[theirs][places[rows]]) for ours, theirs in names.items())
    rescalings = {
        ours.name: line
        for ours, theirs in linked
        if (ours.name not in stable or _mostly_differ(ours, theirs)) and (line := find_rescaling(ours, theirs, columns))
    }
    return Linkage(places, names, list(stable), recodes, rescalings)


def _mostly_differ(ours: pl.Series, theirs: pl.Series) -> bool:
    return ours.dtype.is_numeric() and theirs.dtype.is_numeric() and (ours != theirs).sum() > ours.count() / 2


class _Passes:
    def __init__(self, table: pl.DataFrame, earlier: pl.DataFrame, names: Names, columns: Columns) -> None:
        self._tables = table, earlier.select(pl.col(theirs).alias(ours) for ours, theirs in names.items())
        self._places, self._is_taken = np.full(table.height, NOT_FOUND), np.zeros(earlier.height, dtype=bool)
        self._id = next(
            (name for name in (find_unit(table, columns).name, *id_columns(columns)) if name in names), None
        )
        self._content = [name for name in table.columns if name in names and not columns[name].identifies]
        self._released = [name for name in modelled(columns) if name in names]
        self._is_same_layout = len(self._released) > min(len(modelled(columns)), earlier.width) / 2

    def run(self) -> Indices:
        if not self._content:
            return self._places
        keys = list(self._keys())
        by_id, control = (self._by_id(shift) for shift in (0, CONTROL_SHIFT))
        for ours, theirs in keys:  # with the id first: a key that lacks a revised column would pair up look-alikes
            equal, by_chance = (ours[rows] == theirs[places] for rows, places in (by_id, control))
            if pdtrc(equal.sum(), 2 * by_chance.sum() + 1) < SIGNIFICANCE:  # doubled, as the control is itself a count
                self._accept(by_id[0][equal], by_id[1][equal])
        for ours, theirs in keys:
            left = self._open(ours, theirs)
            is_the_last_few = self._is_taken.any() and min(map(len, left)) < FEWEST_DOUBLETONS
            if is_the_last_few or _doubletons_lie_across(*left):
                self._accept(*self._by_key(ours, theirs))
        self._link_by_id_alone(by_id, control)
        self._link_on_unchanged_columns()
        if self._is_same_layout:
            self._link_look_alikes(*keys[0])
        return self._places

    def _keys(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Hashes of both tables' rows: on all but the ids, on the released columns, and on those less each block."""
        blocks = [list(block) for block in np.array_split(np.array(self._released, dtype=object), BLOCKS)]
        blocks.append([name for name in self._content if name not in self._released])
        salts = np.cumsum([0, *map(len, blocks)]).tolist()
        ours, theirs = (
            np.array([row_hashes(table, block, salt) for block, salt in zip(blocks, salts, strict=False)])
            for table in self._tables
        )
        choices = [range(BLOCKS + 1)] + [range(BLOCKS)] * bool(blocks[-1] and self._released)
        if len(self._released) >= BLOCKS:
            choices += [[other for other in range(BLOCKS) if other != block] for block in range(BLOCKS)]
        return ((ours[list(chosen)].sum(axis=0), theirs[list(chosen)].sum(axis=0)) for chosen in choices)

    def _by_id(self, shift: int) -> Pairs:
        """With a `shift`, each id is paired with the one so many places on."""
        if self._id is None:
            return np.empty(0, dtype=np.intp), np.empty(0, dtype=np.intp)
        ours, theirs = (unpadded(table[self._id]).alias("id") for table in self._tables)
        known = theirs.drop_nulls().unique().to_frame().sort(pl.col("id").str.len_bytes(), "id").to_series()
        numbers = pl.Series(np.arange(len(known)))
        ours, theirs = (
            ids.replace_strict(known, numbers, default=None, return_dtype=pl.Int64) for ids in (ours, theirs)
        )
        return _paired((ours + shift) % max(len(known), 1), theirs)

    def _by_key(self, ours: np.ndarray, theirs: np.ndarray) -> Pairs:
        rows, places = _paired(*map(pl.Series, self._open(ours, theirs)))
        return np.flatnonzero(self._places == NOT_FOUND)[rows], np.flatnonzero(~self._is_taken)[places]

    def _link_by_id_alone(self, by_id: Pairs, control: Pairs) -> None:
        """For people whose answers have changed. Some column must bear the ids out."""
        rows, places = by_id
        is_open = (self._places[rows] == NOT_FOUND) & ~self._is_taken[places]
        is_unrefuted = is_open | (self._places[rows] == places)
        linked, strangers = _some(rows[is_unrefuted], places[is_unrefuted]), _some(*control)

        def bears_out(name: str) -> bool:
            (ours, theirs), count = (table[name] for table in self._tables), len(linked[0])
            observed, by_chance = agreement(ours, theirs, *linked), agreement(ours, theirs, *strangers)
            is_clear = bdtrc(round(observed * count) - 1, count, by_chance) < SIGNIFICANCE / len(self._content)
            return bool(is_clear and kappa(observed, by_chance) > STABLE)

        if is_open.any() and any(map(bears_out, self._content)):
            self._accept(rows[is_open], places[is_open])

    def _link_on_unchanged_columns(self) -> None:
        """New units or codes in several columns would hide everyone from the other passes."""
        if (self._places == NOT_FOUND).any() and not self._is_taken.all():
            ours, theirs = self._tables
            names = [name for name in self._content if overlap(ours[name], theirs[name]) >= SAME_VALUES]
            keys = row_hashes(ours, names), row_hashes(theirs, names)
            if _doubletons_lie_across(*self._open(*keys)):
                self._accept(*self._by_key(*keys))

    def _link_look_alikes(self, ours: np.ndarray, theirs: np.ndarray) -> None:
        """Where equal rows are too common to tell, taking them for the same people only adds checks."""
        left, (rows, places) = self._open(ours, theirs), self._by_key(ours, theirs)
        share = len(rows) / max(1, min(map(len, left)))
        if self._id is None:
            is_unclear = share > HIDING_SHARE
        else:
            is_unclear = share > 0.5 and _count_doubletons(*left)[0] < FEWEST_DOUBLETONS
        if is_unclear:
            self._accept(rows, places)

    def _open(self, ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return ours[self._places == NOT_FOUND], theirs[~self._is_taken]

    def _accept(self, rows: Indices, places: Indices) -> None:
        self._places[rows], self._is_taken[places] = places, True


def _paired(ours: pl.Series, theirs: pl.Series) -> Pairs:
    """Equal keys, one to one: the first of ours with the first of theirs, and so on."""
    numbered = [
        keys.to_frame("key").with_row_index(name).with_columns(occurrence=pl.int_range(pl.len()).over("key"))
        for name, keys in (("row", ours), ("place", theirs))
    ]
    pairs = numbered[0].join(numbered[1], on=["key", "occurrence"], maintain_order="left")
    return pairs["row"].to_numpy().astype(np.intp), pairs["place"].to_numpy().astype(np.intp)


def _count_doubletons(ours: np.ndarray, theirs: np.ndarray) -> tuple[int, int]:
    """The keys that occur just twice in the two tables together, and those of them that occur once in each."""
    keys = pl.DataFrame({"key": np.concatenate([ours, theirs])}).with_columns(ours=pl.int_range(pl.len()) < len(ours))
    doubletons = keys.group_by("key").agg(pl.len(), pl.sum("ours")).filter(pl.col("len") == 2)
    return doubletons.height, int((doubletons["ours"] == 1).sum())


def _doubletons_lie_across(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """A binomial test. Between two samples of strangers, a row's double is as likely to be any row as any other."""
    doubletons, across = _count_doubletons(ours, theirs)
    chance = 2 * len(ours) * len(theirs) / max(len(ours) + len(theirs), 1) ** 2
    return across > 0 and bool(bdtrc(across - 1, doubletons, chance) < SIGNIFICANCE)


def _some(rows: Indices, places: Indices) -> Pairs:
    step = 1 + len(rows) // MOST_PAIRS
    return rows[::step], places[::step]
