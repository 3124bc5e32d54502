"""Finds batteries: neighbouring questions that are answered on one scale."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...core.encoding import Indices, Matrix

FEWEST_ITEMS = 3
FEWEST_POINTS = 4
"""With three, the cells off a two-way table's diagonal cannot show an order."""
FEWEST_POINTS_BY_NAME = 5
NEIGHBOURS = 3
"""On each side. An item is compared with these alone, so the time grows no faster than the columns."""
LEAST_TREND = 0.05
"""A correlation. In a long table, any two columns have some."""
STANDARD_ERRORS = 3
LEAST_KAPPA = 0.15


class Item(NamedTuple):
    low: int
    high: int
    answers: Indices
    """In a sample of rows, each one's distance from `low`, or -1 for no answer."""
    is_like_a_count: bool


def find_batteries(names: Sequence[str], items: Mapping[str, Item]) -> set[str]:
    """`names` are all the table's columns in order, and `items` those whose values could be a scale."""
    found = set()
    for run in _runs(names, items):
        if len(run) < FEWEST_ITEMS or sum(items[name].is_like_a_count for name in run) > len(run) / 2:
            continue
        for place, name in enumerate(run):
            near = [other for other in run[max(0, place - NEIGHBOURS) : place + NEIGHBOURS + 1] if other != name]
            tables = [_two_way(items[name], items[other]) for other in near]
            is_numbered = sum(_stem(other) == _stem(name) for other in run) >= FEWEST_ITEMS
            is_long = max(items[other].high - items[other].low + 1 for other in near) >= FEWEST_POINTS_BY_NAME
            # Codes of one list, such as the party voted for at three elections, agree without any trend.
            if any(map(_has_trend, tables)) or (is_numbered and is_long and not any(map(_agrees, tables))):
                found.add(name)
    return found


def _runs(names: Sequence[str], items: Mapping[str, Item]) -> Iterator[list[str]]:
    run: list[str] = []
    for name in names:
        is_item = name in items and items[name].high - items[name].low + 1 >= FEWEST_POINTS
        if run and not (is_item and _are_alike(run[-1], name, items)):
            yield run
            run = []
        run += [name] * is_item
    yield run


def _are_alike(first: str, second: str, items: Mapping[str, Item]) -> bool:
    """Where the names show one question, an end of the scale may have gone unused."""
    apart = abs(items[first].low - items[second].low) + abs(items[first].high - items[second].high)
    return apart <= (_stem(first) == _stem(second))


def _stem(name: str) -> str:
    """`q7` of `q7a` and of `q7_12`."""
    return re.sub(r"(?:(?<=[0-9_.])[a-z]|[0-9]+)r?$", "", name.lower())


def _two_way(first: Item, second: Item) -> Matrix:
    low = min(first.low, second.low)
    size, both = max(first.high, second.high) - low + 1, (first.answers >= 0) & (second.answers >= 0)
    cells = (first.answers[both] + first.low - low) * size + second.answers[both] + second.low - low
    return np.bincount(cells, minlength=size * size).reshape(size, size).astype(float)


def _agrees(counts: Matrix) -> bool:
    """By Cohen's kappa."""
    shares = counts / max(counts.sum(), 1)
    by_chance = shares.sum(axis=0) @ shares.sum(axis=1)
    return bool(np.trace(shares) - by_chance > LEAST_KAPPA * (1 - by_chance))


def _has_trend(counts: Matrix) -> bool:
    """Linear-by-linear association among the rows whose two answers differ, against quasi-independence."""
    expected = 1 - np.eye(len(counts))
    observed = counts * expected
    if not (rows := observed.sum()):
        return False
    for axis in [0, 1] * 20:  # iterative proportional fitting
        expected *= observed.sum(axis, keepdims=True) / np.maximum(expected.sum(axis, keepdims=True), 1e-12)
    scores = []
    for shares in (observed.sum(axis=1) / rows, observed.sum(axis=0) / rows):
        centred = np.arange(len(counts)) - shares @ np.arange(len(counts))
        scores.append(centred / max(np.sqrt(shares @ centred**2), 1e-12))
    trend = scores[0] @ (observed - expected) @ scores[1] / rows
    return bool(abs(trend) > max(LEAST_TREND, STANDARD_ERRORS / np.sqrt(rows)))
