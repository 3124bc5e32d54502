"""A time with a zone is modelled as the clock there shows it, so that office hours hold in summer and in winter."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ....core.encoding import Mask, Vector
from ....schemas.rules.expressions import SECONDS_IN_A_DAY
from .base import Transform
from .table import Table, Values, Variable


class LocalTime(Transform):
    def __init__(self, table: Table, variable: Variable) -> None:
        self._variable, values = variable, table.values[variable.name]
        table.replace([variable.name], [(replace(variable, zone=None), values + self._offsets(values))])

    def invert(self, values: Values, rng: np.random.Generator) -> Mask:
        local = values[self._variable.name]
        values[self._variable.name] = local - self._offsets(local - self._offsets(local))
        return np.zeros(len(local), dtype=bool)

    def _offsets(self, instants: Vector) -> Vector:
        """From UTC, in ticks."""
        per_millisecond = self._variable.ticks / SECONDS_IN_A_DAY / 1_000
        milliseconds = pl.Series(np.nan_to_num(instants) // per_millisecond).cast(pl.Int64)
        local = milliseconds.cast(pl.Datetime("ms", self._variable.zone)).dt.replace_time_zone(None)
        return (local.to_physical() - milliseconds).to_numpy() * per_millisecond


def find_zones(table: Table) -> Iterator[Transform]:
    return (LocalTime(table, variable) for variable in table.dates() if variable.zone and variable.is_free)
