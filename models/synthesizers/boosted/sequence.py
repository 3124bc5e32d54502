"""Sequential conditional synthesis, as in Reiter (2005): each column is drawn given those before it.

This is the default synthesizer. A small network learns what is smooth, and boosted trees what is sharp. Both stop early
on validation units, so they learn what people share and not who they are. That shrinks effects, so each column is
then calibrated to the relations that the data show clearly, and to the declared regressions.
"""

import json
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from ....core.encoding import Indices, Matrix
from ....core.parallel import Progress, in_parallel, quietly
from ....schemas.spec.section import Section
from ..base import Synthesizer
from ..declared import Extension
from ..dependencies import FunctionalDependency, find_dependencies
from ..stored import Fitted
from .analyses import Analysis
from .areas import AreaTable, find_areas
from .bootstrap import bootstrap_weights, keyed
from .column import ColumnModel
from .conditional import Block, Conditional
from .detail import Detail, sampled, with_every_level
from .moments import Evidence, Scored
from .ordering import leading_determinants, rank_columns, visit_sequence
from .predictors import ColumnEncoder, Predictors
from .scores import Scores
from .selection import SPARSE_PREDICTORS, choose_predictors
from .validation import Validation, gap_penalty

MOST_ROWS = 100_000  # bounds the time: each column is fitted on a sample of its own
SURVEYED_ROWS, SURVEYED_CELLS = 25_000, 4_000_000  # for quantiles, correlations and other moments
BLOCK_ROWS, BLOCK_CELLS = 16_384, 2_000_000  # drawn at once, which bounds each thread's memory
ANALYSED_ROWS = 1_000_000  # a declared regression is cheap to fit, and is judged more strictly than the rest
DRAWS_PER_ROW = 4  # calibration draws more rows than are real, so that their own error is small


class FittedSequence(Fitted):
    order: list[int]
    encoders: list[ColumnEncoder]
    scores: list[Scores]
    conditionals: dict[int, Conditional | FunctionalDependency]


