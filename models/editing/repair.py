"""Making rows meet the edit rules, for every synthesizer and imputer alike.

What a rule states outright is set: a skip, a derived value, a nested code, a total. A row that still breaks a rule
tries other values from the same column, near ones first. The tries are counted, so no set of rules can loop for ever.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np
import polars as pl

from ...core.columns import Columns
from ...core.encoding import Encoding, Mask, Matrix, as_code
from ...schemas.rules.edits import Edit, find_edits
from ...schemas.rules.expressions import Node, Token, Tree, column_name, ticks_in_a_day
from .apportionment import apportion
from .solving import solved_for

PASSES = 4
"""One rule's repair can break another, so they are gone through again, but not for ever."""
TRIES = 40
TRIES_ON_OWN_COLUMN = 12
"""The column that a rule is listed under gives way first. After these, the others may."""

Free = Mapping[str, Mask]
"""For each column that may change, the rows in which it may."""


class Repaired(NamedTuple):
    table: pl.DataFrame
    needed: Mask
    """The rows that broke a rule."""
    failed: Mask
    """Those that still do."""


class Repair:
    def __init__(
        self, model_table: pl.DataFrame, columns: Columns, encoding: Encoding, answered: Collection[str] = ()
    ) -> None:
        """`model_table` has the columns of the tables to be repaired, and shows which codes nest in which."""
        self._encoding, self._edits = encoding, _in_order(find_edits(columns, model_table.schema, answered))
        self.has_rules = bool(self._edits)
        self._nests = {
            place: _nest(edit, model_table) for place, edit in enumerate(self._edits) if edit.tree.verb == "within"
        }
        self._sums: dict[str, Edit] = {}
        for edit in filter(_parts, self._edits):
            self._sums.setdefault(edit.column, edit)
        self._pool = model_table.clear()
        """Other values are taken from the largest table that has come for repair."""
        self.breaks: Counter[str] = Counter()
        """How many rows have broken each rule so far."""

    def apply(
        self,
        table: pl.DataFrame,
        free: Free,
        rng: np.random.Generator,
        restate: Callable[[Matrix], Matrix] | None = None,
    ) -> Repaired:
        """`restate` brings encoded rows back into relations that no rule states. The rules have the last word."""
        broken = self._broken(table)
        counts = zip(self._edits, broken.sum(axis=0).tolist(), strict=True)
        self.breaks.update({f"{edit.column}, {edit.name}": count for edit, count in counts if count})
        needed, failed = np.asarray(broken.any(axis=1)), np.zeros(table.height, dtype=bool)
        rows, self._pool = np.flatnonzero(needed), max(self._pool, table, key=len)
        part, faults = table[rows], np.full(len(rows), np.inf)
        for attempt in range(TRIES):
            if not len(todo := np.flatnonzero(faults)):
                break
            allowed = {name: cells[rows[todo]] for name, cells in free.items()}
            trial = self._vary(part[todo], allowed, attempt, rng) if attempt else part[todo]
            trial = self._settle(trial, allowed)
            left = self._broken(trial).sum(axis=1)
            better = np.flatnonzero(left < faults[todo])
            part, faults[todo[better]] = _put(part, todo[better], trial[better]), left[better]
        if restate and len(rows):
            restated = self._restated(part, {name: cells[rows] for name, cells in free.items()}, restate)
            sound = np.flatnonzero(~self._broken(restated).any(axis=1))
            part, faults[sound] = _put(part, sound, restated[sound]), 0
        failed[rows] = faults > 0
        return Repaired(_put(table, rows, part), needed, failed)

    def _restated(self, table: pl.DataFrame, free: Free, restate: Callable[[Matrix], Matrix]) -> pl.DataFrame:
        new = self._encoding.decode(restate(self._encoding.encode(table)))
        table = table.with_columns(new[name].zip_with(pl.Series(cells), table[name]) for name, cells in free.items())
        return self._settle(table, free)

    def _broken(self, table: pl.DataFrame) -> Mask:
        """(rows, rules)"""
        tests = [self._test(place).alias(str(place)) for place in range(len(self._edits))]
        return table.select(tests).to_numpy() if tests else np.zeros((table.height, 0), dtype=bool)

    def _test(self, place: int) -> pl.Expr:
        edit = self._edits[place]
        if place not in self._nests:
            return edit.broken | (pl.first().is_null() & False)  # a rule on constants still gives a value for each row
        return (edit.reader.stored(edit.tree.parts[1]) != self._nests[place]).fill_null(False)

    def _settle(self, table: pl.DataFrame, free: Free) -> pl.DataFrame:
        for _ in range(PASSES):
            before = table
            for place, edit in enumerate(self._edits):
                if (rows := table.select(self._test(place)).to_series().to_numpy()).any():
                    table = self._set(table, place, edit, rows, free)
            if table is before or table.equals(before):
                break
        return table

    def _set(self, table: pl.DataFrame, place: int, edit: Edit, rows: Mask, free: Free) -> pl.DataFrame:
        name = edit.tree.columns[1] if place in self._nests else edit.column
        own = rows & free.get(name, False)
        if _parts(edit):
            # A total follows its first sum. Where it is fixed, or has been set already, the parts give way.
            own &= self._sums[name] is edit
            table = self._share_out(table, edit, rows & ~own, free)
        elif place not in self._nests:
            table = self._solve(table, edit, rows & ~own, free)
        stated = self._nests[place] if place in self._nests else self._stated(edit)
        if stated is None or not own.any():
            return table
        values = table.with_columns(stated.alias(name))[name]
        return table.with_columns(self._typed(values, table[name]).zip_with(pl.Series(own), table[name]))

    def _solve(self, table: pl.DataFrame, edit: Edit, rows: Mask, free: Free) -> pl.DataFrame:
        """Where the rule's own column is fixed, as a measured BMI beside an imputed weight, a free term follows."""
        if not isinstance(side := _stated_value(edit), Node):
            return table
        for name in side.columns:
            if (cells := rows & free.get(name, False)).any() and table[name].dtype.is_numeric():
                if (value := solved_for(name, side, Token("column", edit.column, 0))) is None:
                    continue
                values = table.select(edit.reader.amount(value).alias(name)).to_series()
                cells &= values.is_not_null().to_numpy()
                table = table.with_columns(self._typed(values, table[name]).zip_with(pl.Series(cells), table[name]))
                rows = rows & ~cells
        return table

    def _stated(self, edit: Edit) -> pl.Expr | None:
        value = _stated_value(edit)
        return pl.lit(None) if isinstance(value, str) else None if value is None else edit.reader.stored(value)

    def _typed(self, values: pl.Series, like: pl.Series) -> pl.Series:
        place = self._encoding.names.index(like.name)
        if values.dtype == pl.Float64 and not self._encoding.fields[place].is_category:
            amounts = values.to_numpy()[:, None] * ticks_in_a_day(like.dtype)
            return self._encoding.only([place]).decode(amounts).to_series()
        if values.dtype == pl.Null:
            return like.clear(len(like))
        if self._encoding.fields[place].is_category:  # the rule may write a code as a number or as text
            levels = self._encoding.levels[place]
            codes = as_code(levels)
            if values.dtype == pl.Float64:
                codes = (levels if levels.dtype == pl.Boolean else codes).cast(pl.Float64, strict=False)
            known = codes.is_not_null() & codes.is_first_distinct()
            values = values.cast(codes.dtype).replace_strict(codes.filter(known), levels.filter(known), default=None)
        return values.cast(like.dtype, strict=False).fill_null(like)

    def _share_out(self, table: pl.DataFrame, edit: Edit, rows: Mask, free: Free, depth: int = 0) -> pl.DataFrame:
        """Scales the free parts of a sum so that they add up to its total, exactly after rounding."""
        names = _parts(edit)
        encoding = self._encoding.only([self._encoding.names.index(name) for name in names])
        amounts, movable = encoding.encode(table), np.column_stack([rows & free.get(name, False) for name in names])
        rest = table[edit.column].cast(pl.Float64).to_numpy() - np.where(movable, 0, amounts).sum(axis=1)
        rows = movable.any(axis=1) & np.isfinite(rest) & np.isfinite(amounts).all(axis=1)
        if not rows.any() or depth > PASSES:
            return table
        sizes = np.where(movable, np.abs(amounts), 0)[rows]
        sizes += movable[rows] * (sizes.sum(axis=1, keepdims=True) == 0)
        step = 10.0 ** -min(9 if field.decimals is None else field.decimals for field in encoding.fields)
        shared = np.sign(rest[rows, None]) * apportion(np.round(np.abs(rest[rows]) / step), sizes) * step
        amounts[rows] = np.where(movable[rows], shared, amounts[rows])
        table = table.with_columns(new.zip_with(pl.Series(rows), table[new.name]) for new in encoding.decode(amounts))
        for name in filter(self._sums.__contains__, names):
            table = self._share_out(table, self._sums[name], rows, free, depth + 1)
        return table

    def _vary(self, table: pl.DataFrame, free: Free, attempt: int, rng: np.random.Generator) -> pl.DataFrame:
        for edit, rows in zip(self._edits, self._broken(table).T, strict=True):
            names = [name for name in self._inputs(edit) if (rows & free.get(name, False)).any()]
            if not names:
                continue
            is_own = attempt <= TRIES_ON_OWN_COLUMN and edit.column in names
            name = edit.column if is_own else names[rng.integers(len(names))]
            if len(values := self._pool[name].drop_nulls().sort()):
                places = values.search_sorted(table[name].fill_null(values[0])).to_numpy()
                reach = len(values) * min(1.0, 0.01 * 1.5**attempt)
                moves = rng.uniform(-1, 1, table.height)
                # A blank has no value to stay near, so it takes any.
                picks = np.abs(np.where(table[name].is_null().to_numpy(), len(values) * moves, places + reach * moves))
                picks = np.minimum(picks, 2 * len(values) - 1 - picks).clip(0).astype(int)  # mirrored at both ends
                table = table.with_columns(values[picks].zip_with(pl.Series(rows & free[name]), table[name]))
        return table

    def _inputs(self, edit: Edit) -> list[str]:
        """The rule's columns, and those from which they are derived."""
        names = edit.tree.columns
        for other in reversed(self._edits):
            if other.column in names and isinstance(_stated_value(other), Tree):
                names = list(dict.fromkeys(names + other.tree.columns))
        return names


