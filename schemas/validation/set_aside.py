"""Real rows that break an edit rule are set aside and counted. A model must not learn from them."""

import numpy as np
import polars as pl

from ...core.columns import Columns, with_role
from ...core.errors import InputError, name_rows
from ...core.units import number_groups
from ..rules.edits import find_edits


def set_aside(table: pl.DataFrame, columns: Columns, most: float) -> tuple[np.ndarray, list[str]]:
    """Which rows stay, and notes. A household goes as a whole.

    More than the share `most` is an error: then the rule or the file is wrong.
    """
    broken, places = np.zeros(table.height, dtype=bool), []
    if find_edits(columns, table.schema):
        from .pandera_schema import broken_edits  # Pandera takes a second to import

        for name, rows in broken_edits(table, columns):
            broken[rows] = True
            places.append(f"{name}: broken on {name_rows(rows)}")
    if not broken.any():
        return ~broken, []
    for name in with_role(columns, "household"):
        households = number_groups(table[name])
        broken = np.isin(households, households[broken])
    count = f"{broken.sum():,} of {table.height:,} rows ({broken.mean():.1%})"
    if broken.mean() > most:
        none_left = "No row meets them all. Either a column has a new unit or coding, or the rules contradict the data."
        limit = f"At most {most:.1%} may be. Check the units, the rows and the rules, or raise policy.most_set_aside."
        advice = none_left if broken.all() else limit
        raise InputError(*(f"{place}." for place in places), f"{count} would be set aside. {advice}")
    return ~broken, [f"{count} of the source broke an edit rule and were set aside. {'; '.join(places)}."]
