"""Working columns that each hold one part of a column, such as a date's weekday."""

from dataclasses import replace

import numpy as np

from ....core.encoding import Field, Mask, Vector
from .table import Table, Values, Variable, by_frequency


class Category:
    """A part with few values. Where it has only one, it needs no working column."""

    def __init__(self, table: Table, variable: Variable, part: str, values: np.ndarray, held: Mask) -> None:
        """`values` has one for each `held` row. The others are blank."""
        self._name, codes = table.new_name(f"{variable.name} ({part})"), np.full(len(held), np.nan)
        self.levels, codes[held] = by_frequency(values)
        if len(self.levels) > 1:
            table.add(variable.name, part_of(variable, Field(self._name, len(self.levels))), codes)

    def drawn(self, values: Values, held: Mask, rng: np.random.Generator) -> np.ndarray:
        """One value for each `held` row."""
        codes = hot_deck(values.get(self._name, np.zeros(len(held))), held, rng)
        return self.levels[np.nan_to_num(codes[held]).astype(np.intp)]


def part_of(variable: Variable, field: Field) -> Variable:
    """No further transform replaces it."""
    return replace(variable, field=field, labels=(), ticks=0, is_time=False, is_free=False)


def hot_deck(values: Vector, wanted: Mask, rng: np.random.Generator) -> Vector:
    """A synthesizer may draw one part of a cell, and leave another blank. That part is taken from another drawn row."""
    values, donors, missing = values.copy(), values[~np.isnan(values)], wanted & np.isnan(values)
    if len(donors):
        values[missing] = rng.choice(donors, missing.sum())
    return values
