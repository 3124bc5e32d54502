"""Which combinations of values, on any set of columns, one real unit alone has and a file repeats."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.encoding import Indices, Mask
from ..gate.file_under_test import FileUnderTest
from ..inference.chance import Tally
from .repeats import rounded

RARITIES = np.log([1e9, 1, 0.1, 0.01, 0.001])
"""At most how many of a file's rows would have a combination, if its columns were independent. Each is tallied."""


class Groups(NamedTuple):
    """Rows that agree on these columns share a number. Only real rows and their equals are kept, if there are any."""

    columns: tuple[int, ...]
    rows: Indices
    numbers: Indices


class Matches(NamedTuple):
    """An entry for each rarity."""

    members: Tally
    released_members: Tally
    """Those of the released fit alone."""
    controls: Tally
    neighbours: Tally


class Combinations:
    """The real rows, and then the rows of each fit's file, as codes."""

    def __init__(self, file: FileUnderTest, columns: Sequence[int], chosen: Sequence[Indices]) -> None:
        """`chosen` are the rows to take, from the real table and from each file."""
        tables, self._real = [file.records.rows, *(fit.synthetic for fit in file.fits)], len(chosen[0])
        self._fits = np.repeat(np.arange(-1, len(file.fits)), list(map(len, chosen)))
        self._file_rows = max(1, len(chosen[1]))
        self._codes, self._log_shares = {}, {}
        for j in columns:
            values = np.concatenate([table[rows, j] for table, rows in zip(tables, chosen, strict=True)])
            self._codes[j] = codes = np.unique(rounded(values), return_inverse=True)[1]
            self._log_shares[j] = np.log(np.bincount(codes[: self._real])[codes[: self._real]] / self._real)
        units, self._units = np.unique(file.records.units[chosen[0]], return_inverse=True)
        self._is_member, self._is_control = (
            np.array([np.isin(units, fit.records.units[fit.records.is_training == side]) for fit in file.fits])
            for side in (True, False)
        )
        self.everything = Groups((), np.arange(len(self._fits)), np.zeros(len(self._fits), dtype=np.intp))

    def divided(self, groups: Groups, column: int) -> Groups:
        """By one more column."""
        rows, first = self._sorted(groups, column)
        kept = ((np.bincount(first, minlength=len(rows)) > 1) & (rows < self._real))[first]
        return Groups((*groups.columns, column), rows[kept], first[kept])

    def matches(self, groups: Groups, column: int) -> Matches:
        """On the groups' columns and one more."""
        rows, first = self._sorted(groups, column)
        later = np.flatnonzero((first != np.arange(len(rows))) & (rows[first] < self._real))
        first, owners, rows = first[later], rows[first[later]], rows[later]
        is_real = rows < self._real
        strangers = np.bincount(
            first[is_real], self._units[rows[is_real]] != self._units[owners[is_real]], first.max(initial=0) + 1
        )
        is_hit = ~is_real & (strangers[first] == 0)
        fits, people, columns = self._fits[rows[is_hit]], owners[is_hit], (*groups.columns, column)
        once = np.unique(fits * self._real + self._units[people], return_index=True)[1]
        fits, units, is_rare = fits[once], self._units[people[once]], self._is_rare(people[once], columns)

        def tally(side: Mask, counted: Mask | bool = True) -> Tally:
            matched = is_rare[:, side[np.minimum(fits, len(side) - 1), units] & counted].sum(axis=1)
            return Tally(matched, np.full(len(RARITIES), np.count_nonzero(side)))

        pairs = self._is_rare(owners[is_real & (strangers[first] == 1)], columns).sum(axis=1)
        tried = np.full(len(RARITIES), self._is_member.shape[1] * self._real / 2 / self._file_rows)
        own = tally(self._is_member[:1], fits == 0)
        return Matches(tally(self._is_member), own, tally(self._is_control), Tally(pairs, tried))

    def _sorted(self, groups: Groups, column: int) -> tuple[Indices, Indices]:
        """The rows with equal ones together, real rows first; and for each, the place of the first of its equals."""
        bits = len(self._fits).bit_length()
        keys = (groups.numbers << bits | self._codes[column][groups.rows]) << bits | groups.rows
        keys.sort()
        starts = np.flatnonzero(np.diff(keys >> bits, prepend=-1))
        return keys & (2**bits - 1), starts.repeat(np.diff(starts, append=len(keys)))

    def _is_rare(self, people: Indices, columns: Sequence[int]) -> Mask:
        """(rarities, people)"""
        return (
            np.log(self._file_rows) + np.sum([self._log_shares[j][people] for j in columns], axis=0)
            <= RARITIES[:, None]
        )