class Boosted(Synthesizer):
    class Settings(Section):
        caution: float = Field(default=0.03, ge=0, le=5)
        """Higher values stop the learning sooner: less risk, and less fidelity."""
        detail: Literal["full", "smooth", "linear", "sparse", "margins"] = "full"
        """Each has fewer parameters than the one before."""
        sample: float = Field(default=1, ge=0.1, le=1)
        """The share of the units that a column learns from. Each column draws its own, so the risk is shared out."""

    can_condition = True

    @property
    def _detail(self) -> Detail:
        return Detail[self.settings.detail.upper()]

    @property
    def notes(self) -> list[str]:
        rows = 0 if self.units is None else len(self.units)
        note = f"Each column was learnt from a random {MOST_ROWS:,} of the {rows:,} training rows."
        return [note] if rows > MOST_ROWS else []

    def fit(self, rows: Matrix, rng: np.random.Generator, progress: Progress = quietly) -> None:
        units, rng = np.arange(len(rows)) if self.units is None else self.units, keyed(rng, rows)
        analysed, room = rng.permutation(len(rows))[:ANALYSED_ROWS], SURVEYED_CELLS // len(self.fields)
        surveyed = analysed[: min(SURVEYED_ROWS, room)]
        with threadpool_limits(1, "blas"):  # or the rounding, and so each choice, could depend on the threads
            analyses = self._fit_analyses(rows, units, analysed)
            involved = [one.drawn_columns(self._extension) for one in analyses]
            predictors, areas = self._arrange(rows, units, surveyed, involved)
            streams, order = dict(zip(predictors, rng.spawn(len(predictors)), strict=True)), self._sequence.order

            def fit_column(column: int) -> Conditional:
                last = [k for k, own in enumerate(involved) if max(own, key=order.index) == column]
                chosen = list(dict.fromkeys(predictors[column] + [j for k in last for j in involved[k] if j != column]))
                model, table = self._fit_model(rows, units, column, chosen, areas.get(column), streams[column])
                own = [analyses[k] for k in last]
                return Conditional(column=column, predictors=chosen, model=model, table=table, analyses=own)

            self._sequence.conditionals |= {one.column: one for one in in_parallel(fit_column, predictors, progress)}
            if self._detail > Detail.MARGINS:
                count = min(DRAWS_PER_ROW * len(rows), MOST_ROWS if analyses else SURVEYED_ROWS, room)
                caution = gap_penalty(self.settings.caution, len(np.unique(units)))
                compared = round(self.settings.sample * len(np.unique(units[surveyed])))
                evidence = Evidence(max(compared, 1), len(surveyed) / len(rows), caution, self._detail)
                self._calibrate(rows[surveyed], units[surveyed], evidence, count, rng)

    def sample(self, count: int, rng: np.random.Generator, given: Matrix | None = None) -> Matrix:
        rows = np.zeros((count, len(self.fields)))
        if given is not None:
            rows[:, self.given] = given
        size = min(BLOCK_ROWS, BLOCK_CELLS // len(self.fields))
        blocks = [rows[start : start + size] for start in range(0, count, size)]
        in_parallel(lambda work: self._fill(*work), zip(blocks, rng.spawn(len(blocks)), strict=True))
        return rows

    def save(self, folder: Path) -> None:
        (folder / "boosted.json").write_text(json.dumps(self._sequence.model_dump()))

    def restore(self, folder: Path) -> None:
        self._sequence = FittedSequence.model_validate(json.loads((folder / "boosted.json").read_text()))

    @cached_property
    def _extension(self) -> Extension:
        return Extension(self.fields, self.declared.computed)

    def _fit_analyses(self, rows: Matrix, units: Indices, sample: Indices) -> list[Analysis]:
        if not self.declared.formulas or self._detail == Detail.MARGINS:
            return []
        table, fields = self._extension.of(rows[sample]), self._extension.fields
        return [
            one for formula in self.declared.formulas if (one := Analysis.fit(formula, table, fields, units[sample]))
        ]

    def _arrange(
        self, rows: Matrix, units: Indices, sample: Indices, analyses: list[list[int]]
    ) -> tuple[dict[int, list[int]], dict[int, int]]:
        """Settles the order and the look-ups. Gives the predictors, and any area, of each column that is left."""
        sources = find_dependencies(rows, self.given, self.units)
        columns = list(zip(rows[sample].T, self.fields, strict=True))
        encoders, scores = [ColumnEncoder.fit(*one) for one in columns], [Scores.fit(*one) for one in columns]
        ranked = rank_columns(rows[sample], [one.of(*column) for one, column in zip(scores, columns, strict=True)])
        drawn = [j for j in ranked if j not in self.given and j not in sources]
        areas = find_areas(rows[sample], self.fields, units[sample], self.given, drawn)
        determinants = leading_determinants(rows[sample], drawn, sources)
        order = visit_sequence(drawn, determinants, self.given, sources, areas, analyses)
        self._sequence = FittedSequence(order=order, encoders=encoders, scores=scores, conditionals={})
        self._sequence.conditionals |= {j: FunctionalDependency.fit(rows, source, j) for j, source in sources.items()}
        if self._detail == Detail.MARGINS:
            names, filters = [field.name for field in self.fields], self.declared.filters
            return {j: [k for k in order[: order.index(j)] if names[k] in filters.get(names[j], ())] for j in drawn}, {}
        places = choose_predictors((encoders[j].encode(*columns[j]) for j in order), len(order))
        most = SPARSE_PREDICTORS if self._detail == Detail.SPARSE else None
        return {j: [order[place] for place in places[order.index(j)][:most]] for j in drawn}, areas

    def _fit_model(
        self,
        rows: Matrix,
        units: Indices,
        column: int,
        predictors: list[int],
        area: int | None,
        rng: np.random.Generator,
    ) -> tuple[ColumnModel, AreaTable | None]:
        sample, encoders = rng.choice(len(rows), min(len(rows), MOST_ROWS), replace=False), self._sequence.encoders
        is_sampled = sampled(units[sample], self.settings.sample, rng)
        sample = sample[with_every_level(is_sampled, rows[sample, column], self.fields[column])]
        weights, table = bootstrap_weights(rows[sample, column], units[sample], rng), None
        if area is not None:
            softness = 0.0 if self._detail == Detail.FULL else rng.random(len(sample))
            table, left = AreaTable.fit(
                area, rows[sample, area], rows[sample, column], units[sample], weights, softness
            )
            sample, weights = sample[left], weights[left]
        values, units = rows[sample, column], units[sample]
        encoded = [encoders[j].encode(rows[sample, j], self.fields[j]) for j in predictors]
        x = Predictors.of(encoded, len(sample), len(encoders[column].points))
        validation = Validation.split(units, self.settings.caution, self._detail, rng)
        return ColumnModel.fit(x, values, weights, validation, self.fields[column], encoders[column], rng), table

    def _calibrate(
        self, real: Matrix, units: Indices, evidence: Evidence, count: int, rng: np.random.Generator
    ) -> None:
        """Draws `count` rows, and fits each column's tilt on the way."""
        sequence, drawn = self._sequence, self._block(np.resize(real, (count, len(self.fields))))
        scored = [sequence.scores[j].of(real[:, j], self.fields[j]) for j in sequence.order]
        scored = np.vstack([np.ones((1, len(real)), dtype=np.float32), *scored])
        for column in sequence.order:
            scores, field = sequence.scores[column], self.fields[column]
            match sequence.conditionals.get(column):
                case FunctionalDependency() as dependency:
                    drawn.rows[:, column] = dependency.look_up(drawn.rows)
                    scores.standardise(drawn.rows[:, column], field)
                case Conditional() as conditional:
                    target = Scored(scored[: len(drawn.scored)], scores.of(real[:, column], field, with_square=True))
                    if not (kept := sampled(units, self.settings.sample, rng)).all() and kept.any():
                        target = Scored(target.earlier[:, kept], target.own[:, kept])
                    drawn.rows[:, column] = conditional.calibrate(drawn, target, evidence, rng)
            drawn.add(column)

    def _fill(self, rows: Matrix, rng: np.random.Generator) -> None:
        block = self._block(rows)
        for column, own in zip(self._sequence.order, rng.spawn(len(self.fields)), strict=True):
            match self._sequence.conditionals.get(column):
                case FunctionalDependency() as dependency:
                    rows[:, column] = dependency.look_up(rows)
                case Conditional() as conditional:
                    rows[:, column] = conditional.draw(block, own)
            block.add(column)

    def _block(self, rows: Matrix) -> Block:
        return Block(rows, self._extension, self._sequence.encoders, self._sequence.scores)
