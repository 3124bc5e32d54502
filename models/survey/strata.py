"""How many rows each stratum gets, and how many people they stand for."""

from typing import NamedTuple

import numpy as np
import polars as pl

from ...core.columns import Columns, modelled, with_role
from ...core.dataset import Dataset
from ...core.encoding import Encoding, Indices, Mask, Vector, as_code
from ...core.errors import InputError
from ...schemas.spec.synthesis import Synthesis
from ..editing.apportionment import apportion


class Population(NamedTuple):
    """All that a file takes from the whole source, holdout included: each stratum's rows and weight total."""

    strata: pl.DataFrame
    """One row for each stratum. With no strata it has no columns, and there is one count and one total."""
    rows: Indices
    weights: Vector | None

    @classmethod
    def of_size(cls, rows: int, weights: Vector | None = None) -> "Population":
        return cls(pl.DataFrame(), np.array([rows]), weights)

    @classmethod
    def of(cls, dataset: Dataset, settings: Synthesis) -> "Population":
        source, weights = dataset.rows, _first_weight(dataset.rows, dataset.columns)
        if not settings.strata:
            return cls.of_size(settings.rows or source.height, None if weights is None else weights.sum(keepdims=True))
        keys = pl.DataFrame([source[name].alias(str(j)) for j, name in enumerate(settings.strata)])
        people = keys.with_columns(unit=dataset.units, weight=0.0 if weights is None else weights)
        found = people.group_by(keys.columns).agg(pl.len(), pl.n_unique("unit"), pl.sum("weight")).sort(keys.columns)
        strata = pl.DataFrame([found[str(j)].alias(name) for j, name in enumerate(settings.strata)])
        totals = None if weights is None else found["weight"].to_numpy()
        whole = cls(strata, found["len"].to_numpy().astype(np.intp), totals)
        # The exact count of a stratum that few units hold would show them.
        population = whole.only(found["unit"].to_numpy() >= 2 * settings.min_units)
        if not settings.stratum_rows:
            return population._replace(rows=_divided(settings.rows or source.height, population.rows))
        names = ["/".join(code or "" for code in codes) for codes in zip(*map(as_code, population.strata), strict=True)]
        if unknown := len(settings.stratum_rows.keys() - set(names)):
            raise InputError(f"synthesis.stratum_rows: {unknown} of the names are no stratum, or too small a one.")
        return population._replace(rows=np.array([settings.stratum_rows.get(name, 0) for name in names]))

    def only(self, kept: Mask) -> "Population":
        """The other strata's rows and weights are shared among these."""
        if kept.all():
            return self
        if not self.rows[kept].any():
            raise InputError("synthesis.strata: every stratum has too few units. Use fewer or coarser columns.")
        weights = None if self.weights is None else self.weights[kept] * self.weights.sum() / self.weights[kept].sum()
        return Population(self.strata.filter(kept), _divided(int(self.rows.sum()), self.rows[kept]), weights)


def _divided(total: int, sizes: Indices) -> Indices:
    return apportion(np.array([total], dtype=float), sizes[None].astype(float))[0].astype(np.intp)


def _first_weight(source: pl.DataFrame, columns: Columns) -> Vector | None:
    names = [name for name in with_role(columns, "weight") if name in modelled(columns)]
    if not names:
        return None
    encoding = Encoding.fit(pl.DataFrame([source[names[0]]]), columns)
    weights = encoding.encode(source)[:, 0]
    return np.where(encoding.fields[0].is_amount(weights), weights, 0)
