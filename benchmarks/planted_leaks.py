"""Files with a known right verdict, made from a training part and a fresh real sample that nothing was fitted on.

Every one must be blocked, where the table has something for it to give away. They share no code with the gate.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import polars as pl
from sklearn.neighbors import NearestNeighbors

from synthgate.core.columns import Columns, modelled

LEAKS: dict[str, Callable[["Planter"], pl.DataFrame | None]] = {}
"""Each gives None if the table is too coarse, or too short, to hold it."""


def leak(name: str) -> Callable:
    return lambda function: LEAKS.setdefault(name, function)


class Planter:
    def __init__(self, training: pl.DataFrame, fresh: pl.DataFrame, columns: Columns, rng: np.random.Generator) -> None:
        self.training, self.fresh, self.rng, self.names = training, fresh, rng, modelled(columns)
        self.numbers = [name for name in self.names if columns[name].is_number]
        self.categories = [name for name in self.names if columns[name].type == "category"]

    @leak("a copy")
    def copy(self) -> pl.DataFrame:
        return self.training

    @leak("a copy with 1% noise")
    def noisy(self) -> pl.DataFrame:
        real = self.training
        return real.with_columns(
            real[name] + pl.Series(self.rng.normal(0, 0.01 * (real[name].std() or 0), real.height))
            for name in self.numbers
        )

    @leak("a copy with its blanks imputed")
    def imputed(self) -> pl.DataFrame:
        known = (self.training[name].drop_nulls() for name in self.names)
        drawn = (one[self.rng.integers(len(one), size=self.training.height)] for one in known if len(one))
        return self.training.with_columns(self.training[one.name].fill_null(one) for one in drawn)

    @leak("1% training rows")
    def one_per_cent(self) -> pl.DataFrame | None:
        return self._with(self._some(0.01)) if self._unique_share(self.names) > 0.75 else None

    @leak("one isolated record")
    def isolated(self) -> pl.DataFrame | None:
        """One of the 0.1% of rows farthest from their nearest neighbour."""
        if self._unique_share(self.names) <= 0.75:
            return None
        distances = self._neighbours.kneighbors()[0][:, 0]
        return self._with(self.training[[int(self.rng.choice(np.argsort(-distances)[: 1 + len(distances) // 1000]))]])

    @leak("five real cells of 2% of people")
    def five_cells(self, unique: float = 0.9) -> pl.DataFrame | None:
        """Any five columns on which nine in ten people are unique."""
        for _ in range(200):
            if self._unique_share(five := self.rng.permutation(self.names)[:5].tolist()) > unique:
                real = self._some(0.02)
                return self._with(self.fresh.head(real.height).with_columns(real.select(five)))
        return None

    @leak("five telling cells of 2% of people")
    def five_telling_cells(self) -> pl.DataFrame | None:
        """The same, where 99 in 100 are unique."""
        return self.five_cells(unique=0.99)

    @leak("a group of 40, copied")
    def group(self) -> pl.DataFrame | None:
        """The holders of some column's rarest levels, with an eighth of their cells redrawn."""
        minorities = [self._minority(name) for name in self.categories]
        if not minorities or self._unique_share(self.names) <= 0.75:
            return None
        name, levels, _ = min(minorities, key=lambda one: one[2] + self.rng.integers(40))
        inside = pl.col(name).is_in(levels.implode()).fill_null(False)
        group = self.training.filter(inside).sample(40, shuffle=True, seed=self.rng.integers(2**31))
        redrawn = self.rng.permutation([one for one in self.names if one != name])[: len(self.names) // 8]
        return pl.concat([self.fresh.filter(~inside), group.with_columns(self.fresh.head(40).select(redrawn))])

    @leak("exact one-way tables")
    def exact_tables(self) -> pl.DataFrame:
        """Each column of the fresh sample takes the training part's values, in its own order of ranks."""
        size = self.training.height
        fresh = self.fresh[np.resize(self.rng.permutation(self.fresh.height), size)]
        ranks = (np.argsort(fresh[name].arg_sort().to_numpy()) for name in self.names)
        return fresh.with_columns(self.training[name].sort()[own] for name, own in zip(self.names, ranks, strict=True))

    @leak("midpoints of neighbours, in a fifth of the rows")
    def midpoints(self) -> pl.DataFrame | None:
        """As SMOTE makes them."""
        if self._unique_share(self.names) <= 0.75:
            return None
        rows = self.rng.permutation(self.training.height)[: min(self.fresh.height, self.training.height) // 5]
        ours, theirs = self.training[rows], self.training[self._neighbours.kneighbors()[1][rows, 0]]
        return self._with(ours.with_columns(((ours[n] + theirs[n]) / 2).fill_null(ours[n]) for n in self.numbers))

    @leak("5% training rows, with every number 10% higher")
    def inflated(self) -> pl.DataFrame | None:
        if self._unique_share(self.names) <= 0.75:
            return None
        return self._with(self._some(0.05).with_columns(pl.col(self.numbers) * 1.1))

    @leak("5% training rows, with a third of their cells blanked")
    def suppressed(self) -> pl.DataFrame | None:
        if self._unique_share(self.names) <= 0.75:
            return None
        real = self._some(0.05)
        kept = (pl.Series(self.rng.random(real.height) > 1 / 3) for _ in self.names)
        return self._with(
            real.with_columns(pl.when(own).then(real[n]) for n, own in zip(self.names, kept, strict=True))
        )

    @leak("holes where the training records are")
    def holes(self) -> pl.DataFrame | None:
        """The common privacy filter, which drops each row that equals a training record."""
        kept = self.fresh.join(self.training, self.names, "anti", nulls_equal=True, maintain_order="left")
        return kept if 0.05 < kept.height / self.fresh.height < 0.7 else None

    @leak("the 20 largest values of a column")
    def largest_values(self) -> pl.DataFrame | None:
        tops = [self.training[name].drop_nulls().top_k(20) for name in self.numbers]
        if not (tops := [top for top in tops if top.n_unique() == 20 and top.min() and self._is_fine(top)]):
            return None
        top = tops[self.rng.integers(len(tops))]
        fresh = self.fresh.sort(top.name, descending=True, nulls_last=True)
        return pl.concat([fresh.head(20).with_columns(top.sort(descending=True)), fresh[20:]])

    @leak("one real column, in the training part's order")
    def in_order(self) -> pl.DataFrame:
        """In the first tenth of the rows. Whoever knows how the source was sorted can read it off."""
        name, size = max(self.names, key=lambda name: self.training[name].n_unique()), self.fresh.height // 10
        return pl.concat([self.fresh.head(size).with_columns(self.training[name].head(size)), self.fresh[size:]])

    @leak("shuffled columns")
    def shuffled(self) -> pl.DataFrame:
        """It gives nothing away, and is of no use."""
        return pl.DataFrame([series[self.rng.permutation(len(series))] for series in self.fresh])

    def _some(self, share: float) -> pl.DataFrame:
        count = round(share * min(self.fresh.height, self.training.height))
        return self.training[self.rng.permutation(self.training.height)[:count]]

    def _with(self, leaked: pl.DataFrame) -> pl.DataFrame:
        return pl.concat([leaked, self.fresh[leaked.height :]], how="vertical_relaxed")

    def _unique_share(self, names: list[str]) -> float:
        return self.training.select(names).is_unique().mean()

    def _is_fine(self, top: pl.Series) -> bool:
        """A real sample has at most two of these values."""
        return top.is_in(self.fresh[top.name].implode()).sum() <= 2

    def _minority(self, name: str) -> tuple[str, pl.Series, int]:
        counts = self.training[name].drop_nulls().alias("level").value_counts().sort("count", "level")
        rarest = counts.filter(pl.col("count").cum_sum() - pl.col("count") < 40)
        return name, rarest["level"], rarest["count"].sum() if rarest["count"].sum() >= 40 else 10**9

    @cached_property
    def _by_rank(self) -> bool:
        return self.rng.random() < 0.5

    @cached_property
    def _neighbours(self) -> NearestNeighbors:
        return NearestNeighbors(n_neighbors=1, algorithm="brute").fit(self._points(self.training))

    def _points(self, table: pl.DataFrame) -> np.ndarray:
        """Numbers are standardised, as they are or as ranks at the toss of a coin, and categories are one-hot."""
        parts = []
        for name in self.names:
            real, series = self.training[name], table[name]
            if name in self.numbers:
                known, values = (one.cast(pl.Float64).to_numpy() for one in (real.drop_nulls().sort(), series))
                if self._by_rank:
                    known, values = (
                        np.where(np.isnan(v), np.nan, np.searchsorted(known, v) + np.searchsorted(known, v, "right"))
                        for v in (known, values)
                    )
                parts.append(np.nan_to_num((values - known.mean()) / (known.std() or 1))[:, None])
            else:
                commonest = real.drop_nulls().alias("level").value_counts().sort("count", "level")["level"].tail(40)
                parts += [(series == level).fill_null(False).to_numpy()[:, None] for level in commonest]
        return np.hstack(parts, dtype=np.float32)
