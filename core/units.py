"""The unit that must be protected: the coarsest group of rows that the identifiers tie together, or else the row."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from .columns import Columns, with_role
from .encoding import Indices
from .errors import InputError

FEWEST_UNITS = 250
"""The gate has no evidence to speak of on fewer."""
CROSSING = 5
"""Two ids cross, as patients and their doctors do, if joining them leaves this many times fewer units than either."""
GIANT = 10
"""A unit this many times the next comes of a placeholder such as 0 or "none", or of a chain of chance links."""
GIANT_SHARE = 0.05
"""Below this share of the rows, even such a unit does the split no harm."""


@dataclass(frozen=True)
class Units:
    numbers: Indices
    """Each row's unit, numbered from 0."""
    ids: list[str]
    """The columns that make the units, the coarsest first. With none, each row is a unit."""
    crossing: list[str]
    """The identifiers that repeat across units, and are not protected as units themselves."""

    @property
    def count(self) -> int:
        return _count(self.numbers)

    def __str__(self) -> str:
        unit = f"The unit that is protected is {self.ids[0] if self.ids else 'the row'}: there are {self.count:,}."
        return " ".join(
            [unit, *(f"{name} repeats across them, and is not protected as one." for name in self.crossing)]
        )

    def require(self, fewest: int) -> None:
        if self.count < fewest:
            problem = f"{self.count} rows or units are too few to protect. At least {fewest} are needed."
            remedy = (
                f"The unit is {self.ids[0]}, the coarsest identifier. If the rows that share it are different people, "
                "and it needs no protection of its own, give it `drop: true` and no role."
                if self.count < len(self.numbers)
                else ""
            )
            raise InputError(f"{problem} {remedy}".strip())


def id_columns(columns: Columns) -> list[str]:
    """The household first."""
    text = [name for name, column in columns.items() if column.type == "text"]
    return list(dict.fromkeys([*with_role(columns, "household"), *with_role(columns, "identifier"), *text]))


def find_units(table: pl.DataFrame, columns: Columns) -> Units:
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
    if not ids and (unique := [name for name in groups if name not in repeated]):
        return Units(groups[unique[0]], unique[:1], crossing)
    return Units(numbers, sorted(ids, key=lambda name: _count(groups[name])), crossing)


def number_units(table: pl.DataFrame, columns: Columns) -> Indices:
    return find_units(table, columns).numbers


def number_households(table: pl.DataFrame, columns: Columns) -> Indices | None:
    """None unless a column has that role."""
    return next((number_groups(table[name]) for name in with_role(columns, "household")), None)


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
