"""Does a row name the columns, or is it one more record? Each cell is compared with the column beneath it.

A record taken for names would be published as it stands, so names need clearly more evidence than a record does.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ...schemas.drafting.text import NO_VALUE
from .vocabulary import is_column_name

Row = list[str]

NO_ANSWER = re.compile(r"(?i)refused|unknown|don.?t know|no answer|not (?:stated|applicable)|不詳|不明|無回答")
FIGURE = re.compile(r"[-+−－(▲△.,]?\d[\d\s.,:/'’)+\-−．，eETZ年月日]*|\d{1,2}[- ]?[A-Za-z]{3}[- ]?\d{2,4}")
DATE_OR_RANGE = re.compile(r"\d[-/:年]")
YEAR = re.compile(r"(19|20)\d\d(年度?)?")
DIGITS = re.compile(r"\d+")
MOST_SINGLETONS = 0.05
"""The share of values seen once estimates the probability of a new one (Good 1953). Above this, one is no surprise."""


class Sign(Enum):
    """What one cell shows."""

    KNOWN_NAME = auto()
    WORD_OVER_FIGURES = auto()
    OTHER_SHAPE = auto()
    NEW_LEVEL = auto()
    """In a column whose other values all recur."""
    SAME_SHAPE = auto()
    """A new value among many that look like it, as `Anna` and `Pupil` both are among first names."""
    SAME_PATTERN = auto()
    """The same, where the shape is rare in a header: a full name, an id, an e-mail address."""
    VALUE = auto()


FOR_NAMES = {Sign.KNOWN_NAME: 5, Sign.WORD_OVER_FIGURES: 2, Sign.OTHER_SHAPE: 1, Sign.NEW_LEVEL: 0.5}
FOR_RECORD = {Sign.SAME_PATTERN: 2, Sign.VALUE: 2}
"""The weights are judgements, not estimates: the less likely a sign is in the other kind of row, the more it counts."""


class Resemblance(Counter[Sign]):
    """How many cells of a row show each sign."""

    @property
    def for_names(self) -> float:
        return sum(weight * self[sign] for sign, weight in FOR_NAMES.items())

    @property
    def for_record(self) -> float:
        return sum(weight * self[sign] for sign, weight in FOR_RECORD.items())

    @property
    def may_identify(self) -> bool:
        return self[Sign.SAME_SHAPE] + self[Sign.SAME_PATTERN] > 0

    @property
    def is_names(self) -> bool:
        """Beside what may be a person's name, a rare level or two is not enough."""
        return self.for_names > 2 * self.for_record and (self.for_names >= 2 or not self.may_identify)

    @property
    def is_record(self) -> bool:
        return self.for_record >= max(2 * self.for_names, 1) and not self[Sign.KNOWN_NAME]


class CellShape(NamedTuple):
    script: str
    capitals: tuple[bool, bool, bool]
    """The first word's initial, the last word's, and every letter."""
    has_space: bool
    has_digit: bool
    marks: frozenset[str]

    @classmethod
    def of(cls, cell: str) -> "CellShape":
        words = cell.split()
        script = unicodedata.name(next(filter(str.isalpha, cell), "0"), "").partition(" ")[0]
        return cls(
            "CJK" if script in ("HIRAGANA", "KATAKANA", "HALFWIDTH") else script,
            (cell[0].isupper(), words[-1][0].isupper(), cell.isupper()),
            len(words) > 1,
            bool(DIGITS.search(cell)),
            frozenset("@_").intersection(cell),
        )


