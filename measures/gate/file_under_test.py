"""What every measure is handed: a candidate, the real data, and the searches that several attacks share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from ...core.dataset import Dataset
from ...core.encoding import Indices, Mask, Matrix
from ...core.neighbours.kd_tree import KdTree
from ...core.neighbours.search import Neighbours
from ...core.streams import stream
from ...schemas.release.candidate import Candidate
from ...schemas.spec.document import Analysis
from ...schemas.spec.policy import Limits
from ..risk.records import NEIGHBOURS, Records
from ..risk.repeats import repeated
from ..split.folds import Fold
from ..utility.absent_levels import Levels, real_levels
from ..utility.comparison import Comparison


class RealData:
    """The training part and the holdout. They are encoded when first needed, which for real records is never."""

    def __init__(
        self,
        training: Dataset,
        holdout: Dataset,
        analysis: Analysis,
        completed: Sequence[pl.DataFrame],
        seed: object,
        folds: Sequence[Fold] = (),
        is_edited: bool = True,
    ) -> None:
        self.columns, self.analysis, self._seed, self._folds = training.columns, analysis, seed, folds
        self.unedited_holdout = None if is_edited else holdout.rows
        self._tables = training, holdout, completed
        self.levels: Levels = {}
        """Counted when the tables are encoded."""
        ids = {name for name, column in self.columns.items() if column.identifies}
        self.identifiers = [pl.DataFrame([one for one in part.rows if one.name in ids]) for part in (training, holdout)]

    @cached_property
    def encoded(self) -> list[tuple[Records, Comparison]]:
        """For the released fit, and then for each refit."""
        training, holdout, completed = self._tables
        filled = [training.changed(rows) for rows in completed] or [training, holdout]
        self.levels = real_levels([part.rows for part in filled], self.columns)
        records = Records(training, holdout, self._seed)
        encoded = [(records, Comparison(filled[0], filled[1], self.analysis, self._seed, training))]
        for fit, fold in enumerate(self._folds, 1):
            both = pl.concat([part.rows.select(training.rows.columns) for part in filled], how="vertical_relaxed")
            seen, unseen = (training.changed(both[rows]) for rows in fold)
            encoded.append((records.of_refit(fit, fold), Comparison(seen, unseen, self.analysis, (self._seed, fit))))
        del self._tables  # they would take as much memory again
        return encoded


@dataclass(frozen=True)
class FileUnderTest:
    candidate: Candidate
    real: RealData
    checks: list[str]
    """Those that it must pass."""
    limits: Limits
    z: float
    fit: int = 0
    """Zero for the file that would be released, and from 1 up for its refits."""

    @property
    def records(self) -> Records:
        return self.real.encoded[self.fit][0]

    @property
    def comparison(self) -> Comparison:
        return self.real.encoded[self.fit][1]

    @cached_property
    def refits(self) -> list[Self]:
        return [replace(self, candidate=one, fit=fit) for fit, one in enumerate(self.candidate.refits, 1)]

    @property
    def fits(self) -> list[Self]:
        return [self, *self.refits]

    def share_of(self, attacks: int) -> int:
        """One fit's part of a number of attacks that all of them share."""
        return -(-attacks // len(self.real.encoded))

    def with_each_copy(self) -> Iterator[Self]:
        """The stack and then, if there are several copies, each alone."""
        yield self
        if len(self.candidate.as_drawn) > 1:
            for own, *others in zip(*(fit.candidate.as_drawn for fit in self.fits), strict=True):
                yield replace(self, candidate=Candidate([own], refits=[Candidate([table]) for table in others]))

    def stream(self, attack: str) -> np.random.Generator:
        return stream(self.records.seed, attack)

    @cached_property
    def order(self) -> Indices:
        """A random one, so that no tie and no sample follows the file's own order."""
        return self.stream("file order").permutation(sum(table.height for table in self.candidate.as_drawn))

    @cached_property
    def synthetic(self) -> Matrix:
        """The file's rows, encoded and in that order."""
        rows = self.records.encoding.encode(self.candidate.stacked_as_drawn)
        for values in rows.T:  # in place, as a long file cannot be held twice
            values[:] = values[self.order]
        return rows

    @cached_property
    def copied(self) -> Mask:
        """Which real rows the file repeats exactly."""
        return repeated(self.records.rows, self.synthetic)

    @cached_property
    def tree(self) -> KdTree:
        return KdTree(self.synthetic, self.records.fields)

    @cached_property
    def nearest(self) -> Neighbours:
        """Each target's nearest synthetic rows."""
        return self.nearest_to(self.records.targets)

    def nearest_to(self, people: Indices) -> Neighbours:
        return self.records.space.nearest(self.records.rows[people], self.tree, min(NEIGHBOURS, len(self.synthetic)))

    def nearest_knowing(self, people: Indices, known: Mask) -> Indices:
        """The synthetic row nearest to each of these real rows, on the `known` columns alone."""
        rows = np.where(known, self.records.rows[people], np.nan)
        return self.records.space.nearest(rows, self.tree).indices[:, 0]
