"""Proposes roles, from the values where they can tell and from the names where they cannot."""

import re

import polars as pl

from ...core.columns import Columns, with_role
from ..parsing.numbers import is_whole
from ..spec.columns import Role
from ..spec.keeping import Keep
from . import names
from .names import mentions

MOST_ROWS_OF_A_UNIT = 20
"""Groups that are larger on average are no households."""
FEWEST_KEYS = 3
ROWS_JUDGED = 200_000


def is_free_text(observed: pl.Series) -> bool:
    """Most cells differ, as names, ids and remarks do."""
    if observed.dtype in (pl.Boolean, pl.Null):
        return False
    if len(observed) > ROWS_JUDGED and observed.head(ROWS_JUDGED).n_unique() < ROWS_JUDGED / 10:
        return False
    distinct = observed.n_unique()
    return distinct > max(len(observed) / 2, 5) or distinct == len(observed) > 2


def propose_ids(table: pl.DataFrame, columns: Columns) -> dict[str, Role]:
    roles: dict[str, Role] = {}
    for series in table.head(ROWS_JUDGED):
        column, observed = columns[series.name], series.drop_nulls()
        if column.type not in ("integer", "number", "category", "ordinal", "text") or len(observed) < 3:
            continue
        if "household" not in roles.values() and _is_household(observed):
            roles[series.name] = "identifier" if with_role(columns, "household") else "household"
        elif column.type == "text" or _is_named_id(observed):
            roles[series.name] = "identifier"
    return roles


def propose_roles(table: pl.DataFrame, columns: Columns, keep: Keep = None) -> dict[str, Role]:
    roles, kept = propose_ids(table, columns), [name for name in columns if keep is None or name in keep]
    roles |= {name: "weight" for name in kept if name not in roles and _is_weight(table, name, columns)}

    free = [name for name in kept if name not in roles]
    roles |= {name: "sensitive" for name in free if mentions(name, names.SENSITIVE)}
    matches = ([name for name in free if name not in roles and mentions(name, key)] for key in names.KEYS)
    keys = [min(match, key=len) for match in matches if match]
    # One or two keys would make a weaker attack than the gate's own choice.
    for name in keys if len(keys) >= FEWEST_KEYS else []:
        roles[name] = "key"
    return roles


def _is_named_id(observed: pl.Series) -> bool:
    """Even in a table too short to show how a column behaves."""
    if not mentions(observed.name, names.IDENTIFIER) or (observed.dtype.is_numeric() and not is_whole(observed)):
        return False
    return observed.n_unique() == len(observed)


def _is_household(observed: pl.Series) -> bool:
    """Small groups of rows share a value, and either the name says so or the groups are numbered in order."""
    is_named = mentions(observed.name, names.HOUSEHOLD) and (
        mentions(observed.name, names.IDENTIFIER + "|no|nr|num|number|code|key")
        or observed.name.lower() in ("household", "hh", "family", "dwelling")
    )
    if observed.dtype.is_numeric() and not is_whole(observed.head(100)):
        return False
    if not is_named and not (observed.dtype.is_numeric() and observed.is_sorted()):
        return False
    distinct = observed.n_unique()
    if not max(len(observed) / MOST_ROWS_OF_A_UNIT, 10) <= distinct < len(observed):
        return False
    if is_named:
        return True
    span = observed.cast(pl.Float64).to_numpy()[[0, -1]]
    is_dense = distinct >= max(200, 0.9 * (span[1] - span[0]))
    return bool(is_dense and distinct < 0.9 * len(observed) and not mentions(observed.name, names.COUNT))


def _is_weight(table: pl.DataFrame, name: str, columns: Columns) -> bool:
    if not columns[name].is_number or not mentions(name, names.WEIGHT) or mentions(name, names.BODY):
        return False
    if re.fullmatch(r"d?b_?(?:wg?h?t|weight)(?:lbs)?", name.lower()):  # birth weight, as health files shorten it
        return False
    could_be_a_body = name.lower() in ("weight", "wt") or mentions(name, r"wt [0-9]+")
    if could_be_a_body and any(mentions(other, r"height|ht|bmi|身長") for other in columns):
        return False
    return not table[name].has_nulls() and bool((table[name] >= 0).all()) and bool((table[name] > 0).any())
