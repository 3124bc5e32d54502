"""A survey's design, and the variance that it gives an estimate by Taylor linearisation (Binder 1983)."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ...core.encoding import Indices, Matrix, Vector
from ...core.errors import InputError


class Design(NamedTuple):
    """The columns that describe it. Clusters are taken as drawn with replacement, within their strata."""

    weights: str | None = None
    cluster: str | None = None
    strata: tuple[str, ...] = ()

    @classmethod
    def of(cls, weights: Any, cluster: Any, strata: Any) -> Self:
        """From a user's arguments, in which False is none and one stratum's name needs no list."""
        weights, cluster, strata = (None if part is False else part for part in (weights, cluster, strata))
        if not isinstance(strata, list | tuple):
            strata = [] if strata is None else [strata]
        return cls(weights, cluster, tuple(strata))

    def check(self, frame: pd.DataFrame) -> None:
        for argument, names in (("weights", [self.weights]), ("cluster", [self.cluster]), ("strata", self.strata)):
            for name in (name for name in names if name is not None):
                if not isinstance(name, str) or name not in frame:
                    wrong = f" There is no {name}." if isinstance(name, str) else ""
                    raise InputError(f"{argument}: give the name of a column.{wrong}")
        if self.weights and frame[self.weights].dtype.kind not in "iuf":
            raise InputError(f"weights: {self.weights} is not a number. Name another column.")

    def variances(self, frame: pd.DataFrame, used: Indices, influence: Matrix) -> tuple[Vector, int]:
        """Each estimate's variance, and the degrees of freedom: the clusters less the strata, of the rows used.

        `influence` is (used rows, estimates). The other rows' clusters count with no influence, as in a domain
        analysis. A stratum with one cluster is centred on the grand mean, which errs on the wide side.
        """
        stratum = _numbered(frame, list(self.strata)) if self.strata else np.zeros(len(frame), dtype=np.intp)
        cluster = np.arange(len(frame))
        if self.cluster:  # a row without an id is a cluster of its own
            known = _numbered(frame, list(dict.fromkeys([*self.strata, self.cluster])))
            cluster = np.unique(np.where(frame[self.cluster].isna(), -1 - cluster, known), return_inverse=True)[1]
        freedom = len(np.unique(cluster[used])) - len(np.unique(stratum[used]))
        if freedom < 1:
            raise InputError("No stratum has two clusters, so there is no variance to estimate. Use coarser strata.")
        stratum_of = stratum[np.unique(cluster, return_index=True)[1]]
        sizes = np.bincount(stratum_of)[stratum_of]
        variances = []
        for column in influence.T:
            totals = np.bincount(cluster[used], column, len(stratum_of))
            means = np.where(sizes > 1, np.bincount(stratum_of, totals)[stratum_of] / sizes, 0)
            variances.append(np.square(totals - means) @ (sizes / np.maximum(sizes - 1, 1)))
        return np.array(variances), freedom


def _numbered(frame: pd.DataFrame, names: list[str]) -> Indices:
    return frame.groupby(names, dropna=False, observed=True, sort=False).ngroup().to_numpy()
