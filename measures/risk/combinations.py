"""Which combinations of values, on any set of columns, one real unit alone has and a file repeats."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...core.encoding import Indices, Matrix, Vector
from ..gate.file_under_test import FileUnderTest
from ..inference.chance import Tally
from .repeats import rounded

RARITIES = np.log([1e9, 1, 0.1, 0.01, 0.001])
"""At most how many of a file's rows would have a combination, if its columns were independent. Each is tallied."""
MOST_ROWS_IN_ALL = 2**21 - 1
"""Three numbers of that size fit in one sort key."""


class Variable(NamedTuple):
    """A column, or something that is computed from the columns of a row."""

    name: str
    of: Callable[[Matrix], Vector]
    made_from: tuple[str, ...] = ()
    """The columns of one that is computed."""


class Groups(NamedTuple):
    """Rows that agree on these columns share a number. Only real rows and their equals are kept, if there are any."""

    columns: tuple[int, ...]
    rows: Indices
    numbers: Indices


class Matches(NamedTuple):
    """An entry for each rarity."""

    members: Tally
    controls: Tally
    released_members: Tally
    released_controls: Tally
    """Those of the released fit alone. Each file has its own rate of chance matches on a set of columns."""
    neighbours: Tally


class Combinations:
    """The real rows, and then the rows of each fit's file, as codes."""

    def __init__(self, file: FileUnderTest, variables: Sequence[Variable], chosen: Sequence[Indices]) -> None:
        """`chosen` are the rows to take from the real table and from each file. Its columns are the `variables`."""
        tables, self._real = [file.records.rows, *(fit.synthetic for fit in file.fits)], len(chosen[0])
        self._fits = np.repeat(np.arange(-1, len(file.fits)), list(map(len, chosen)))
        self._file_rows = max(1, len(chosen[1]))
        self._codes, self._log_shares = {}, {}
        stacked = np.vstack([table[rows] for table, rows in zip(tables, chosen, strict=True)])
        for j, variable in enumerate(variables):
            self._codes[j] = codes = np.unique(rounded(variable.of(stacked)), return_inverse=True)[1]
            # The files count too, or a value would look rarer when a file repeats it than when a real row does.
            self._log_shares[j] = np.log(np.bincount(codes)[codes[: self._real]] / len(codes))
        units, self._units = np.unique(file.records.units[chosen[0]], return_inverse=True)
        self._is_member = np.array([np.isin(units, fit.records.units[fit.records.is_training]) for fit in file.fits])
        self._members, self._unit_count = self._is_member.sum(axis=1), len(units)
        self.everything = Groups((), np.arange(len(self._fits)), np.zeros(len(self._fits), dtype=np.intp))

    @property
    def columns(self) -> list[int]:
        return list(self._codes)

    def divided(self, groups: Groups, column: int) -> Groups:
        """By one more column."""
        rows, first = self._sorted(groups, column)
        kept = ((np.bincount(first, minlength=len(rows)) > 1) & (rows < self._real))[first]
        return Groups((*groups.columns, column), rows[kept], first[kept])

    def matches(self, groups: Groups, column: int) -> Matches:
        """On the groups' columns and one more."""
        (rows, first), columns = self._sorted(groups, column), (*groups.columns, column)
        later = np.flatnonzero((first != np.arange(len(rows))) & (rows[first] < self._real))
        first, owners, rows = first[later], rows[first[later]], rows[later]
        is_real = rows < self._real
        is_stranger = self._units[rows[is_real]] != self._units[owners[is_real]]
        strangers = np.bincount(first[is_real], is_stranger, first.max(initial=0) + 1)[first]
        is_hit = ~is_real & (strangers == 0)

        # A unit counts once in each fit, by its rarest match.
        rarest = np.full((len(self._members), self._unit_count), np.inf)
        places = self._fits[rows[is_hit]] * self._unit_count + self._units[owners[is_hit]]
        np.minimum.at(rarest.reshape(-1), places, self._rarity(owners[is_hit], columns))
        fits, units = np.nonzero(rarest < np.inf)

        def tally(rarities: Vector, examined: float) -> Tally:
            return Tally((rarities <= RARITIES[:, None]).sum(axis=1), np.full(len(RARITIES), examined))

        matched, is_member = rarest[fits, units], self._is_member[fits, units]
        shared = self._rarity(np.unique(owners[is_real & (strangers > 0)]), columns)
        return Matches(
            members=tally(matched[is_member], self._members.sum()),
            released_members=tally(matched[is_member & (fits == 0)], self._members[0]),
            controls=tally(matched[~is_member], rarest.size - self._members.sum()),
            released_controls=tally(matched[~is_member & (fits == 0)], self._unit_count - self._members[0]),
            neighbours=tally(shared, self._unit_count * self._real / 2 / self._file_rows),
        )

    def _sorted(self, groups: Groups, column: int) -> tuple[Indices, Indices]:
        """The rows with equal ones together, real rows first; and for each, the place of the first of its equals."""
        bits = len(self._fits).bit_length()
        keys = (groups.numbers << bits | self._codes[column][groups.rows]) << bits | groups.rows
        keys.sort()
        starts = np.flatnonzero(np.diff(keys >> bits, prepend=-1))
        return keys & (2**bits - 1), starts.repeat(np.diff(starts, append=len(keys)))

    def _rarity(self, people: Indices, columns: Sequence[int]) -> Vector:
        return np.log(self._file_rows) + np.sum([self._log_shares[j][people] for j in columns], axis=0)
