"""Finds the skip rules that hold in a table: conditions on one column under which another is always empty.

A rule must hold on every row, and cover so many that blanks scattered at random would not have met it. "Empty where
another is empty" is never proposed: people who refuse one question refuse the next, and that is nonresponse.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ...core.columns import Columns, modelled
from ..rules.parser import Rule, quote_name
from .codes import WELL_HELD
from .holders import quotable

LEAST_SURPRISAL = 20.0
"""Minus the log of the probability that random blanks would fill a rule's rows. It allows for a million rules tried."""
LEVEL_SURPRISAL = 7.0
"""The same for one level of a list: one in a thousand."""
MOST_VALUES = 150
"""A threshold on a finer measure, such as height, only stands in for the real rule."""
MOST_LEVELS_LISTED = 25
MOST_CLAUSES = 3
CANDIDATES_TRIED = 8
SHARP_EDGE = 0.3
"""At a real filter's edge, the response rate is at least this share of the usual. A rate that fades is no skip."""


class Condition(NamedTuple):
    rows: int
    driver: str
    text: str
    edge: float | None
    """Of a threshold: the nearest value at which the question was answered."""


def find_skips(table: pl.DataFrame, columns: Columns) -> dict[str, str]:
    usable = [table[name] for name in modelled(columns)]
    targets = [series for series in usable if WELL_HELD <= series.null_count() <= len(series) - WELL_HELD]
    if not targets:
        return {}
    answered = _answered_bits(targets)
    candidates: dict[str, list[Condition]] = {target.name: [] for target in targets}
    for driver in usable:
        column = columns[driver.name]
        if not (column.is_number or column.is_category) or driver.head(2000).n_unique() > MOST_VALUES:
            continue
        values, counts, ever_answered = _by_value(driver, answered)
        if len(values) > MOST_VALUES:
            continue
        with_skips = np.flatnonzero(ever_answered.any(axis=0) & ~ever_answered.all(axis=0))
        common = quotable(table, columns, driver.name) if len(with_skips) else set()
        is_common = np.array([value in common for value in values], dtype=bool)
        for index in with_skips:
            target, always_empty = targets[index], ~ever_answered[:, index]
            conditions = _thresholds if column.is_number else _level_sets
            surprisal = _row_surprisal(target.null_count(), len(target))
            found = conditions(values, counts, is_common, always_empty, surprisal)
            candidates[target.name] += [
                Condition(rows, driver.name, f"{quote_name(driver.name)} {test}", edge) for rows, test, edge in found
            ]

    rules: dict[str, str] = {}
    rests_on: dict[str, set[str]] = {}
    for target in sorted(targets, key=pl.Series.null_count):
        allowed = [found for found in candidates[target.name] if not _leads_to(found.driver, target.name, rests_on)]
        if chosen := _choose(table, target, sorted(allowed, key=lambda found: -found.rows)[:CANDIDATES_TRIED]):
            rules[target.name] = " or ".join(found.text for found in chosen)
            rests_on[target.name] = {found.driver for found in chosen}
    return rules


