"""Pre-treatment, the one step that reads the real table. It hands on working rows, and what it has learnt."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from ...core.dataset import Dataset
from ...core.encoding import Encoding, Matrix, Vector
from ...core.streams import stream
from ...schemas.rules.skips import skipped
from ..editing.repair import Repair
from ..synthesizers.dependencies import FunctionalDependency, find_dependencies
from ..synthesizers.donors import DonorTree
from .households import Layout
from .identifiers import Identifiers
from .postprocessing import PostProcessing
from .protection import Protection
from .reparametrisation import Constraints, Reparametrisation

MOST_DONORS = 20_000
"""More would slow the tree, and hardly change which level a rare row takes."""


class PreTreatment:
    """Takes the domain from the spec, and learns nothing. A method with a formal guarantee needs that."""

    def __init__(
        self,
        dataset: Dataset,
        min_units: int,
        strata: Collection[str] = (),
        kept: Collection[str] = (),
        encoding: Encoding | None = None,
    ) -> None:
        """`strata`, and the columns of which the file keeps real cells, are working columns as they stand."""
        self._dataset, self.encoding = dataset, encoding or Encoding.declared(dataset.rows.schema, dataset.columns)
        self.rows, self.working = self.encoding.encode(dataset.rows), Reparametrisation(self.encoding)
        self.layout = self._released_layout = self._find_layout()
        self.notes: list[str] = []

    def apply(self, rng: np.random.Generator) -> Matrix:
        """The real rows as a synthesizer may see them."""
        return self.rows

    def postprocessing(self) -> PostProcessing:
        columns, no_rows = self._dataset.columns, self._dataset.rows.clear()
        repair = Repair(self.encoding.decode(self.rows[:0]), columns, self.encoding)
        return self._postprocessing(Protection(), repair, Identifiers(no_rows, columns))

    def _postprocessing(self, protection: Protection, repair: Repair, identifiers: Identifiers) -> PostProcessing:
        columns, layouts = self._dataset.columns, (self.layout, self._released_layout)
        return PostProcessing(self.encoding, columns, self.working, protection, repair, identifiers, *layouts)

    def _find_layout(self) -> Layout | None:
        households = self._dataset.households
        return None if households is None else Layout(self.rows, households)


class RareValueTreatment(PreTreatment):
    """The threshold rule: a level that few units hold gives way to a donor's, and each number's tails are pooled.

    It applies to the working columns, from which the structure that the data show has been taken out.
    """

    def __init__(
        self, dataset: Dataset, min_units: int, strata: Collection[str] = (), kept: Collection[str] = ()
    ) -> None:
        super().__init__(dataset, min_units, strata, kept, Encoding.fit(dataset.rows, dataset.columns))
        names, layout = self.encoding.names, self.layout
        counted = [names[j] for j in layout.counted] if layout else []
        shared = [names[j] for j in layout.shared] if layout else []
        constraints = Constraints([*strata, *counted], kept, shared)
        self.working, self.rows = Reparametrisation.learn(self.rows, self.encoding, dataset, min_units, constraints)
        if not self.working.changes_nothing:
            self.layout = self._find_layout()
        self._min_units, self._fields = min_units, self.working.fields
        self._protection = Protection.learn(self.rows, self._fields, dataset.units, min_units)
        self.notes = self.working.notes + self._protection.notes

    def apply(self, rng: np.random.Generator) -> Matrix:
        rows, smoothers = self.rows.copy(), self._protection.smoothers
        for j in sorted(range(len(self._fields)), key=self._sources.__contains__):
            if j in self._sources:  # a dependent column follows its source, or impossible pairs would appear
                rows[:, j] = FunctionalDependency.fit(self.rows, self._sources[j], j).look_up(rows)
            values, held = rows[:, j], self._fields[j].is_amount(rows[:, j])
            if self._fields[j].is_category:
                self._replace_rare_levels(values, j, rng)
            else:
                values[held] = smoothers[j].pool_tails(values[held]) if j in smoothers else np.nan
        return rows

    def postprocessing(self) -> PostProcessing:
        real, columns = self._dataset.rows, self._dataset.columns
        answered = [name for name, rows in skipped(real, columns).items() if (real[name].is_null() == rows).all()]
        # Nested codes are learnt from the rows as the synthesizer sees them, so that no rare level comes back that way.
        nests = any(rule.tree.verb == "within" for column in columns.values() for rule in column.edit_rules)
        rng, no_rows = stream("nests"), np.empty((0, len(self.encoding.fields)))
        treated = self.encoding.decode(self.working.invert(self.apply(rng), rng)[0] if nests else no_rows)
        repair = Repair(treated, columns, self.encoding, answered)
        return self._postprocessing(self._protection, repair, Identifiers(real, columns))

    @cached_property
    def _sources(self) -> dict[int, int]:
        return find_dependencies(self.rows, [], self._dataset.units)

    def _replace_rare_levels(self, values: Vector, column: int, rng: np.random.Generator) -> None:
        rare = np.isin(values, self._protection.rare_levels[column])
        donors = rng.permutation(np.flatnonzero(~rare & ~np.isnan(values)))[:MOST_DONORS]
        if not len(donors):
            values[rare] = np.nan
        elif rare.any():
            known, asked = (np.delete(self.rows[part], column, axis=1) for part in (donors, rare))
            tree = DonorTree.fit(known, values[donors], self._fields[column], 4 * self._min_units, rng)
            values[rare] = tree.draw(asked, rng)
