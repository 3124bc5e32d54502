"""One column given the earlier ones: its model, its area's table if it has one, and the tilt that calibrates them."""

from collections.abc import Sequence

import numpy as np

from ....core.encoding import Indices, Matrix, Vector
from ....core.parallel import in_parallel
from ..declared import Extension
from ..stored import Array, Fitted
from .analyses import Analysis
from .areas import AreaTable
from .column import ColumnModel
from .detail import Detail
from .moments import Evidence, Scored, choose_moments
from .predictors import ColumnEncoder, EncodedColumn, Predictors
from .probabilities import sort_positions
from .scores import Scores
from .tilting import Tilt


class Block:
    """Rows whose columns are filled in one by one, with each as the later ones will read it."""

    def __init__(
        self, rows: Matrix, extension: Extension, encoders: Sequence[ColumnEncoder], scores: Sequence[Scores]
    ) -> None:
        self.rows, self.extension, self.fields = rows, extension, extension.fields
        self.encoders, self.scores = encoders, scores
        self.encoded: dict[int, EncodedColumn] = {}
        self._scored, self._count = np.ones((1 + sum(one.count for one in scores), len(rows)), dtype=np.float32), 1

    @property
    def scored(self) -> np.ndarray:
        """(scores, rows): a constant, and then the scores of the columns so far."""
        return self._scored[: self._count]

    def add(self, column: int) -> None:
        values, field = self.rows[:, column], self.fields[column]
        self.encoded[column] = self.encoders[column].encode(values, field)
        scores = self.scores[column].of(values, field)
        self._scored[self._count : self._count + len(scores)] = scores
        self._count += len(scores)


class Conditional(Fitted):
    column: int
    predictors: list[int]
    model: ColumnModel
    table: AreaTable | None = None
    analyses: list[Analysis] = []
    """The declared regressions of which this is the last column."""
    moments: Array = np.empty((3, 0), dtype=np.intp)
    tilt: Tilt | None = None

    def draw(self, block: Block, rng: np.random.Generator) -> Vector:
        values = self._untilted(block, slice(None), rng)
        if self.tilt and len(rows := np.flatnonzero(rng.random(len(values)) < self.tilt.reach)):
            second = self._untilted(block, rows, rng)
            before, after = self._moments(block, rows, [values[rows], second])
            takes = rng.random(len(rows)) < self.tilt.probabilities(after - before)
            values[rows[takes]] = second[takes]
        return values

    def calibrate(self, block: Block, real: Scored, evidence: Evidence, rng: np.random.Generator) -> Vector:
        """Fits the tilt on drawn rows, so that it also makes up for the earlier columns' errors. Gives their draws."""
        scores, field, everyone = block.scores[self.column], block.fields[self.column], slice(None)
        if evidence.detail < Detail.FULL and not self.table:
            self.model.keep_margin(*self._predictors(block, everyone, rng), rng)
        draws = in_parallel(lambda own: self._untilted(block, everyone, own), rng.spawn(2))
        # Each side has its own means and variances, or the tilt would undo the noise that protects the counts.
        scores.standardise(np.concatenate(draws), field)
        gaps = caution = np.empty(0)
        if scores.count and len(real.earlier) > 1:
            own = np.mean([scores.of(values, field, with_square=True) for values in draws], axis=0)
            self.moments, gaps, caution = choose_moments(real, Scored(block.scored, own), scores.has_rank, evidence)
        if not len(gaps) and not self.analyses:
            return draws[0]
        margins = np.outer([1, 0, 0], range(len(real.own))).astype(np.intp)  # which are to stay as they are
        self.moments, gaps = np.hstack([self.moments, margins]), np.append(gaps, np.zeros(len(real.own)))
        first, second = self._moments(block, everyone, draws)
        gaps = np.append(gaps, -(first[len(gaps) :] + second[len(gaps) :]).mean(axis=1) / 2)
        self.tilt = Tilt.fit(first, changes := second - first, gaps, np.pad(caution, (0, len(gaps) - len(caution))))
        return np.where(rng.random(len(block.rows)) < self.tilt.reach * self.tilt.probabilities(changes), *draws[::-1])

    def _predictors(self, block: Block, rows: Indices | slice, rng: np.random.Generator) -> tuple[Predictors, Vector]:
        """And the rows' positions for systematic sampling."""
        columns, count = [block.encoded[j].take(rows) for j in self.predictors], len(block.rows[rows, 0])
        x = Predictors.of(columns, count, len(block.encoders[self.column].points))
        return x, sort_positions([each.strata for each in columns], count, rng)

    def _untilted(self, block: Block, rows: Indices | slice, rng: np.random.Generator) -> Vector:
        values = self.model.draw(*self._predictors(block, rows, rng), rng)
        return self.table.draw(block.rows[rows, self.table.source], values, rng) if self.table else values

    def _moments(self, block: Block, rows: Indices | slice, draws: list[Vector]) -> list[np.ndarray]:
        """For each draw, (moments, rows): the products of scores, and then the analyses' equations."""
        (own, one, other), earlier, found = self.moments, block.scored[:, rows], []
        crossed = earlier[one] * earlier[other]
        for values in draws:
            parts = [block.scores[self.column].of(values, block.fields[self.column], with_square=True)[own] * crossed]
            if self.analyses:
                table = block.rows[rows].copy()
                table[:, self.column] = values
                extended = block.extension.of(table)
                parts += [analysis.equations(extended, block.fields) for analysis in self.analyses]
            found.append(np.vstack(parts) if self.analyses else parts[0])
        return found
