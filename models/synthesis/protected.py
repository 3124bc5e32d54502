"""The one wrapper that every synthesizer runs in: it encodes, draws, protects, repairs and weights."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ...core.columns import Columns, check_names, modelled, with_role
from ...core.encoding import Encoding, Indices, Matrix
from ...core.errors import InputError
from ...core.parallel import Progress, quietly
from ...core.streams import seed_or_random, stream
from ...core.units import find_units, number_households
from ...schemas.release.candidate import Candidate
from ...schemas.spec.policy import Policy
from ...schemas.spec.section import Method
from ...schemas.spec.synthesis import Synthesis
from ...schemas.validation.set_aside import set_aside
from ..survey.strata import Population
from ..survey.weights import WeightTargets, scale_weights
from .flat import People, draw
from .households import Households, Layout
from .identifiers import with_new_identifiers
from .partial import blend, cells_to_replace
from .postprocessing import Finishing
from .pretreatment import Protection

FEWEST_UNITS = 100
MOST_ROUNDS = 12
CELLS_AT_ONCE = 8_000_000


class Protected:
    """A synthesizer for one confidential table, whose rows meet the edit rules."""

    def __init__(self, table: pl.DataFrame, columns: Columns, method: Method, settings: Synthesis) -> None:
        check_names(table.columns)
        if not modelled(columns):
            raise InputError("Every column is an identifier or dropped, so nothing is left to synthesize.")
        if problems := list(settings.problems(columns)):
            raise InputError(*problems)
        self.units, self._households = find_units(table, columns), number_households(table, columns)
        self.units.require(FEWEST_UNITS)
        units = self.units.numbers
        self._table, self._columns, self._settings = _design_of(table, columns, settings), columns, settings
        self._encoding = encoding = Encoding.fit(table, columns)
        rows = encoding.encode(table)
        self._protection = Protection(rows, encoding.fields, units, settings.min_units)
        self._layout = None if self._households is None else Layout(rows, self._households)
        self._finishing = Finishing(table, encoding, columns, self._protection, self._layout)

        self._given = [encoding.names.index(name) for name in settings.strata]
        self._replaced = cells_to_replace(table, columns, encoding, settings)
        if settings.partial:
            self._given = np.flatnonzero(~self._replaced.any(axis=0)).tolist()
        self._people = People(method, encoding.fields, self._given, units)
        if settings.hybrid and not self._people.method.reconstructs:
            raise InputError(
                "synthesis.hybrid: it needs a method that reconstructs: {name: vae, output: reconstructed}."
            )
        self._is_linked = bool(settings.partial) or self._people.method.reconstructs
        self._plan: People | Households = self._people
        if self._layout and not self._is_linked:
            self._plan = Households(method, encoding.fields, self._given, self._layout, settings.min_units)

    @property
    def notes(self) -> list[str]:
        """What protection and repair have changed, without any cell value."""
        replaced = [name for name, column in self._columns.items() if column.identifies and not column.drop]
        notes = [f"{name}: an identifier, replaced by serial numbers." for name in replaced]
        return notes + self._protection.notes + self._plan.notes + self._finishing.notes

    def fit(self, rng: np.random.Generator, progress: Progress = quietly) -> None:
        concealing, fitting = rng.spawn(2)
        self._plan.fit(self._protection.concealed(concealing), fitting, progress)

    def save(self, folder: Path) -> None:
        self._plan.save(folder)

    def restore(self, folder: Path) -> None:
        """Takes the place of `fit`, on a wrapper made from the same table and settings."""
        self._plan.restore(folder)

    def sample(self, size: int | Population, rng: np.random.Generator, progress: Progress = quietly) -> Candidate:
        """A number of rows, or as many as a population has. A row-linked file has one row for each real one."""
        population = size if isinstance(size, Population) else self._own_population(size)
        link = replaced = None
        if self._is_linked:
            table, units, link = self._from_real_rows(rng)
            strata = np.zeros(table.height, dtype=np.intp)
            replaced = (
                pl.DataFrame(self._replaced[link], self._encoding.names, orient="row")
                if self._settings.partial
                else None
            )
        else:
            population = self._drawable(population)
            table, units, strata = self._new_rows(population, rng, progress)
        table = with_new_identifiers(
            table, self._table, self._columns, dict.fromkeys(with_role(self._columns, "household"), units)
        )
        scaling = WeightTargets(units, strata, population.weights, self._settings.totals)
        scaled = scale_weights(table, self._columns, self._encoding, scaling, rng)
        unscaled = [] if scaled is table else [table]
        return Candidate([scaled], "synthetic" if link is None else "row_linked", link, unscaled, replaced)

    def _drawable(self, population: Population) -> Population:
        """Without the strata whose levels too few of this table's units hold."""
        if not self._given:
            return population
        codes = np.zeros((population.strata.height, len(self._encoding.fields)))
        codes[:, self._given] = self._encoding.only(self._given).encode(population.strata)
        unseen = codes >= [field.levels or 0 for field in self._encoding.fields]
        withheld = (unseen | self._protection.is_rare_level(codes))[:, self._given]
        return population.only(withheld.sum(axis=1) == 0)

    def _own_population(self, count: int) -> Population:
        population = Population.of(self._table, self._columns, self._settings.model_copy(update={"rows": count}))
        # At the table's own size, the drawn weights already add up to its total, but for sampling error.
        is_own_size = self._is_linked or (count == self._table.height and not self._settings.stratum_rows)
        return replace(population, weights=None) if is_own_size else population

    def _new_rows(
        self, population: Population, rng: np.random.Generator, progress: Progress
    ) -> tuple[pl.DataFrame, Indices, Indices]:
        """The table, and each row's unit and stratum. A unit that cannot be repaired gives way to another."""
        strata = self._encoding.only(self._given).encode(population.strata) if self._given else np.empty((1, 0))
        wanted, tables, unit_sizes, in_strata = population.rows.copy(), [], [], []
        free = ~np.isin(np.arange(len(self._encoding.fields)), self._given)
        parts = 1 + int(wanted.sum()) * len(free) // CELLS_AT_ONCE
        # A large file is drawn in parts, each with its share of every stratum. Later rounds replace what was lost.
        for left in range(parts, 1 - MOST_ROUNDS, -1):
            rows, stratum, units = self._plan.sample(strata, -(-wanted // max(left, 1)), rng)
            if len(rows):
                rows = self._calibrated(rows, rng) if left > 0 else rows
                table, failed = self._finishing.finish(rows, units, free, rng)
                sound = ~np.isin(units, units[failed])
                tables.append(table.filter(sound))
                unit_sizes.append(np.unique(units[sound], return_counts=True)[1])
                in_strata.append(stratum[sound])
                wanted -= np.bincount(stratum[sound], minlength=len(wanted))
            progress(int((population.rows - wanted).sum()), int(population.rows.sum()))
            if not wanted.any():
                break
        # Households may not fit a count exactly, as when all have two members and the count is odd.
        if not tables or wanted.max() >= (self._layout.sizes.max() if self._layout else 1):
            raise self._finishing.failure()
        sizes = np.concatenate(unit_sizes)
        units = rng.permutation(len(sizes)).repeat(sizes)
        order = np.argsort(units, kind="stable")
        # Column by column, so that the file is never held twice.
        shuffled = [pl.concat([table.drop_in_place(name) for table in tables])[order] for name in self._encoding.names]
        return pl.DataFrame(shuffled), units[order], np.concatenate(in_strata)[order]

    def _from_real_rows(self, rng: np.random.Generator) -> tuple[pl.DataFrame, Indices, Indices]:
        # Two files that are given one seed must not get one order, or they could be laid side by side.
        rng = stream(int(rng.integers(2**63)), self._encoding.names, self._replaced.sum(axis=0).tolist())
        groups = np.arange(self._table.height) if self._households is None else self._households
        units = rng.permutation(groups.max() + 1)[groups]
        link = np.argsort(units, kind="stable")
        if self._layout:
            link = link[np.isin(np.bincount(units)[units[link]], self._layout.common_sizes(self._settings.min_units))]
        real, units, free = self._protection.concealed(rng)[link], units[link], self._replaced[link]
        if self._settings.partial:
            rows, chosen = real.copy(), free.any(axis=1)
            rows[chosen] = draw(self._people.method, real[chosen][:, self._given], rng)
        else:
            rows = self._people.method.reconstruct(real, rng)
            rows = self._calibrated(blend(real, rows, self._encoding.fields, self._settings.hybrid, rng), rng)
        table, failed = self._finishing.finish(rows, units, free, rng)
        sound = ~np.isin(units, units[failed])
        if sound.mean() < 0.99:
            raise self._finishing.failure()
        return table.filter(sound), np.unique(units[sound], return_inverse=True)[1], link[sound]

    def _calibrated(self, rows: Matrix, rng: np.random.Generator) -> Matrix:
        if not self._settings.calibrate:
            return rows
        from .moment_matching import calibrate

        return calibrate(rows, self._protection.concealed(rng), self._encoding.fields)


def synthesize(
    table: pl.DataFrame,
    columns: Columns | None = None,
    method: str | dict[str, Any] | Method = "boosted",
    rows: int | None = None,
    seed: int | None = None,
    most_set_aside: float = Policy().most_set_aside,
    **settings: Any,
) -> pl.DataFrame:
    """A protected synthetic table that has NOT been through the gate.

    Without `columns`, they are drafted as `synthgate init` would. `settings` are the keys of a spec's `synthesis`.
    """
    from ...schemas.drafting import draft_columns, refuse_undeclared_identifiers, withholding_notes

    checked = Synthesis.parse({"methods": [method], "rows": rows, **settings}, "synthesis")
    if checked.copies > 1:
        raise InputError("synthesize makes one table. Call it once for each copy, or use a release flow.")
    table = table.fill_nan(None)
    sound = table.filter(set_aside(table, columns, most_set_aside).sound) if columns else table
    if columns:
        refuse_undeclared_identifiers(table, columns)
    else:
        for note in withholding_notes(table, columns := draft_columns(table)):
            warnings.warn(note, stacklevel=3)
    model = Protected(sound, columns, checked.methods[0], checked)
    seed = seed_or_random(seed)
    model.fit(stream(seed, "train"))
    return model.sample(rows or table.height, stream(seed, "synthesize")).tables[0]


def _design_of(table: pl.DataFrame, columns: Columns, settings: Synthesis) -> pl.DataFrame:
    """The ids, weights and strata. Other columns keep only their place, since the encoded rows hold their cells."""
    needed = {*settings.strata, *with_role(columns, "weight"), *(name for name in columns if columns[name].identifies)}
    return table.with_columns(pl.lit(None).alias(name) for name in table.columns if name not in needed)
