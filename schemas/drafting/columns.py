"""Drafts the columns of a typed table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from ...core.columns import Columns, check_names, modelled
from ...core.encoding import as_code
from ...core.errors import InputError
from ...core.scales import as_numbers
from ...core.wordings import is_no_answer
from ..spec.columns import Column, ColumnType
from ..spec.keeping import Keep, with_unkept_dropped
from .codes import FEW_LEVELS, is_coded, special_codes
from .relations import find_relations
from .roles import is_free_text, propose_ids, propose_roles
from .scales import find_scales
from .skips import find_skips
from .withholding import withhold_identifiers


def draft_columns(
    table: pl.DataFrame, known: Mapping[str, Mapping[str, Any]] | None = None, keep: Keep = None
) -> dict[str, Column]:
    """Describes each column. `known` holds the fields of Column that the file itself gives, such as labels.

    Ids are sought in all columns, and everything else among those to `keep`.
    """
    check_names(table.columns)
    table = table.fill_nan(None)
    columns = {series.name: _draft(series, dict((known or {}).get(series.name, {}))) for series in table}
    for name, role in propose_roles(table, columns, keep).items():
        columns[name] = columns[name].model_copy(update={"role": role})
    columns = withhold_identifiers(table, columns)
    if keep is not None:  # again, since a kept column may restore an id that is now dropped
        columns = withhold_identifiers(table, with_unkept_dropped(columns, keep))
    for name in modelled(columns):
        if columns[name].is_number and (guessed := special_codes(table, columns, name)):
            codes = sorted({*columns[name].special_codes, *guessed})
            columns[name] = columns[name].model_copy(update={"special_codes": codes})
    columns |= find_relations(table, columns)
    columns |= find_scales(table, columns)
    for name, rule in find_skips(table, columns).items():
        columns[name] = columns[name].model_copy(update={"skip_if": rule})
    return columns


def with_unlisted(table: pl.DataFrame, listed: Columns) -> dict[str, Column]:
    """All the table's columns. Those that a spec with `keep` leaves unlisted are dropped, and their ids are found as
    in a draft, so that leaving a column out can lose neither the unit nor a link to an earlier release.
    """
    columns = {name: column for name, column in listed.items() if name in table.columns}
    if not (unlisted := [name for name in table.columns if name not in listed]):
        return columns
    table = table.fill_nan(None)
    drafted = {series.name: listed.get(series.name) or _draft(series, {}) for series in table}
    for name, role in propose_ids(table.select(unlisted), drafted).items():
        drafted[name] = drafted[name].model_copy(update={"role": role})
    drafted = withhold_identifiers(table, drafted)
    return columns | with_unkept_dropped({name: drafted[name] for name in unlisted}, keep=[])


def type_of(series: pl.Series) -> ColumnType:
    """The type that a series has by its dtype alone."""
    dtype = series.dtype
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "number"
    if dtype in (pl.Date, pl.Datetime, pl.Time):
        return "date" if dtype == pl.Date else "datetime" if dtype == pl.Datetime else "time"
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean, pl.Null):
        return "category"
    raise InputError(
        f"{series.name}: a column of type {dtype.base_type()} cannot be used. Make it numbers or text, or remove it."
    )


def _draft(series: pl.Series, known: dict[str, Any]) -> Column:
    kind, observed = known.pop("type", None), series.drop_nulls()
    declared = known.pop("missing_codes", [])
    if kind == "ordinal" and not _can_be_ordinal(observed, known.get("levels"), declared):
        kind, known["levels"] = None, None
    if kind is None:
        kind = type_of(series)
        is_labelled = series.dtype.is_numeric() and _is_labelled(observed, known.get("labels", {}), declared)
        if is_labelled or (kind == "integer" and not declared and is_coded(observed)):
            kind = "category"
    if kind == "category" and not series.dtype.is_numeric() and is_free_text(observed):
        kind = "text"
    if kind in ("integer", "number"):
        known["special_codes"] = sorted(map(float, declared))
    elif kind == "category":
        known["missing_codes"] = declared
    elif kind == "ordinal":
        known["levels"] = known.get("levels") or None
        unanswered = [level for level in known["levels"] or [] if is_no_answer(level)]
        known["missing_codes"] = list(dict.fromkeys([*declared, *unanswered]))
    return Column(type=kind, **known)


def _can_be_ordinal(observed: pl.Series, levels: list[str] | None, missing: list[str]) -> bool:
    """A file may call any column ordinal: an income, or text whose order it does not give."""
    if observed.dtype.is_temporal() or (distinct := observed.unique()).len() > FEW_LEVELS + len(missing):
        return False
    codes = set(as_code(distinct)) - set(missing)
    return codes <= set(levels) if levels else not np.isnan(as_numbers(list(codes))).any()


def _is_labelled(observed: pl.Series, labels: Mapping[str, str], missing: list[str]) -> bool:
    """Labels on most codes make a category. Labels on a few, such as 98 and 99, are notes on a number."""
    if not labels:
        return False
    codes = set(observed.unique().cast(pl.String)) - set(missing)
    return len(codes & labels.keys()) > len(codes) / 2