def _stated_value(edit: Edit) -> Tree | str | None:
    """What a rule says that its own column is: a value, "empty", or nothing outright."""
    claim = edit.tree.parts[1] if edit.tree.verb == "if" else edit.tree
    if not isinstance(claim, Node) or claim.verb not in ("=", "empty"):
        return None
    others = [part for part in claim.parts if column_name(part) != edit.column]
    return (
        None if len(others) == len(claim.parts) else others[0] if others else "empty" if claim.verb == "empty" else None
    )


def _parts(edit: Edit) -> list[str]:
    """The columns that add up to the rule's own, if that is what the rule says."""
    value = _stated_value(edit)
    names = list(map(column_name, value.parts)) if isinstance(value, Node) and value.verb == "+" else []
    is_sum = all(name and edit.reader.types[name].is_numeric() for name in [*names, edit.column])
    return [name for name in names if name] if is_sum and len(set(names)) == len(names) else []


def _in_order(edits: list[Edit]) -> list[Edit]:
    """A column's rules come after those of the columns that they read."""
    graph = TopologicalSorter[str]()
    for edit in edits:
        graph.add(edit.column, *(name for name in edit.tree.columns if name != edit.column and _stated_value(edit)))
    try:
        order = list(graph.static_order())
    except CycleError:
        return edits
    return sorted(edits, key=lambda edit: order.index(edit.column))


def _nest(edit: Edit, table: pl.DataFrame) -> pl.Expr:
    """Each row's coarse code, by its fine one. A number that was never seen goes with the next one up."""
    fine, coarse = (edit.reader.stored(part) for part in edit.tree.parts)
    pairs = table.select(fine=fine, coarse=coarse).drop_nulls()
    keys, codes = pairs.group_by("fine").agg(pl.col("coarse").mode().sort().first()).sort("fine")
    if not keys.dtype.is_numeric() or not len(keys):
        return fine.cast(pl.String).replace_strict(keys.cast(pl.String), codes, default=None, return_dtype=codes.dtype)
    places = pl.lit(keys).search_sorted(fine.fill_null(keys[0])).clip(0, len(keys) - 1)
    return pl.when(fine.is_not_null()).then(pl.lit(codes).gather(places))


def _put(table: pl.DataFrame, rows: np.ndarray, part: pl.DataFrame) -> pl.DataFrame:
    order = np.arange(table.height)
    order[rows] = table.height + np.arange(len(rows))
    return pl.concat([table, part])[order] if len(rows) else table
