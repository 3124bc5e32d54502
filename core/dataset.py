"""Confidential data as it is passed around: named tables, their primary keys, and the unit that must be protected."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import polars as pl

from .columns import Columns, with_role
from .encoding import Indices
from .errors import InputError
from .units import Unit, find_unit, number_groups

FLAT = "records"


class Table(NamedTuple):
    rows: pl.DataFrame
    columns: Columns
    """Its ids are those with the role `identifier` or `household`."""


@dataclass(frozen=True)
class Dataset:
    """A flat file is the simplest one, and so far the only one that a spec can describe."""

    tables: Mapping[str, Table]
    unit: Unit
    unit_table: str = FLAT

    @classmethod
    def flat(cls, rows: pl.DataFrame, columns: Columns, unit: Unit | None = None) -> Self:
        """The unit is declared once, for the whole source. Without one, it is found from these rows."""
        return cls({FLAT: Table(rows, columns)}, unit or find_unit(rows, columns))

    @property
    def rows(self) -> pl.DataFrame:
        return self.tables[self.unit_table].rows

    @property
    def columns(self) -> Columns:
        return self.tables[self.unit_table].columns

    def changed(self, rows: pl.DataFrame | None = None, columns: Columns | None = None) -> Self:
        """Other rows of the same units, or another description of them."""
        table = Table(self.rows if rows is None else rows, columns or self.columns)
        return replace(self, tables={**self.tables, self.unit_table: table})

    @cached_property
    def units(self) -> Indices:
        """Each row's unit, numbered from 0."""
        return self.unit.numbers(self.rows)

    @property
    def unit_count(self) -> int:
        return int(self.units.max(initial=-1)) + 1

    @property
    def households(self) -> Indices | None:
        """None unless a column has that role. A unit may hold several."""
        return next((number_groups(self.rows[name]) for name in with_role(self.columns, "household")), None)

    def describe_unit(self) -> str:
        unit = f"The unit that is protected is {self.unit.name or 'the row'}: there are {self.unit_count:,}."
        return " ".join(
            [unit, *(f"{name} repeats across them, and is not protected as one." for name in self.unit.crossing)]
        )

    def require_units(self, fewest: int) -> None:
        if self.unit_count < fewest:
            problem = f"{self.unit_count} rows or units are too few to protect. At least {fewest} are needed."
            remedy = (
                f" The unit is {self.unit.name}, the coarsest identifier. If the rows that share it are different "
                "people, and it needs no protection of its own, give it `drop: true` and no role."
            )
            raise InputError(problem + remedy * (self.unit_count < self.rows.height))
