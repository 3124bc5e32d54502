"""The completed real file as a candidate: imputed cells flagged, identifiers replaced, rows shuffled, keys masked."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from ...core.columns import Columns, modelled, with_role
from ...core.encoding import Encoding, Indices
from ...core.errors import InputError
from ...core.units import find_units, number_groups
from ...schemas.release.candidate import Candidate
from ...schemas.rules.parser import Rule
from ...schemas.spec.columns import Column
from ...schemas.spec.imputation import ImputedRelease
from ...schemas.spec.section import did_you_mean
from ..masking.steps import blank, mask_column, suppress
from ..synthesis.identifiers import with_new_identifiers
from ..synthesis.smoothing import Blur, count_units

FLAG = "{}_imputed"


class ImputedFile(NamedTuple):
    candidate: Candidate
    columns: dict[str, Column]
    """Describes the candidate, whose flags and recoded columns the spec does not."""
    notes: list[str]
    """What was changed, in words and counts."""


def check_imputed_release(columns: Columns, settings: ImputedRelease) -> None:
    if problems := list(_problems(columns, settings)):
        raise InputError(*problems)


def make_imputed_release(
    real: pl.DataFrame,
    completed: pl.DataFrame,
    columns: Columns,
    settings: ImputedRelease,
    min_units: int,
    rng: np.random.Generator,
) -> ImputedFile:
    """`real` is the whole table as ingested, and `completed` the same rows after imputation."""
    check_imputed_release(columns, settings)
    found = find_units(real, columns)
    units = rng.permutation(found.count)[found.numbers]
    table, described = completed, {name: column for name, column in columns.items() if not column.drop}
    for name, masking in settings.mask.items():
        series, described[name] = mask_column(table[name], columns[name], masking)
        table = table.with_columns(series)
    notes = [f"{name}: {_treatment(name, settings)}." for name in settings.mask]
    table, protected = _protect(table, described, units, min_units)
    notes += protected
    if settings.suppress_below:
        keys = pl.DataFrame([table[name] for name in _keys(columns)])
        kept = suppress(keys, units, settings.suppress_below)
        lost = {series.name: series.null_count() - keys[series.name].null_count() for series in kept}
        notes += [f"{name}: {count:,} cells suppressed." for name, count in lost.items() if count]
        table = table.with_columns(kept)
    changed = {*settings.mask, *(series.name for series in table if not series.equals(completed[series.name]))}
    for name, column in described.items():
        rules = [text for text in column.rules if not changed & {name, *Rule(text).columns}]
        if lost := len(column.rules) - len(rules):
            described[name] = column.model_copy(update={"rules": rules})
            notes.append(f"{name}: protection changed cells in {lost} of its edit rules, which may no longer hold.")

    flagged = [name for name in modelled(columns) if columns[name].nonresponse]
    flags = pl.DataFrame([(real[n].is_null() & table[n].is_not_null()).alias(FLAG.format(n)) for n in flagged])
    order = np.lexsort((rng.random(len(units)), units))  # a household's rows stay together
    groups = {name: _in_order_of_appearance(number_groups(real[name])[order]) for name in found.ids}
    table = with_new_identifiers(table[order], real, columns, groups)
    for name, column in described.items():
        # A rule no longer says which cells are blank once a column that it names has been masked.
        if (rule := column.skip_rule) and set(rule.columns) & set(settings.mask):
            described[name] = column.model_copy(update={"skip_if": None})
    described |= {FLAG.format(name): Column(type="category", label=f"Whether {name} was imputed") for name in flagged}
    return ImputedFile(Candidate([table.hstack(flags[order]) if flagged else table], "imputed"), described, notes)


def _protect(table: pl.DataFrame, columns: Columns, units: Indices, min_units: int) -> tuple[pl.DataFrame, list[str]]:
    """Levels that few units hold are blanked. Extreme values give way to their mean, so that totals survive."""
    encoding, notes = Encoding.fit(table, columns), []
    for j, (field, values) in enumerate(zip(encoding.fields, encoding.encode(table).T, strict=True)):
        held, series = field.is_amount(values), table[field.name]
        if field.is_category or np.count_nonzero(np.bincount(units[held])) < min_units:
            distinct, holders = count_units(values[held], units[held])
            changed, fate = np.isin(values, distinct[holders < min_units]), "blanked"
            series = blank(series, changed)
        else:
            pooled = values.copy()
            pooled[held] = Blur(values[held], units[held], field, min_units).pool_tails(values[held])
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


def _treatment(name: str, settings: ImputedRelease) -> str:
    masking = settings.mask[name]
    return "levels merged" if masking.groups else "put into bands" if masking.bands else "top- or bottom-coded"


def _problems(columns: Columns, settings: ImputedRelease) -> Iterator[str]:
    usable = modelled(columns)
    if not _keys(columns):
        yield "imputation.release: real records are judged by their keys. Give `role: key` to what outsiders know."
    for name in usable:
        if columns[name].nonresponse and FLAG.format(name) in columns:
            yield f"columns.{FLAG.format(name)}: the flag of {name} needs this name. Rename the column."
    for name, masking in settings.mask.items():
        place = f"imputation.release.mask.{name}"
        if name not in usable:
            yield f"{place}: not a released column.{did_you_mean(name, usable) or ' Name one that is.'}"
        elif masking.groups and columns[name].type != "category":
            yield f"{place}: only a category has groups. Use bands, top or bottom."
        elif not masking.groups and not columns[name].is_number:
            yield f"{place}: bands, top and bottom are for numbers. Use groups."
        elif (levels := columns[name].levels) and any(set(group) - set(levels) for group in masking.groups.values()):
            yield f"{place}: a group lists a level that the column does not have. Check its spelling."
