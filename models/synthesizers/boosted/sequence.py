"""Sequential conditional synthesis, as in Reiter (2005): each column is drawn given those before it.

This is the default synthesizer. A small network learns what is smooth, and boosted trees what is sharp. Both stop early
on validation units, so they learn what people share and not who they are.
"""

import json
from pathlib import Path

import numpy as np
from pydantic import Field

from ....core.encoding import Matrix
from ....core.parallel import Progress, in_parallel, quietly
from ....schemas.spec.section import Section
from ..base import Synthesizer
from ..dependencies import FunctionalDependency, find_dependencies
from ..stored import Fitted
from .bootstrap import bootstrap_weights, keyed
from .column import ColumnModel
from .predictors import ColumnEncoder, EncodedColumn, Predictors
from .probabilities import sort_positions
from .selection import choose_predictors
from .validation import Validation

MOST_ROWS = 100_000  # bounds the time: each column is fitted on a sample of its own
SURVEYED_ROWS = 20_000  # enough for the quantiles and correlations that encoding and selection need
BLOCK_ROWS, BLOCK_CELLS = 16_384, 2_000_000  # drawn at once, which bounds each thread's memory


class Conditional(Fitted):
    predictors: list[int]
    model: ColumnModel


class FittedSequence(Fitted):
    order: list[int]
    encoders: list[ColumnEncoder]
    conditionals: dict[int, Conditional | FunctionalDependency]


class Boosted(Synthesizer):
    class Settings(Section):
        caution: float = Field(default=0.03, ge=0, le=5)
        """Higher values stop the learning sooner: less risk, and less fidelity."""

    can_condition = True

    @property
    def notes(self) -> list[str]:
        rows = 0 if self.units is None else len(self.units)
        note = f"Each column was learnt from a random {MOST_ROWS:,} of the {rows:,} training rows."
        return [note] if rows > MOST_ROWS else []

    def fit(self, rows: Matrix, rng: np.random.Generator, progress: Progress = quietly) -> None:
        sources = find_dependencies(rows, self.given, self.units)
        drawn = [j for j in range(len(self.fields)) if j not in self.given and j not in sources]
        order = self.given + [j for j, source in sources.items() if source in self.given]
        for column in drawn:
            order += [column, *(j for j, source in sources.items() if source == column)]
        surveyed = rows[rng.choice(len(rows), min(len(rows), SURVEYED_ROWS), replace=False)]
        self._sequence = FittedSequence(
            order=order,
            encoders=[ColumnEncoder.fit(values, field) for values, field in zip(surveyed.T, self.fields, strict=True)],
            conditionals={j: FunctionalDependency.fit(rows, source, j) for j, source in sources.items()},
        )
        places = choose_predictors((self._encode(surveyed[:, j], j) for j in order), len(order))
        units = np.arange(len(rows)) if self.units is None else self.units
        streams = dict(zip(drawn, keyed(rng, rows).spawn(len(drawn)), strict=True))

        def fit_column(column: int) -> Conditional:
            own, predictors = streams[column], [order[place] for place in places[order.index(column)]]
            sample = own.choice(len(rows), min(len(rows), MOST_ROWS), replace=False)
            x = Predictors.of([self._encode(rows[sample, j], j) for j in predictors], len(sample))
            validation = Validation.split(units[sample], self.settings.caution, own)
            weights = bootstrap_weights(rows[sample, column], units[sample], own)
            model = ColumnModel.fit(x, rows[sample, column], weights, validation, self.fields[column], own)
            return Conditional(predictors=predictors, model=model)

        self._sequence.conditionals |= dict(zip(drawn, in_parallel(fit_column, drawn, progress), strict=True))

    def sample(self, count: int, rng: np.random.Generator, given: Matrix | None = None) -> Matrix:
        rows = np.zeros((count, len(self.fields)))
        if given is not None:
            rows[:, self.given] = given
        size = min(BLOCK_ROWS, BLOCK_CELLS // len(self.fields))
        blocks = [rows[start : start + size] for start in range(0, count, size)]
        in_parallel(lambda work: self._fill(*work), zip(blocks, rng.spawn(len(blocks)), strict=True))
        return rows

    def _fill(self, rows: Matrix, rng: np.random.Generator) -> None:
        encoded: dict[int, EncodedColumn] = {}
        for column, own in zip(self._sequence.order, rng.spawn(len(self.fields)), strict=True):
            match self._sequence.conditionals.get(column):
                case FunctionalDependency() as dependency:
                    rows[:, column] = dependency.look_up(rows)
                case Conditional(predictors=predictors, model=model):
                    columns = [encoded[j] for j in predictors]
                    positions = sort_positions([each.strata for each in columns], len(rows), own)
                    rows[:, column] = model.draw(Predictors.of(columns, len(rows)), positions, own)
            encoded[column] = self._encode(rows[:, column], column)

    def save(self, folder: Path) -> None:
        (folder / "boosted.json").write_text(json.dumps(self._sequence.model_dump()))

    def restore(self, folder: Path) -> None:
        self._sequence = FittedSequence.model_validate(json.loads((folder / "boosted.json").read_text()))

    def _encode(self, values: np.ndarray, column: int) -> EncodedColumn:
        return self._sequence.encoders[column].encode(values, self.fields[column])
