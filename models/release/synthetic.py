"""Full synthesis (Rubin 1993): every row is drawn anew. Once it is fitted, it keeps no real table."""

import numpy as np
import polars as pl

from ...core.dataset import Dataset
from ...core.encoding import Indices, Matrix
from ...core.parallel import Progress, quietly
from ...schemas.release import kinds
from ...schemas.release.candidate import Candidate
from ...schemas.release.standing import StandingFile
from ..survey.strata import Population
from ..survey.weights import WeightTargets
from ..synthesis.carry_over import carry_over
from ..synthesis.flat import Flat
from ..synthesis.households import Households
from ..synthesis.moment_matching import match_moments
from ..synthesis.pretreatment import PreTreatment
from ..synthesizers.declared import Declared
from .synthesized import Synthesized

MOST_ROUNDS = 18
"""Of drawing again what could not be repaired. Rules that still leave rows wanting then contradict each other."""
STRICT_ROUNDS = 6
"""In these, a row is also drawn again if a computed value lies beyond its column's limits. Later it is top-coded."""
CELLS_AT_ONCE = 8_000_000
"""64 MB of floats, of which post-processing makes a few copies."""


class FullySynthetic(Synthesized):
    kind = kinds.SYNTHETIC

    def generate(
        self,
        rng: np.random.Generator,
        population: Population | None = None,
        progress: Progress = quietly,
        standing: StandingFile | None = None,
    ) -> Candidate:
        """With a `standing` file, those of its rows that fit the new draw take the place of drawn ones."""
        population = self._drawable(population or Population.of_size(self._row_count))
        table, units, strata = self._draw(population, rng, progress)
        carried = None
        if standing:
            table, carried = carry_over(table, units, standing, self.columns, self._settings.strata, rng)
        targets = WeightTargets(units, strata, population.weights, self._settings.totals)
        tables, unscaled = self._postprocessing.finish(table, targets, rng)
        return Candidate(tables, self.kind, unscaled=unscaled, carried=carried)

    def _structured(self, dataset: Dataset, treatment: PreTreatment, declared: Declared) -> Flat | Households:
        fields, self._row_count = self._working.fields, dataset.rows.height
        self._real = treatment if self._settings.calibrate else None  # moment matching alone needs real rows again
        if self._layout:
            min_units = self._settings.min_units
            return Households(self._synthesizer, fields, self._strata, self._layout, min_units, declared)
        return Flat(self._synthesizer, fields, self._strata, dataset.units, declared)

    def _drawable(self, population: Population) -> Population:
        """Without the strata whose levels too few of the training units hold."""
        if not self._strata:
            return population
        codes = np.zeros((population.strata.height, len(self._working.fields)))
        codes[:, self._strata] = self._encoded_strata(population)
        unseen = codes >= [field.levels or 0 for field in self._working.fields]
        withheld = (unseen | self._postprocessing.protection.is_rare_level(codes))[:, self._strata]
        return population.only(withheld.sum(axis=1) == 0)

    def _encoded_strata(self, population: Population) -> Matrix:
        places = [self._encoding.names.index(name) for name in self._settings.strata]
        return self._encoding.only(places).encode(population.strata)

    def _draw(
        self, population: Population, rng: np.random.Generator, progress: Progress
    ) -> tuple[pl.DataFrame, Indices, Indices]:
        """The table, and each row's unit and stratum. A unit that cannot be repaired gives way to another."""
        strata = self._encoded_strata(population) if self._strata else np.empty((1, 0))
        wanted, tables, unit_sizes, in_strata = population.rows.copy(), [], [], []
        free = ~np.isin(self._encoding.names, self._settings.strata)
        parts = 1 + int(wanted.sum()) * len(free) // CELLS_AT_ONCE
        # A large file is drawn in parts, each with its share of every stratum. Later rounds replace what was lost.
        for left in range(parts, 1 - MOST_ROUNDS, -1):
            rows, stratum, units = self._structure.sample(strata, -(-wanted // max(left, 1)), rng)
            if len(rows):
                if self._real and left > 0:
                    rows = match_moments(rows, self._real.apply(rng), self._working.fields)
                table, is_sound, is_whole = self._postprocessing.apply(rows, units, free, rng)
                if left > -STRICT_ROUNDS:
                    is_sound &= is_whole
                tables.append(table.filter(is_sound))
                unit_sizes.append(np.unique(units[is_sound], return_counts=True)[1])
                in_strata.append(stratum[is_sound])
                wanted -= np.bincount(stratum[is_sound], minlength=len(wanted))
            progress(int((population.rows - wanted).sum()), int(population.rows.sum()))
            if not wanted.any():
                break
        # Households may not fit a count exactly, as when all have two members and the count is odd.
        if not tables or wanted.max() >= (self._layout.sizes.max() if self._layout else 1):
            raise self._postprocessing.failure()
        sizes = np.concatenate(unit_sizes)
        units = rng.permutation(len(sizes)).repeat(sizes)
        order = np.argsort(units, kind="stable")
        # Column by column, so that the file is never held twice.
        shuffled = [pl.concat([table.drop_in_place(name) for table in tables])[order] for name in self._encoding.names]
        return pl.DataFrame(shuffled), units[order], np.concatenate(in_strata)[order]