def _answered_bits(targets: list[pl.Series]) -> pl.DataFrame:
    """One bit for each target in each row, so that a single pass over a driver serves all targets."""
    words = np.zeros((math.ceil(len(targets) / 64), len(targets[0])), dtype="<u8")
    for index, target in enumerate(targets):
        words[index // 64] |= target.is_not_null().to_numpy().astype("<u8") << np.uint64(index % 64)
    return pl.DataFrame({f"word{index}": word for index, word in enumerate(words)})


def _by_value(driver: pl.Series, answered: pl.DataFrame) -> tuple[list[Any], np.ndarray, np.ndarray]:
    """The driver's values in order, their rows, and (values, targets): is the target ever answered there?"""
    groups = answered.with_columns(value=driver).group_by("value").agg(pl.all().bitwise_or(), pl.len())
    groups = groups.drop_nulls("value").sort("value")
    words = np.ascontiguousarray(groups.select(answered.columns).to_numpy(), dtype="<u8")
    bits = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little").astype(bool)
    values = groups["value"].cast(pl.Float64 if driver.dtype.is_numeric() else pl.String)
    return values.to_list(), groups["len"].to_numpy(), bits


def _thresholds(
    values: list[Any], counts: np.ndarray, is_common: np.ndarray, empty: np.ndarray, surprisal: float
) -> Iterator[tuple[int, str, Any]]:
    asked = np.flatnonzero(~empty)
    first, last = asked[0], asked[-1]
    for rows, sign, edge in ((counts[:first].sum(), "<", first), (counts[last + 1 :].sum(), ">", last)):
        if rows >= WELL_HELD and rows * surprisal >= LEAST_SURPRISAL and counts.sum() - rows >= WELL_HELD:
            beyond = edge - 1 if sign == "<" else edge + 1
            # One step along a scale is a boundary. After a gap, the edge is somebody's own amount.
            if is_common[edge] or abs(values[edge] - values[beyond]) == 1:
                yield int(rows), f"{sign} {_literal(values[edge])}", values[edge]
            elif is_common[beyond]:
                yield int(rows), f"{sign}= {_literal(values[beyond])}", values[edge]


def _level_sets(
    values: list[Any], counts: np.ndarray, is_common: np.ndarray, empty: np.ndarray, surprisal: float
) -> Iterator[tuple[int, str, Any]]:
    listed = empty & is_common & (counts >= WELL_HELD) & (counts * surprisal >= LEVEL_SURPRISAL)
    rows = int(counts[listed].sum())
    if rows * surprisal >= LEAST_SURPRISAL and listed.sum() <= MOST_LEVELS_LISTED:
        levels = [_literal(values[index]) for index in np.flatnonzero(listed)]
        yield rows, f"= {levels[0]}" if len(levels) == 1 else f"in [{', '.join(levels)}]", None


def _choose(table: pl.DataFrame, target: pl.Series, candidates: list[Condition]) -> list[Condition]:
    """The widest condition, then any that explains blanks which are left, judged among the rows that are left."""
    chosen, covered = [], pl.repeat(False, table.height, eager=True)
    for found in candidates:
        if not _is_convincing(table[found.driver], target, found.rows, found.edge):
            continue
        holds = table.select(Rule(found.text).holds(table.schema)).to_series()
        explained, gained = int(covered.sum()), int((holds & ~covered).sum())
        blanks_left, rows_left = target.null_count() - explained, table.height - explained
        if gained >= WELL_HELD and gained * _row_surprisal(blanks_left, rows_left) >= LEAST_SURPRISAL:
            chosen.append(found)
            # Where the driver itself is blank, another column would only stand in for it.
            covered |= holds | (table[found.driver].is_null() & target.is_null())
        if len(chosen) == MOST_CLAUSES:
            break
    return chosen


def _is_convincing(driver: pl.Series, target: pl.Series, rows: int, edge: float | None) -> bool:
    """A filter question is itself answered by those who go on, and its edge is a cliff: the next edition keeps it."""
    answered = target.is_not_null()
    if (answered & driver.is_not_null()).sum() < answered.sum() / 2:
        return False
    if edge is None:
        return True
    at_edge, of_respondents = answered.filter(driver == edge), driver.filter(answered)
    asked = answered.filter(driver.is_between(of_respondents.min(), of_respondents.max()))
    share = int(at_edge.sum()) / len(at_edge)
    is_cliff = rows * _row_surprisal(1000 * (1 - share), 1000) >= LEAST_SURPRISAL
    return is_cliff and share >= SHARP_EDGE * int(asked.sum()) / len(asked)


def _row_surprisal(empty: float, rows: float) -> float:
    return -math.log(max(empty, 1) / rows)


def _leads_to(name: str, goal: str, rests_on: dict[str, set[str]]) -> bool:
    return name == goal or any(_leads_to(other, goal, rests_on) for other in rests_on.get(name, ()))


def _literal(value: str | float) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return np.format_float_positional(value, trim="-")
