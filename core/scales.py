"""The order of a category's levels, where they have one."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from .bands import banded_order
from .wordings import is_no_answer, worded_order

if TYPE_CHECKING:
    from .columns import Column

FEWEST_POINTS = 3  # two levels are alike in either order
MOST_READ = 130  # single years of age, with a top band; more labels than this are names, and slow to read
MOST_WORDED = 15
KNOWN_SHARE = 2 / 3
"""Of the answers, the share that must be on a scale. The others, such as `did not drive`, lie beside it."""
HIGH_CODES = {7, 8, 9} | {
    code
    for ones in (11, 111, 1111, 11111)
    for code in (*range(5 * ones, 9 * ones, ones), *range(9 * ones - 4, 9 * ones + 1))
}
"""How surveys spell no answer above a scale: 8, 77, 98, 999."""
LOW_CODES = {-code for code in (*range(1, 10), *HIGH_CODES)}
NUMBERED = re.compile(r"[(\[]?(-?[0-9]{1,3})(?:[)\]]|[.:=_]|\s[-–=]|\s|-|$)\s*(\D.*)?")
"""`1. Low`, `(2) Medium`, `10 - Completely`, or the number alone."""


def scale_of(levels: Sequence[str], column: "Column") -> tuple[int, ...]:
    """The places in `levels` of those that lie on a scale, lowest first. Codes for no answer lie on none.

    Codes that show an order keep it even in a plain category, since a model can ignore an order that means nothing,
    but cannot easily find one that it was not told.
    """
    scale = _ordered(levels, column)
    return tuple(scale) if len(scale) >= FEWEST_POINTS else ()


def in_order(levels: Sequence[str], column: "Column") -> list[str]:
    """Those on the scale from the lowest, and then the others as they came."""
    scale = _ordered(levels, column) if column.type == "ordinal" else scale_of(levels, column)
    return list(dict.fromkeys([*(levels[place] for place in scale), *levels]))


def as_numbers(codes: Sequence[str]) -> NDArray[np.float64]:
    """NaN for a code that is no number."""
    numbers = pl.Series(codes, dtype=pl.String).cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def labelled_order(labels: Sequence[str]) -> list[int]:
    """The places of those that their words or bands put in order, if most are."""
    order = max(worded_order(labels) if len(labels) <= MOST_WORDED else [], banded_order(labels), key=len)
    return order if len(order) >= max(FEWEST_POINTS, KNOWN_SHARE * len(labels)) else []


def numbered(labels: Sequence[str]) -> dict[int, str]:
    """Each label's words by its number. Empty unless every label has a number of its own."""
    found = {int(match[1]): match[2] or "" for label in labels if (match := NUMBERED.fullmatch(label))}
    return found if len(found) == len(labels) else {}


def _ordered(levels: Sequence[str], column: "Column") -> list[int]:
    places = {level: place for place, level in enumerate(levels)}
    is_stated = column.type == "ordinal" and bool(column.levels)
    if is_stated or column.missing_codes:  # the spec may write 01 for a code that the file stores as 1
        by_number = dict(zip(as_numbers(levels).tolist(), range(len(levels)), strict=True))
        named = [*(column.levels or []), *column.missing_codes]
        pairs = zip(named, as_numbers(named).tolist(), strict=True)
        places = {code: by_number[number] for code, number in pairs if number in by_number} | places
    missing = {places.get(code) for code in column.missing_codes}
    if is_stated:
        listed = dict.fromkeys(places[level] for level in column.levels or [] if level in places)
        return [place for place in listed if place not in missing]
    answers = [place for place in range(len(levels)) if place not in missing]
    if len(answers) <= MOST_READ:
        answers = [place for place in answers if not is_no_answer(column.labels.get(levels[place], levels[place]))]
    return [answers[place] for place in _found_order([levels[place] for place in answers], column)]


def _found_order(codes: list[str], column: "Column") -> list[int]:
    numbers = as_numbers(codes)
    if not np.isnan(numbers).any():
        return _by_number(numbers, is_ordinal=column.type == "ordinal")
    if len(codes) > MOST_READ:
        return []
    order, words = labelled_order([column.labels.get(code, code) for code in codes]), numbered(codes)
    if len(order) == len(codes) or not words:
        return order
    answers = np.flatnonzero([not is_no_answer(text) for text in words.values()])
    return answers[_by_number(np.array(list(words), dtype=float)[answers], is_ordinal=False)].tolist()


def _by_number(numbers: NDArray[np.float64], is_ordinal: bool) -> list[int]:
    """Without the conventional codes for no answer that stand apart at either end."""
    order = np.argsort(numbers, kind="stable")
    values = numbers[order]
    end = len(values)
    for place in range(len(values) - 1, 1, -1):
        if values[place] not in HIGH_CODES:
            break
        steps = np.diff(values[: place + 1][values[: place + 1] >= 0])
        if len(steps) > 1 and steps[-1] > steps[:-1].max():
            end = place
    return order[_codes_below(values[:end], is_ordinal) : end].tolist()


def _codes_below(values: NDArray[np.float64], is_ordinal: bool) -> int:
    """How many of the sorted values are negative codes, and not the lower half of a scale such as -3 to 3."""
    negative = values[values < 0]
    if not 0 < len(negative) < len(values) or not set(negative) <= LOW_CODES:
        return 0
    held, top, reach = set(values), values[-1], 0
    while -reach - 1 in held:
        reach += 1
    is_balanced = all(-value in held for value in values[values > 0])
    runs_through_zero = 0 in held and (is_ordinal or reach >= top or (3 <= top <= 5 and reach == top - 1))
    lowest = min(-top if is_balanced else 0, -reach if runs_through_zero else 0)
    return int((values < lowest).sum())
