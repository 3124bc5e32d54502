"""The unit that must be protected: the coarsest group of rows that the identifiers tie together, or else the row."""

from functools import reduce
from typing import NamedTuple

import numpy as np
import polars as pl

from .columns import Columns, with_role
from .encoding import Indices

FEWEST_UNITS = 250
"""The gate has no evidence to speak of on fewer."""
CROSSING = 5
"""Two ids cross, as patients and their doctors do, if joining them leaves this many times fewer units than either."""
GIANT = 10
"""A unit this many times the next comes of a placeholder such as 0 or "none", or of a chain of chance links."""
GIANT_SHARE = 0.05
"""Below this share of the rows, even such a unit does the split no harm."""


class Unit(NamedTuple):
    ids: tuple[str, ...] = ()
    """Rows that share any of these columns are one unit. With none, each row is one."""
    name: str | None = None
    """The coarsest of them."""
    crossing: tuple[str, ...] = ()
    """The identifiers that repeat across units, and are not protected as units themselves."""

    def numbers(self, table: pl.DataFrame) -> Indices:
        groups = [number_groups(table[name]) for name in self.ids if name in table.columns]
        return reduce(_connected, groups) if groups else np.arange(table.height)


def id_columns(columns: Columns) -> list[str]:
    """The household first."""
    text = [name for name, column in columns.items() if column.type == "text"]
    return list(dict.fromkeys([*with_role(columns, "household"), *with_role(columns, "identifier"), *text]))


def find_unit(table: pl.DataFrame, columns: Columns) -> Unit:
    """Rows that share any id are one unit, so a person who moves ties two households together."""
    groups = {name: number_groups(table[name]) for name in id_columns(columns) if name in table.columns}
    repeated = [name for name in groups if _count(groups[name]) < table.height]

    def precedence(name: str) -> tuple[bool, bool, int]:
        """Of two ids that cross, the finer is the person's. One that seldom repeats may be a remark or a name."""
        is_alone = np.bincount(groups[name])[groups[name]] == 1
        return columns[name].role != "household", bool(is_alone.mean() > 0.5), -_count(groups[name])

    numbers, ids, crossing = np.arange(table.height), [], []
    for name in sorted(repeated, key=precedence):
        joined = _connected(numbers, groups[name]) if ids else groups[name]
        crosses = CROSSING * _count(joined) < min(_count(numbers), _count(groups[name]))
        spoils = crosses or (_has_giant(joined) and not _has_giant(numbers))
        is_waived = columns[name].drop and not columns[name].role and _count(joined) < FEWEST_UNITS
        if is_waived or (spoils and (ids or not columns[name].role)):
            crossing.append(name)
        else:
            numbers, ids = joined, [*ids, name]
    ids = ids or [name for name in groups if name not in repeated][:1]
    return Unit(tuple(ids), min(ids, key=lambda name: _count(groups[name]), default=None), tuple(crossing))


def number_units(table: pl.DataFrame, columns: Columns) -> Indices:
    """For a table that is no part of a dataset, such as a draft's or a synthetic file."""
    return find_unit(table, columns).numbers(table)


def number_groups(ids: pl.Series) -> Indices:
    """From 0. A row without an id is a group of its own."""
    ranks = ids.cast(pl.String).rank("dense").cast(pl.Int64).fill_null(-1).to_numpy()
    return np.unique(np.where(ranks < 0, -1 - np.arange(len(ids)), ranks), return_inverse=True)[1]


def _count(numbers: Indices) -> int:
    return int(numbers.max(initial=-1)) + 1


def _has_giant(numbers: Indices) -> bool:
    second, largest = np.sort(np.r_[0, np.bincount(numbers)])[-2:]
    return bool(largest > max(GIANT * second, GIANT_SHARE * len(numbers)))


def _connected(first: Indices, second: Indices) -> Indices:
    """The connected components of the graph in which each row joins its two groups."""
    from scipy.sparse import coo_array  # few tables need it, and it is slow to import
    from scipy.sparse.csgraph import connected_components

    size = _count(first) + _count(second)
    edges = coo_array((np.ones(len(first), dtype=bool), (first, _count(first) + second)), shape=(size, size))
    return connected_components(edges, directed=False)[1][first].astype(np.intp)


def class_sizes(keys: pl.DataFrame, units: Indices) -> Indices:
    """For each row, how many units have its combination of keys: the size of its equivalence class.

    A blank is a value of its own. As a wildcard, a few blanks would make every class look large.
    """
    names = [f"key{j}" for j in range(keys.width)]  # pl.col would take some real names for patterns
    table = pl.DataFrame(dict(zip(names, keys, strict=True))).with_columns(unit=pl.Series(units))
    return table.select(pl.col("unit").n_unique().over(names)).to_series().to_numpy().astype(np.intp)
