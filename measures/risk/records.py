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
from ...core.neighbours.axes import Weights
from ...core.neighbours.kd_tree import Shelves
from ...core.neighbours.search import Space
from ...core.streams import stream
from ..cells import Cells, combine
from ..inference.intervals import Estimate, rate

MOST_MEMBERS = 25_000
MOST_OTHERS = 15_000
NEIGHBOURS = 5
BY_RANK, BY_SIZE = Weights(standard_rank=0.7), Weights(size=0.7)
"""Either way, two random amounts lie as far apart as two different levels."""
MOST_KEY_VALUES = 128
KEY_GROUPS = 20
MOST_CHOSEN_KEYS = 6


class Records:
    def __init__(self, members: Dataset, controls: Dataset, seed: object) -> None:
        """Both parts as ingested, with their blanks."""
        training, holdout, columns = members.rows, controls.rows, members.columns
        both = pl.concat([training, holdout.select(training.columns)], how="vertical_relaxed")
        self.encoding = Encoding.fit(both, columns)
        self.fields = self.encoding.fields
        self.seed = seed
        self.rows = self.encoding.encode(both)
        self.units = members.unit.numbers(both)
        self.is_training = np.arange(both.height) < training.height
        self.training, self.holdout = self.rows[: training.height], self.rows[training.height :]
        self.space = Space(self.rows, self.fields)

        rng = stream(seed, "targets")
        seen = rng.permutation(training.height)[:MOST_MEMBERS]
        others = training.height + rng.permutation(holdout.height)[:MOST_OTHERS]
        self.targets = np.concatenate([seen, others])
        """The rows that the neighbour attacks aim at, each side in random order."""
        self.is_member = self.is_training[self.targets]

        declared_keys, declared_secrets = (
            [self.encoding.names.index(name) for name in with_role(columns, role) if name in modelled(columns)]
            for role in ("key", "sensitive")
        )
        self.keys = declared_keys or self._likely_keys(leave_out=declared_secrets)
        self.secrets = declared_secrets or [j for j in self._varying if j not in self.keys] or self._varying
        self.keys_declared, self.secrets_declared = bool(declared_keys), bool(declared_secrets)

    def some_targets(self, most: int) -> Indices:
        """At most this many from each side, as places among the targets."""
        return np.concatenate([np.flatnonzero(side)[:most] for side in (self.is_member, ~self.is_member)])

    def rates(self, successes: np.ndarray, rows: Indices, z: float) -> tuple[Estimate, Estimate]:
        """The success of attacks on these rows: on the training side, and on the holdout side."""
        seen, units = self.is_training[rows], self.units[rows]
        return rate(successes[seen], units[seen], z), rate(successes[~seen], units[~seen], z)

    @cached_property
    def usual_distances(self) -> Matrix:
        return self.to_training(self.space, self.targets, NEIGHBOURS)

    @property
    def isolation(self) -> Vector:
        """Each target's distance to its nearest neighbour. Zero where another unit has the same record."""
        return self.usual_distances[:, 0]

    def most_isolated(self, share: float) -> Mask:
        return self.isolation > np.quantile(self.isolation, 1 - share, method="lower")

    @cached_property
    def standing(self) -> Vector:
        """For each target, the share of targets that are at least as isolated, by whichever distance makes it least.

        Who counts as isolated depends much on the distance: a huge amount stands out by size, and an odd mix of
        ordinary amounts by rank.
        """
        return self._standing(self._isolations)

    def standing_of(self, rows: Indices, isolation: Vector, share: float) -> Vector:
        """The same for rows that are not targets. It is exact for those that stand within the `share`."""
        isolations = [isolation]
        for space, known in zip(self._spaces[1:], self._isolations[1:], strict=True):
            ordinary = float(np.quantile(known, 1 - share, method="lower"))
            isolations.append(self.to_training(space, rows, enough=ordinary)[:, 0])
        return self._standing(isolations)

    def _standing(self, isolations: list[Vector]) -> Vector:
        below = [
            np.searchsorted(np.sort(known), asked) for known, asked in zip(self._isolations, isolations, strict=True)
        ]
        return 1 - np.max(below, axis=0) / len(self.targets)

    @cached_property
    def _spaces(self) -> list[Space]:
        return [self.space, *(Space(self.rows, self.fields, weights) for weights in (BY_RANK, BY_SIZE))]

    @cached_property
    def _isolations(self) -> list[Vector]:
        return [self.isolation, *(self.to_training(space, self.targets)[:, 0] for space in self._spaces[1:])]

    @cached_property
    def shelves(self) -> Shelves:
        return Shelves(self.training, self.fields)

    def to_training(self, space: Space, rows: Indices, k: int = 1, enough: Vector | float = 0.0) -> Matrix:
        """From real rows to the nearest training rows of other units."""
        return space.nearest(self.rows[rows], self.shelves, k, self.units[rows], self.units, enough=enough).distances

    def key_cells(self, tables: Sequence[Matrix], keys: list[int]) -> Indices:
        """For the tables stacked. Ages and codes as they are; finer numbers in groups, as an outsider knows them."""
        combined = np.zeros(sum(map(len, tables)), dtype=np.intp)
        for j in keys:
            groups = MOST_KEY_VALUES if self._distinct[j] <= MOST_KEY_VALUES else KEY_GROUPS
            combined = combine(combined, self.cells(tables, j, groups))
        return combined

    def cells(self, tables: Sequence[Matrix], j: int, groups: int) -> Indices:
        """One column of the tables stacked, cut as the real records suggest."""
        cells = Cells(self.rows[:, [j]], [self.fields[j]], groups)
        return np.concatenate([cells.of(rows[:, [j]])[:, 0] for rows in tables])

    @cached_property
    def _distinct(self) -> list[int]:
        return [len(np.unique(values)) for values in self.rows.T]

    @property
    def _varying(self) -> list[int]:
        return [j for j, count in enumerate(self._distinct) if count > 1]

    def _likely_keys(self, leave_out: list[int]) -> list[int]:
        """Coarse, well-filled columns from the front, where files keep their demographics, until many are unique."""
        open_columns = [j for j in self._varying if j not in leave_out]
        blank = np.isnan(self.rows).mean(axis=0)
        open_columns.sort(key=lambda j: (self._distinct[j] > MOST_KEY_VALUES, blank[j] > 0.5))
        keys: list[int] = []
        for j in open_columns[: min(MOST_CHOSEN_KEYS, max(1, len(self._varying) // 2))]:
            keys.append(j)
            if (np.bincount(self.key_cells([self.rows], keys)) == 1).sum() > 0.3 * len(self.rows):
                break
        return keys
