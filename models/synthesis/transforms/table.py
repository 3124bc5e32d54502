"""The real table, column by column, while transforms are found in it and applied to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from ....core.encoding import Field, Indices, Mask, Matrix, Vector, as_code
from ....core.streams import stream
from ....schemas.rules.expressions import ticks_in_a_day

SAMPLED_ROWS = 4_000
"""Relations are proposed on so many, and only then checked on all."""
FEWEST_UNITS = 20
"""That must bear a relation out."""
EXCEPTIONS = 0.02

Values = dict[str, Vector]
"""Encoded columns by name. They may be views of the real rows, so they are replaced and never written to."""


@dataclass(frozen=True)
class Variable:
    """What is known of a column, without its cells."""

    field: Field
    labels: tuple[str, ...] = ()
    """A category's levels as text."""
    ticks: float = 0
    """How many stored steps make a day: 1 for a date, and 0 for what is no date or time."""
    is_time: bool = False
    """A time of day without a date."""
    zone: str | None = None
    is_shared: bool = False
    """By the members of a household."""
    is_free: bool = True
    """A transform may replace it."""
    is_kept: bool = False
    """The file has its real cells."""

    @classmethod
    def of(cls, field: Field, levels: pl.Series, is_shared: bool, is_free: bool, is_kept: bool) -> Self:
        is_dated = not field.is_category and levels.dtype in (pl.Date, pl.Datetime, pl.Time)
        ticks = ticks_in_a_day(levels.dtype) if is_dated else 0
        labels = tuple(as_code(levels)) if field.is_category else ()
        zone = getattr(levels.dtype, "time_zone", None) if is_dated else None
        return cls(field, labels, ticks, levels.dtype == pl.Time, zone, is_shared, is_free, is_kept)

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def numbers(self) -> Vector:
        """By code, the number that each level on a scale spells. NaN for the others, and last for a blank."""
        numbers, scale = np.full((self.field.levels or 0) + 1, np.nan), list(self.field.scale)
        if scale:
            numbers[scale] = pl.Series([self.labels[code] for code in scale]).cast(pl.Float64, strict=False).to_numpy()
        return numbers

    def amounts(self, values: Vector) -> Vector:
        """The cells as quantities, with dates and times in days. NaN where a cell holds none."""
        if self.field.is_category:
            return self.numbers[np.nan_to_num(values, nan=-1).astype(np.intp)]
        return self.field.ordered(values) / (self.ticks or 1)

    def is_answer(self, values: Vector) -> Mask:
        """Neither a blank, nor a code for something else."""
        return np.isin(values, self.field.scale) if self.field.scale else self.field.is_amount(values)

    def may_follow(self, sources: Iterable["Variable"]) -> bool:
        """What a household shares cannot be computed from what differs between its members."""
        return self.is_free and (not self.is_shared or all(source.is_shared for source in sources))


class Table:
    def __init__(self, variables: Sequence[Variable], values: Values, units: Indices, min_units: int) -> None:
        self.variables = {variable.name: variable for variable in variables}
        self.values, self.units, self.min_units = values, units, min_units

    def sample(self) -> "Table":
        rows = np.sort(stream("sample").permutation(len(self.units))[:SAMPLED_ROWS])
        values = {name: self.values[name][rows] for name in self.variables}
        units = np.unique(self.units[rows], return_inverse=True)[1]
        return Table(list(self.variables.values()), values, units, self.min_units)

    def amounts(self, name: str) -> Vector:
        return self.variables[name].amounts(self.values[name])

    def count_units(self, rows: Mask) -> int:
        return int(np.count_nonzero(np.bincount(self.units[rows])))

    def has_evidence(self, rows: Mask) -> bool:
        return self.count_units(rows) >= max(FEWEST_UNITS, 2 * self.min_units)

    def dates(self) -> list[Variable]:
        """The dates and times that enough units hold."""
        dated = (variable for variable in self.variables.values() if variable.ticks)
        return [variable for variable in dated if self.has_evidence(~np.isnan(self.values[variable.name]))]

    def new_name(self, name: str) -> str:
        while name in self.values:
            name += "'"
        return name

    def add(self, after: str, variable: Variable, values: Vector) -> None:
        self.replace([after], [(self.variables[after], self.values[after]), (variable, values)])

    def replace(self, names: Sequence[str], columns: Sequence[tuple[Variable, Vector]]) -> None:
        """The new columns stand where the first of the old ones stood."""
        variables: dict[str, Variable] = {}
        for name, variable in self.variables.items():
            if name == names[0]:
                variables |= {new.name: new for new, _ in columns}
            elif name not in names:
                variables[name] = variable
        self.variables = variables
        self.values |= {variable.name: values for variable, values in columns}


def is_few(exceptions: float, rows: float) -> bool:
    """Few enough to be typing errors. In a long table, even a small share of the rows is a group of its own."""
    return exceptions <= min(EXCEPTIONS * rows, rows**0.5)


def by_frequency(values: np.ndarray) -> tuple[np.ndarray, Vector]:
    """The distinct values, commonest first as a category's levels are, and each cell's code. NaN is a level too."""
    levels, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    return levels[order], np.argsort(order)[which].astype(float)


def mode(values: Vector) -> float:
    levels, counts = np.unique(values, return_counts=True)
    return float(levels[counts.argmax()])


def same(left: Vector | Matrix, right: Vector | Matrix | float) -> Mask:
    return (left == right) | (np.isnan(left) & np.isnan(right))
