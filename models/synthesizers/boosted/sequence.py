"""The default synthesizer: the columns one after another, each drawn given those before it.

A small network learns what is smooth, and boosted trees what is sharp. Both stop early on rows held out from them, so
they learn what people share and not who they are.
"""

import json
from pathlib import Path

import numpy as np
from pydantic import Field

from ....core.encoding import Matrix
from ....core.parallel import Progress, in_parallel, quietly
from ....schemas.spec.section import Section
from ..base import Synthesizer
from ..dependencies import Recode, find_recodes
from ..stored import Fitted
from .chances import line_up
from .column import ColumnModel
from .earlier import Earlier, Seen, View
from .predictors import choose_predictors
from .stopping import hold_out

MOST_ROWS = 100_000
"""Each column is fitted on a sample of its own, of at most this many rows."""
SURVEYED_ROWS = 20_000
BLOCK_ROWS, BLOCK_CELLS = 16_384, 2_000_000


class Step(Fitted):
    predictors: list[int]
    model: ColumnModel


class Sequence(Fitted):
    order: list[int]
    views: list[View]
    steps: dict[int, Step | Recode]


class Boosted(Synthesizer):
    class Settings(Section):
        caution: float = Field(default=0.03, ge=0, le=5)
        """Higher values stop the learning sooner: less risk, and less fidelity."""

    can_condition = True
    _sequence: Sequence

    @property
    def notes(self) -> list[str]:
        rows = 0 if self.units is None else len(self.units)
        return [f"Each column was learnt from a random {MOST_ROWS:,} of the {rows:,} training rows."] * (
            rows > MOST_ROWS
        )

    def fit(self, rows: Matrix, rng: np.random.Generator, progress: Progress = quietly) -> None:
        sources = find_recodes(rows, self.given, self.units)
        drawn = [j for j in range(len(self.fields)) if j not in self.given and j not in sources]
        order = self.given + [j for j, source in sources.items() if source in self.given]
        for column in drawn:
            order += [column, *(j for j, source in sources.items() if source == column)]
        surveyed = rows[rng.choice(len(rows), min(len(rows), SURVEYED_ROWS), replace=False)]
        self._sequence = Sequence(
            order=order,
            views=[View.fit(values, field) for values, field in zip(surveyed.T, self.fields, strict=True)],
            steps={j: Recode.fit(rows, source, j) for j, source in sources.items()},
        )
        places = choose_predictors((self._seen(surveyed[:, j], j) for j in order), len(order))
        units = np.arange(len(rows)) if self.units is None else self.units
        streams = dict(zip(drawn, rng.spawn(len(drawn)), strict=True))

        def fit_column(column: int) -> Step:
            own, predictors = streams[column], [order[place] for place in places[order.index(column)]]
            sample = own.choice(len(rows), min(len(rows), MOST_ROWS), replace=False)
            earlier = Earlier.of([self._seen(rows[sample, j], j) for j in predictors], len(sample))
            stopping = hold_out(units[sample], self.settings.caution, own)
            model = ColumnModel.fit(earlier, rows[sample, column], stopping, self.fields[column], own)
            return Step(predictors=predictors, model=model)

        self._sequence.steps |= dict(zip(drawn, in_parallel(fit_column, drawn, progress), strict=True))

    def sample(self, count: int, rng: np.random.Generator, given: Matrix | None = None) -> Matrix:
        rows = np.zeros((count, len(self.fields)))
        if given is not None:
            rows[:, self.given] = given
        size = min(BLOCK_ROWS, BLOCK_CELLS // len(self.fields))
        blocks = [rows[start : start + size] for start in range(0, count, size)]
        in_parallel(lambda work: self._fill(*work), zip(blocks, rng.spawn(len(blocks)), strict=True))
        return rows

    def _fill(self, rows: Matrix, rng: np.random.Generator) -> None:
        seen: dict[int, Seen] = {}
        for column, own in zip(self._sequence.order, rng.spawn(len(self.fields)), strict=True):
            match self._sequence.steps.get(column):
                case Recode() as recode:
                    rows[:, column] = recode.look_up(rows)
                case Step(predictors=predictors, model=model):
                    columns = [seen[j] for j in predictors]
                    places = line_up([each.cells for each in columns], len(rows), own)
                    rows[:, column] = model.draw(Earlier.of(columns, len(rows)), places, own)
            seen[column] = self._seen(rows[:, column], column)

    def save(self, folder: Path) -> None:
        (folder / "boosted.json").write_text(json.dumps(self._sequence.model_dump()))

    def restore(self, folder: Path) -> None:
        self._sequence = Sequence.model_validate(json.loads((folder / "boosted.json").read_text()))

    def _seen(self, values: np.ndarray, column: int) -> Seen:
        return self._sequence.views[column].of(values, self.fields[column])
