"""Files with one row for each real one: partial synthesis (Little 1993), and reconstruction by an autoencoder."""

from abc import abstractmethod

import numpy as np
import polars as pl

from ...core.columns import modelled, with_role
from ...core.dataset import Dataset
from ...core.encoding import Indices, Mask, Matrix
from ...core.parallel import Progress, quietly
from ...core.streams import stream
from ...core.units import class_sizes
from ...schemas.release import kinds
from ...schemas.release.candidate import Candidate
from ..survey.strata import Population
from ..survey.weights import WeightTargets
from ..synthesis.flat import Flat, draw
from ..synthesis.moment_matching import match_moments
from ..synthesis.pretreatment import PreTreatment
from ..synthesizers.declared import Declared
from .synthesized import Synthesized

LEAST_KEPT = 0.99
"""The share of rows that must meet the edit rules. One that does not cannot be drawn again, and is left out."""


class RowLinked(Synthesized):
    def generate(
        self, rng: np.random.Generator, population: Population | None = None, progress: Progress = quietly
    ) -> Candidate:
        # Two files that are given one seed must not get one order, or they could be laid side by side.
        own = stream(int(rng.integers(2**63)), self._encoding.names, self._replaced.sum(axis=0).tolist())
        link, units = self._shuffled(own)
        rows = self._replace(self._real.apply(own)[link], self._working.working_cells(self._replaced[link]), own)
        table, is_sound, _ = self._postprocessing.apply(rows, units, self._replaced[link], own)
        if is_sound.mean() < LEAST_KEPT:
            raise self._postprocessing.failure()
        link, units = link[is_sound], np.unique(units[is_sound], return_inverse=True)[1]
        totals = population.weights if population else None
        targets = WeightTargets(units, np.zeros_like(units), totals, self._settings.totals)
        tables, unscaled = self._postprocessing.finish(table.filter(is_sound), targets, rng)
        due = pl.DataFrame(self._replaced[link], self._encoding.names, orient="row") if self._settings.partial else None
        return Candidate(tables, self.kind, link, unscaled, due)

    def _structured(self, dataset: Dataset, treatment: PreTreatment, declared: Declared) -> Flat:
        households, self._real, self._replaced = dataset.households, treatment, self._cells_to_replace(dataset)
        self._groups = np.arange(dataset.rows.height) if households is None else households
        self._given = np.flatnonzero(~self._working.working_cells(self._replaced).any(axis=0)).tolist()
        self._flat = Flat(self._synthesizer, self._working.fields, self._given + self._strata, dataset.units, declared)
        return self._flat

    def _shuffled(self, rng: np.random.Generator) -> tuple[Indices, Indices]:
        """Each row's place in the real table, and its household. One of a rare size is left out."""
        units = rng.permutation(self._groups.max() + 1)[self._groups]
        link = np.argsort(units, kind="stable")
        if self._layout:
            link = link[np.isin(np.bincount(units)[units[link]], self._layout.common_sizes(self._settings.min_units))]
        return link, units[link]

    def _cells_to_replace(self, dataset: Dataset) -> Mask:
        """(rows, fields)"""
        return np.broadcast_to(True, (dataset.rows.height, len(self._encoding.fields)))

    @abstractmethod
    def _replace(self, real: Matrix, replaced: Mask, rng: np.random.Generator) -> Matrix: ...


class PartiallySynthetic(RowLinked):
    kind = kinds.PARTIAL

    def _kept(self, dataset: Dataset) -> list[str]:
        partial = self._settings.partial
        assert partial
        replaced = (partial.columns or with_role(dataset.columns, "key")) if partial.rows == "all" else []
        return [name for name in modelled(dataset.columns) if name not in replaced]

    def _cells_to_replace(self, dataset: Dataset) -> Mask:
        partial = self._settings.partial
        assert partial
        keys = [name for name in with_role(dataset.columns, "key") if name in self._encoding.names]
        rows, units = np.ones(dataset.rows.height, dtype=bool), dataset.units
        if partial.rows == "risky":
            rows = class_sizes(dataset.rows.select(keys), units) < self._settings.min_units
            rows = np.isin(units, units[rows])  # a household's shared keys can only change for all of its members
        return np.outer(rows, np.isin(self._encoding.names, partial.columns or keys))

    def _replace(self, real: Matrix, replaced: Mask, rng: np.random.Generator) -> Matrix:
        chosen = replaced.any(axis=1)
        real[chosen] = draw(self._flat.synthesizer, real[chosen][:, self._given], rng)
        return real


class Reconstructed(RowLinked):
    kind = kinds.RECONSTRUCTED

    def _replace(self, real: Matrix, replaced: Mask, rng: np.random.Generator) -> Matrix:
        """In a hybrid, two amounts are averaged, and any other cell is the real one with that probability."""
        made = self._flat.synthesizer.reconstruct(real, rng)
        share, fields = self._settings.hybrid, self._working.fields
        rows = np.where(rng.random(real.shape) < share, real, made)
        for j, field in enumerate(fields):
            if not field.is_category:
                both = field.is_amount(real[:, j]) & field.is_amount(made[:, j])
                rows[both, j] = share * real[both, j] + (1 - share) * made[both, j]
        return match_moments(rows, self._real.apply(rng), fields) if self._settings.calibrate else rows
