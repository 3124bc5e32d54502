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
from ..utility.comparison import Comparison


class RealData:
    """The training part and the holdout. They are encoded when first needed, which for real records is never."""

    def __init__(
        self, training: Dataset, holdout: Dataset, analysis: Analysis, completed: Sequence[pl.DataFrame], seed: object
    ) -> None:
        self.columns, self.analysis, self._seed = training.columns, analysis, seed
        self._tables = training, holdout, completed
        ids = {name for name, column in self.columns.items() if column.identifies}
        self.identifiers = [pl.DataFrame([one for one in part.rows if one.name in ids]) for part in (training, holdout)]

    @cached_property
    def encoded(self) -> tuple[Records, Comparison]:
        training, holdout, completed = self._tables
        filled = [training.changed(rows) for rows in completed] or [training, holdout]
        encoded = Records(training, holdout, self._seed), Comparison(filled[0], filled[1], self.analysis, self._seed)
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

    @property
    def records(self) -> Records:
        return self.real.encoded[0]

    @property
    def comparison(self) -> Comparison:
        return self.real.encoded[1]

    def with_each_copy(self) -> Iterator[Self]:
        """The stack and then, if there are several copies, each alone."""
        yield self
        if len(copies := self.candidate.as_drawn) > 1:
            yield from (replace(self, candidate=Candidate([table])) for table in copies)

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
    def tree(self) -> KdTree:
        return KdTree(self.synthetic, self.records.fields)

    @cached_property
    def nearest(self) -> Neighbours:
        """Each target's nearest synthetic rows."""
        records = self.records
        return records.space.nearest(records.rows[records.targets], self.tree, min(NEIGHBOURS, len(self.synthetic)))

    def nearest_knowing(self, people: Indices, known: Mask) -> Indices:
        """The synthetic row nearest to each of these real rows, on the `known` columns alone."""
        rows = np.where(known, self.records.rows[people], np.nan)
        return self.records.space.nearest(rows, self.tree).indices[:, 0]
