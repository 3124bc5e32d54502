"""How a draft withholds the columns that behave like ids: as the unit to protect, or by leaving them out."""

import polars as pl

from ...core.columns import Columns
from ...core.units import FEWEST_UNITS
from ..spec.columns import Column
from . import names
from .identifiers import Suspicion, find_identifiers

SEXES = ({"m", "f"}, {"m", "w"}, {"male", "female"}, {"man", "woman"}, {"men", "women"}, {"男", "女"}, {"男性", "女性"})
MIXED = 0.25
"""The share of groups in which a personal constant varies, beyond which slips cannot explain it."""


def withhold_identifiers(table: pl.DataFrame, columns: Columns) -> dict[str, Column]:
    """The columns, such that the check before a release finds nothing more in them."""
    columns = dict(columns)
    # A new identifier changes how the others are counted, so they are judged again.
    while found := {name: one for name, one in find_identifiers(table, columns).items() if not columns[name].drop}:
        columns |= {name: columns[name].model_copy(update={"role": "identifier"}) for name in found}
        for name in [name for name, suspicion in found.items() if _is_no_unit(table, columns, name, suspicion)]:
            columns[name] = columns[name].model_copy(update={"role": None, "drop": True})
    return {name: _bare(one) if one.identifies or one.drop else one for name, one in columns.items()}


def _bare(column: Column) -> Column:
    """Without anything that quotes a value."""
    blank = {"special_codes": [], "missing_codes": [], "labels": {}, "levels": None}
    return column.model_copy(update=blank | ({"type": "category"} if column.is_category else {}))


def _is_no_unit(table: pl.DataFrame, columns: Columns, name: str, suspicion: Suspicion) -> bool:
    """Too few to be the unit, and not a person: a school, an interviewer, or perhaps no id at all."""
    if suspicion.levels >= FEWEST_UNITS or suspicion.levels == table[name].count():
        return False
    if not suspicion.is_sure and not suspicion.has_attributes:
        return True
    ids = (table[other].drop_nulls() for other, column in columns.items() if column.identifies)
    if any(1.25 * suspicion.levels < other.n_unique() < len(other) / 1.25 for other in ids):
        return True
    for constant in (series.name for series in table if series.name != name and _is_personal_constant(series)):
        groups = table.select(group=name, value=constant).drop_nulls().group_by("group").n_unique()
        if (groups["value"] > 1).sum() > MIXED * groups.height:
            return True
    return False


def _is_personal_constant(series: pl.Series) -> bool:
    if names.mentions(series.name, names.PERSONAL_CONSTANT):
        return True
    levels = series.head(1000).drop_nulls().unique()
    return len(levels) == 2 and set(levels.cast(pl.String).str.to_lowercase()) in SEXES