class ColumnSample:
    def __init__(self, cells: Collection[str]) -> None:
        self.counts = Counter(filter(None, cells))
        self.has_blanks = "" in cells
        self._values = [cell for cell in cells if cell and not re.match(NO_VALUE, cell)]
        self._words = sum(not FIGURE.fullmatch(cell) for cell in self._values)
        self.holds_figures = bool(self._values) and self._words <= len(self._values) / 4

    def sign(self, cell: str, is_expected: bool, is_in_series: bool) -> Sign | None:
        if not cell or (self.has_blanks and set(self.counts) == {cell}):  # a ticked box may hold its column's name
            return None
        if self.holds_figures and FIGURE.fullmatch(cell):
            return self._sign_of_figure(cell, is_in_series)
        if cell in self.counts:
            return Sign.VALUE
        if DIGITS.search(cell) and not is_in_series and self._is_open and DIGITS.sub("0", cell) in self._stems:
            return Sign.SAME_PATTERN
        if is_expected or is_column_name(cell):
            return Sign.KNOWN_NAME
        if not self._values or NO_ANSWER.fullmatch(cell) or (len(cell) > 1 and re.match(NO_VALUE, cell)):
            return None
        if self.holds_figures:
            if not is_word(cell):
                return Sign.NEW_LEVEL if cell.isalpha() else None  # N and X stand for no value, but also name columns
            return Sign.OTHER_SHAPE if self._words else Sign.WORD_OVER_FIGURES
        if any(cell.casefold() == value.casefold() for value in self.counts):
            return Sign.SAME_SHAPE
        if (shape := CellShape.of(cell)) not in self._shapes:
            return Sign.OTHER_SHAPE
        if not self._is_open:
            return Sign.NEW_LEVEL
        is_full_name = shape.has_space and (shape.capitals[1] or cell.lower() == cell.upper())
        is_typical = self._shapes[shape] > 0.75 * len(self._values)
        is_pattern = "@" in cell or (is_typical and (shape.has_digit or is_full_name))
        return Sign.SAME_PATTERN if is_pattern else Sign.SAME_SHAPE

    def _sign_of_figure(self, cell: str, is_in_series: bool) -> Sign | None:
        if is_in_series and not all(map(YEAR.fullmatch, [cell, *self._values])):
            return None if any(len(value) == len(cell) for value in self._values) else Sign.OTHER_SHAPE
        if DATE_OR_RANGE.search(cell) and not any(map(DATE_OR_RANGE.search, self._values)):
            return None  # days and age groups name columns of counts
        return Sign.VALUE

    @cached_property
    def _is_open(self) -> bool:
        return sum(count == 1 for count in self.counts.values()) > MOST_SINGLETONS * self.counts.total()

    @cached_property
    def _shapes(self) -> Counter[CellShape]:
        return Counter(map(CellShape.of, self._values))

    @cached_property
    def _stems(self) -> set[str]:
        return {DIGITS.sub("0", cell) for cell in self.counts}


def sample_columns(records: list[Row]) -> list[ColumnSample]:
    return [ColumnSample(cells) for cells in zip(*records, strict=True)]


def weigh(row: Row, columns: list[ColumnSample], expected: Collection[str]) -> Resemblance:
    """`expected` are the names in the spec, if there is one."""
    figures = [cell for cell in row if FIGURE.fullmatch(cell)]
    series, names = set(figures if _is_series(figures) else ()), {name.casefold() for name in expected}
    signs = [
        (column.sign(cell, cell.casefold() in names, cell in series), cell)
        for cell, column in zip(row, columns, strict=True)
    ]
    # One word over several columns is as likely a code for no answer, so it counts once.
    counted = [one for one in signs if one[0] in FOR_RECORD] + list({one for one in signs if one[0] not in FOR_RECORD})
    found = Resemblance(sign for sign, _ in counted if sign)
    if series and len(figures) == sum(map(bool, row)) and not found[Sign.VALUE]:
        is_new = [cell not in column.counts for cell, column in zip(row, columns, strict=True) if cell]
        found[Sign.NEW_LEVEL] += sum(is_new) * (figures[0] == "0")  # as pandas numbers unnamed columns
    return found


def is_word(cell: str) -> bool:
    return bool(cell) and not FIGURE.fullmatch(cell) and not re.match(NO_VALUE, cell)


def is_years(cells: list[str]) -> bool:
    return len(cells) > 1 and all(map(YEAR.fullmatch, cells))


def _is_series(cells: list[str]) -> bool:
    """Years, or 0, 1, 2: figures that may name columns."""
    if is_years(cells):
        return all(left < right for left, right in pairwise(cells))
    return len(cells) > 2 and any(cells == [str(start + j) for j in range(len(cells))] for start in (0, 1))
