"""The real records that are attacked: people whom the model saw, and people whom it never saw.

Everything here treats the two alike. So under a file that leaks nothing they are attacked with equal success, and any
excess on the training side is the file's doing.
"""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ...core.columns import modelled, with_role
from ...core.dataset import Dataset
from ...core.encoding import Encoding, Indices, Mask, Matrix, Vector
from ...core.neighbours.kd_tree import KdTree
from ...core.neighbours.search import Neighbours, Space
from ...core.streams import stream
from ..cells import Binning, combine
from ..split.folds import Fold
from .frequencies import Cells
from .outcomes import Outcomes

MOST_MEMBERS, MOST_OTHERS = 25_000, 15_000  # each target costs several searches, so a long table is sampled
NEIGHBOURS = 5  # for a density estimate that is still local
MOST_KEY_VALUES = 128  # room for every age in years. An outsider knows a finer number only roughly,
KEY_GROUPS = 20  # which we take to be one of so many quantile groups
MOST_CHOSEN_KEYS, UNIQUE_SHARE = 6, 0.3  # where none is declared, keys are added up to either: our judgement


class Records:
    def __init__(self, training: Dataset, holdout: Dataset, seed: object) -> None:
        """Both parts as ingested, with their blanks."""
        columns, size = training.columns, training.rows.height
        both = pl.concat([training.rows, holdout.rows.select(training.rows.columns)], how="vertical_relaxed")
        self.encoding = Encoding.fit(both, columns)
        self.fields = self.encoding.fields
        self.rows = self.encoding.encode(both)
        self.units = training.unit.numbers(both)
        self.space = Space(self.rows, self.fields)
        self.fit, self.places = 0, np.arange(both.height)
        """Which fit these are the records of, and where each row stands among those of the first."""
        self._divide(size, seed)
        self._binnings: dict[tuple[int, int], Binning] = {}

        declared_keys, declared_sensitive = (
            [self.encoding.names.index(name) for name in with_role(columns, role) if name in modelled(columns)]
            for role in ("key", "sensitive")
        )
        self.distinct = [len(np.unique(values)) for values in self.rows.T]
        self._varying = [j for j, count in enumerate(self.distinct) if count > 1]
        self.keys = declared_keys or self._likely_keys(leave_out=declared_sensitive)
        self.sensitive = declared_sensitive or [j for j in self._varying if j not in self.keys] or self._varying
        self.keys_declared, self.sensitive_declared = bool(declared_keys), bool(declared_sensitive)

    def _divide(self, size: int, seed: object) -> None:
        """The first so many rows are the training part."""
        self.seed, self.is_training = seed, np.arange(len(self.rows)) < size
        self.training, self.holdout = self.rows[:size], self.rows[size:]
        rng = stream(seed, "targets")
        seen = rng.permutation(size)[:MOST_MEMBERS]
        others = size + rng.permutation(len(self.holdout))[:MOST_OTHERS]
        self.targets = np.concatenate([seen, others])
        """The rows that the neighbour attacks aim at, each side in random order."""
        self.is_member = self.is_training[self.targets]

    def of_refit(self, fit: int, fold: Fold) -> Self:
        """The same records, as another fit divided them. Ask before any search, whose results the copy would keep."""
        other, places = copy(self), np.concatenate(fold)
        other.fit, other.places, other.rows, other.units = fit, places, self.rows[places], self.units[places]
        other._divide(len(fold.training), (self.seed, fit))
        return other

    def outcomes(self, values: np.ndarray, rows: Indices) -> Outcomes:
        """Of attacks on these rows."""
        fits = np.broadcast_to(self.fit, len(rows))
        return Outcomes(values.astype(float), self.is_training[rows], self.units[rows], fits)

    def neighbours_of(self, rows: Indices) -> Neighbours:
        return self.space.nearest(self.rows[rows], self.tree, NEIGHBOURS, self.units[rows], self.units, enough=0.0)

    @cached_property
    def neighbours(self) -> Neighbours:
        """Each target's nearest training rows of other units."""
        return self.neighbours_of(self.targets)

    @property
    def isolation(self) -> Vector:
        """Each target's distance to its nearest neighbour. Zero where another unit has the same record."""
        return self.neighbours.distances[:, 0]

    def most_isolated(self, share: float) -> Mask:
        return self.isolation > np.quantile(self.isolation, 1 - share, method="lower")

    def first_by_isolation(self, share: float) -> Mask:
        """That very share of the targets. Ties go to those whose other neighbours are farther, and then by lot."""
        lots = stream(self.seed, "ties").random(len(self.targets))
        order = np.lexsort((lots, self.neighbours.distances.mean(axis=1), self.isolation))
        return np.argsort(order) >= (1 - share) * len(order)

    def standing_alone(self, closeness: float, chance: float) -> Mask:
        """The most isolated targets, for as long as a fresh sample would match at most the share `chance` of them."""
        thresholds = np.unique(np.append(self.isolation, 0))
        return self.isolation > thresholds[self.chance_of_match(closeness, thresholds) <= chance].min(initial=np.inf)

    def chance_of_match(self, closeness: float, isolations: Vector) -> Vector:
        """The share of the records beyond each isolation that a fresh sample would match.

        A match lies within `closeness` of the way to the nearest neighbour. How often chance makes one is read from the
        real records themselves, as in Good-Turing estimation: by how many are matched by their nearest neighbour,
        were that left out.
        """
        nearest, second = self.neighbours.distances[:, :2].T
        alone, matched = (
            len(distances) - np.searchsorted(np.sort(distances), isolations, "right")
            for distances in (nearest, second[nearest <= closeness * second])
        )
        return matched / np.maximum(alone, 1)

    @cached_property
    def tree(self) -> KdTree:
        return KdTree(self.training, self.fields)

    def to_training(self, space: Space, rows: Indices, k: int = 1, enough: Vector | float = 0.0) -> Matrix:
        """From real rows to the nearest training rows of other units."""
        return space.nearest(self.rows[rows], self.tree, k, self.units[rows], self.units, enough=enough).distances

    @cached_property
    def table_cells(self) -> Cells:
        return Cells(self.rows, self.fields, self.distinct)

    def key_cells(self, tables: Sequence[Matrix], keys: list[int]) -> Indices:
        """For the tables stacked. Ages and codes as they are; finer numbers in groups, as an outsider knows them."""
        combined = np.zeros(sum(map(len, tables)), dtype=np.intp)
        for j in keys:
            groups = MOST_KEY_VALUES if self.distinct[j] <= MOST_KEY_VALUES else KEY_GROUPS
            combined = combine(combined, self.cells(tables, j, groups))
        return combined

    def cells(self, tables: Sequence[Matrix], j: int, groups: int) -> Indices:
        """One column of the tables stacked, cut as the real records suggest."""
        if (j, groups) not in self._binnings:
            self._binnings[j, groups] = Binning(self.rows[:, [j]], [self.fields[j]], groups)
        return np.concatenate([self._binnings[j, groups].column(rows[:, j], 0) for rows in tables])

    def _likely_keys(self, leave_out: list[int]) -> list[int]:
        """Coarse, well-filled columns from the front, where files keep their demographics, until many are unique."""
        open_columns = [j for j in self._varying if j not in leave_out]
        blank = np.isnan(self.rows).mean(axis=0)
        open_columns.sort(key=lambda j: (self.distinct[j] > MOST_KEY_VALUES, blank[j] > 0.5))
        keys: list[int] = []
        for j in open_columns[: min(MOST_CHOSEN_KEYS, max(1, len(self._varying) // 2))]:
            keys.append(j)
            if (np.bincount(self.key_cells([self.rows], keys)) == 1).sum() > UNIQUE_SHARE * len(self.rows):
                break
        return keys
