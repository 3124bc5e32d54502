"""The groups that a file lacks: levels of a category that the real data has, or that the spec lists."""

from collections.abc import Mapping, Sequence

import polars as pl

from ...core.columns import Columns, modelled
from ...core.encoding import as_code

Levels = dict[str, dict[str, int]]
"""For each category, the real rows of each level. It quotes levels, so it stays in the vault."""


def real_levels(parts: Sequence[pl.DataFrame], columns: Columns) -> Levels:
    """A listed level counts even if nobody holds it, or the number that a file lacks would tell whether anyone does."""
    found = {}
    for name in (name for name in modelled(columns) if columns[name].is_category and name in parts[0].columns):
        column = columns[name]
        rows = {level: 0 for level in column.levels or [] if level not in column.missing_codes}
        for part in parts:
            levels, counts = part[name].drop_nulls().alias("level").value_counts()
            for level, count in zip(as_code(levels), counts, strict=True):
                rows[level] = rows.get(level, 0) + count
        found[name] = rows
    return found


def absent_levels(real: Mapping[str, Mapping[str, int]], file: pl.DataFrame) -> Levels:
    """The largest first. A column that lacks none is left out."""
    found = {}
    for name, rows in real.items():
        absent = rows.keys() - set(as_code(file[name].drop_nulls().unique()))
        if absent:
            found[name] = {level: rows[level] for level in sorted(absent, key=lambda level: (-rows[level], level))}
    return found
