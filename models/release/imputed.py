"""The completed real file as a candidate: imputed cells flagged, identifiers replaced, rows shuffled, keys masked."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ...core.columns import Columns, modelled, with_role
from ...core.dataset import Dataset
from ...core.encoding import Encoding, Indices
from ...core.errors import InputError
from ...core.parallel import Progress, quietly
from ...core.units import number_groups
from ...schemas.recoding.columns import mask_column
from ...schemas.release import kinds
from ...schemas.release.candidate import Candidate
from ...schemas.rules.parser import Rule
from ...schemas.spec.columns import Column
from ...schemas.spec.imputation import ImputedRelease
from ...schemas.spec.masking import mask_problems
from ..imputation.nonresponse import were_imputed
from ..masking.steps import blank, suppress
from ..survey.strata import Population
from ..synthesis.identifiers import Identifiers
from ..synthesis.protection import Protection
from .base import ReleaseMethod

FLAG = "{}_imputed"


class ImputedRecords(ReleaseMethod):
    kind = kinds.IMPUTED

    def __init__(self, settings: ImputedRelease, min_units: int, observed: pl.DataFrame) -> None:
        """`observed` holds the rows that `fit` will be given, as they were before imputation."""
        self._settings, self._min_units, self._observed = settings, min_units, observed

    @property
    def notes(self) -> list[str]:
        return self._notes

    def fit(self, dataset: Dataset, rng: np.random.Generator, progress: Progress = quietly) -> None:
        """Masks the completed records. Nothing here is random."""
        columns, settings, completed = dataset.columns, self._settings, dataset.rows
        check_imputed_release(columns, settings)
        table, described = completed, {name: column for name, column in columns.items() if not column.drop}
        for name, masking in settings.mask.items():
            series, described[name] = mask_column(table[name], columns[name], masking)
            table = table.with_columns(series)
        table, protected = _protect(table, described, dataset.units, self._min_units)
        notes = [f"{name}: {masking.treatment}." for name, masking in settings.mask.items()] + protected
        if settings.suppress_below:
            keys = table.select(_keys(columns))
            kept = suppress(keys, dataset.units, settings.suppress_below)
            lost = {series.name: series.null_count() - keys[series.name].null_count() for series in kept}
            notes += [f"{name}: {count:,} cells suppressed." for name, count in lost.items() if count]
            table = table.with_columns(kept)
        changed = {*settings.mask, *(series.name for series in table if not series.equals(completed[series.name]))}
        for name, column in described.items():
            rules = [text for text in column.rules if not changed & {name, *Rule(text).columns}]
            if lost := len(column.rules) - len(rules):
                notes.append(f"{name}: protection changed cells in {lost} of its edit rules, which may no longer hold.")
            # A skip no longer says which cells are blank once a column that it names has been masked.
            is_masked = column.skip_rule and set(column.skip_rule.columns) & set(settings.mask)
            described[name] = column.model_copy(update={"rules": rules} | ({"skip_if": None} if is_masked else {}))
        flagged = {FLAG.format(name): name for name in modelled(columns) if columns[name].nonresponse}
        self._flags = [
            (were_imputed(self._observed[name], completed[name], columns[name]) & table[name].is_not_null()).alias(flag)
            for flag, name in flagged.items()
        ]
        flags = {flag: Column(type="category", label=f"Whether {name} was imputed") for flag, name in flagged.items()}
        self._masked, self._notes, self.columns = dataset.changed(table), notes, described | flags

    def generate(
        self, rng: np.random.Generator, population: Population | None = None, progress: Progress = quietly
    ) -> Candidate:
        masked, observed = self._masked, self._observed
        units = rng.permutation(masked.unit_count)[masked.units]
        order = np.lexsort((rng.random(len(units)), units))  # a household's rows stay together
        groups = {name: _in_order_of_appearance(number_groups(observed[name])[order]) for name in masked.unit.ids}
        table = Identifiers(observed, masked.columns).apply(masked.rows[order], groups)
        return Candidate([table.with_columns(flag.gather(order) for flag in self._flags)], self.kind)


def check_imputed_release(columns: Columns, settings: ImputedRelease) -> None:
    if problems := list(_problems(columns, settings)):
        raise InputError(*problems)


def _protect(table: pl.DataFrame, columns: Columns, units: Indices, min_units: int) -> tuple[pl.DataFrame, list[str]]:
    """Levels that few units hold are blanked. Extreme values give way to their mean, so that totals survive."""
    encoding, notes = Encoding.fit(table, columns), []
    protection = Protection.learn(rows := encoding.encode(table), encoding.fields, units, min_units)
    for j, (field, values) in enumerate(zip(encoding.fields, rows.T, strict=True)):
        held, series = field.is_amount(values), table[field.name]
        if j not in protection.smoothers:
            changed, fate = np.isin(values, protection.rare_levels[j]) if field.is_category else held, "blanked"
            series = blank(series, changed)
        else:
            pooled = values.copy()
            pooled[held] = protection.smoothers[j].pool_tails(values[held])
            changed, fate = held & (pooled != values), "pooled"
            series = encoding.only([j]).decode(pooled[:, None]).to_series().zip_with(pl.Series(changed), series)
        if changed.any():
            notes.append(f"{field.name}: {changed.sum():,} rare or extreme values {fate}.")
            table = table.with_columns(series)
    return table, notes


def _in_order_of_appearance(groups: Indices) -> Indices:
    """So that the new numbers say nothing of the order of the real ids."""
    return np.argsort(np.argsort(np.unique(groups, return_index=True)[1]))[groups]


def _keys(columns: Columns) -> list[str]:
    return [name for name in with_role(columns, "key") if name in modelled(columns)]


def _problems(columns: Columns, settings: ImputedRelease) -> Iterator[str]:
    usable = modelled(columns)
    if not _keys(columns):
        yield "imputation.release: real records are judged by their keys. Give `role: key` to what outsiders know."
    for name in usable:
        if columns[name].nonresponse and FLAG.format(name) in columns:
            yield f"columns.{FLAG.format(name)}: the flag of {name} needs this name. Rename the column."
    yield from mask_problems(settings.mask, columns, "imputation.release")
