"""The regressions that a file's users will run, and its skips, in terms of the columns that a synthesizer sees."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...core.encoding import Field, Matrix, Vector
from ...schemas.rules.formulas import Formula


class Computed(NamedTuple):
    """A column that is not drawn, such as an hourly wage, but that a formula may name."""

    field: Field
    sources: list[str]
    compute: Callable[[dict[str, Vector]], Vector]


class Declared(NamedTuple):
    formulas: Sequence[Formula] = ()
    computed: Sequence[Computed] = ()
    """Each comes after any that it is computed from."""
    filters: Mapping[str, Sequence[str]] = {}
    """For each column with a skip, the columns that decide it."""


class Extension:
    """Some fields, followed by the computed columns that they give."""

    def __init__(self, fields: Sequence[Field], computed: Sequence[Computed]) -> None:
        self.fields, self._computed = list(fields), list[Computed]()
        self.sources = [[j] for j in range(len(fields))]
        """For each field, the drawn ones that it depends on."""
        for one in computed:
            names = [field.name for field in self.fields]
            if set(one.sources) <= set(names):
                self.sources.append([j for name in one.sources for j in self.sources[names.index(name)]])
                self.fields.append(one.field)
                self._computed.append(one)

    def of(self, rows: Matrix) -> Matrix:
        """A new matrix, which has the computed columns too."""
        values = {field.name: cells for field, cells in zip(self.fields, rows.T, strict=False)}
        for one in self._computed:
            values[one.field.name] = one.compute(values)
        return np.column_stack([rows, *(values[one.field.name] for one in self._computed)])
