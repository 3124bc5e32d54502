"""The real records that are attacked: people whom the model saw, and people whom it never saw.

Everything here treats the two alike. So under a file that leaks nothing they are attacked with equal success, and any
excess on the training side is the file's doing.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from ...core.columns import modelled, with_role
from ...core.dataset import Dataset
from ...core.encoding import Encoding, Indices, Mask, Matrix, Vector
from ...core.neighbours.kd_tree import KdTree
from ...core.neighbours.search import Space
from ...core.streams import stream
from ..cells import Binning, combine
from ..inference.intervals import Estimate, rate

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
        self.seed = seed
        self.rows = self.encoding.encode(both)
        self.units = training.unit.numbers(both)
        self.is_training = np.arange(both.height) < size
        self.training, self.holdout = self.rows[:size], self.rows[size:]
        self.space = Space(self.rows, self.fields)

        rng = stream(seed, "targets")
        seen = rng.permutation(size)[:MOST_MEMBERS]
        others = size + rng.permutation(holdout.rows.height)[:MOST_OTHERS]
        self.targets = np.concatenate([seen, others])
        """The rows that the neighbour attacks aim at, each side in random order."""
        self.is_member = self.is_training[self.targets]

        declared_keys, declared_sensitive = (
            [self.encoding.names.index(name) for name in with_role(columns, role) if name in modelled(columns)]
            for role in ("key", "sensitive")
        )
        self._distinct = [len(np.unique(values)) for values in self.rows.T]
        self._varying = [j for j, count in enumerate(self._distinct) if count > 1]
        self.keys = declared_keys or self._likely_keys(leave_out=declared_sensitive)
        self.sensitive = declared_sensitive or [j for j in self._varying if j not in self.keys] or self._varying
        self.keys_declared, self.sensitive_declared = bool(declared_keys), bool(declared_sensitive)

    def rates(self, successes: np.ndarray, rows: Indices, z: float) -> tuple[Estimate, Estimate]:
        """The success of attacks on these rows: on the training side, and on the holdout side."""
        seen, units = self.is_training[rows], self.units[rows]
        return rate(successes[seen], units[seen], z), rate(successes[~seen], units[~seen], z)

    @cached_property
    def neighbour_distances(self) -> Matrix:
        return self.to_training(self.space, self.targets, NEIGHBOURS)

    @property
    def isolation(self) -> Vector:
        """Each target's distance to its nearest neighbour. Zero where another unit has the same record."""
        return self.neighbour_distances[:, 0]

    def most_isolated(self, share: float) -> Mask:
        return self.isolation > np.quantile(self.isolation, 1 - share, method="lower")

    @cached_property
    def tree(self) -> KdTree:
        return KdTree(self.training, self.fields)

    def to_training(self, space: Space, rows: Indices, k: int = 1, enough: Vector | float = 0.0) -> Matrix:
        """From real rows to the nearest training rows of other units."""
        return space.nearest(self.rows[rows], self.tree, k, self.units[rows], self.units, enough=enough).distances

    def key_cells(self, tables: Sequence[Matrix], keys: list[int]) -> Indices:
        """For the tables stacked. Ages and codes as they are; finer numbers in groups, as an outsider knows them."""
        combined = np.zeros(sum(map(len, tables)), dtype=np.intp)
        for j in keys:
            groups = MOST_KEY_VALUES if self._distinct[j] <= MOST_KEY_VALUES else KEY_GROUPS
            combined = combine(combined, self.cells(tables, j, groups))
        return combined

    def cells(self, tables: Sequence[Matrix], j: int, groups: int) -> Indices:
        """One column of the tables stacked, cut as the real records suggest."""
        cells = Binning(self.rows[:, [j]], [self.fields[j]], groups)
        return np.concatenate([cells.of(rows[:, [j]])[:, 0] for rows in tables])

    def _likely_keys(self, leave_out: list[int]) -> list[int]:
        """Coarse, well-filled columns from the front, where files keep their demographics, until many are unique."""
        open_columns = [j for j in self._varying if j not in leave_out]
        blank = np.isnan(self.rows).mean(axis=0)
        open_columns.sort(key=lambda j: (self._distinct[j] > MOST_KEY_VALUES, blank[j] > 0.5))
        keys: list[int] = []
        for j in open_columns[: min(MOST_CHOSEN_KEYS, max(1, len(self._varying) // 2))]:
            keys.append(j)
            if (np.bincount(self.key_cells([self.rows], keys)) == 1).sum() > UNIQUE_SHARE * len(self.rows):
                break
        return keys
