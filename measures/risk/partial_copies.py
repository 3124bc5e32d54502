"""Parts of records: a few real cells of a person, in a row that is otherwise made up.

The attacker knows some of a person's values, finds the row that has that rare combination, and reads off the rest of
it. So sets of columns are sought on which the file repeats combinations that one unit alone has, far more often for
members than for controls. It is a beam search: the most suspect sets of each size are grown by every other column.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from ...core.encoding import Indices
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.chance import beyond_chance, surprise
from ..inference.intervals import Estimate
from .combinations import MOST_ROWS_IN_ALL, RARITIES, Combinations, Groups, Matches

MOST_COLUMNS, LARGEST_SET = 60, 7  # in a wider table the declared columns and the most varied ones are searched
MOST_ROWS, BLOCK_ROWS, BLOCKS = 150_000, 40_000, 8
"""A longer table, with its file, is searched in blocks: the rows that have some of the values of one varied column. A
random sample would part each record from its copy."""
WORK, OVERHEAD = 25_000_000, 12_000
"""Bounds the time: the rows that the sets of one size may read, and what trying a set costs beside its rows."""

Tried = dict[frozenset[int], Matches]


def partial_copies(file: FileUnderTest) -> Iterator[Finding]:
    records, tables = file.records, [file.records.rows, *(fit.synthetic for fit in file.fits)]
    declared = records.keys + (records.sensitive if records.sensitive_declared else [])
    varied = sorted(range(len(records.fields)), key=lambda j: -records.distinct[j])
    columns = list(dict.fromkeys(declared + varied))[:MOST_COLUMNS]
    if sum(map(len, tables)) <= MOST_ROWS:
        everything = [np.arange(len(table)) for table in tables]
        searches = [_search(file, Combinations(file, columns, everything), columns, columns, WORK)]
    else:
        blocks = ((j, _block(file, j)) for j in [j for j in varied if j in columns][:BLOCKS])
        searches = [
            _search(file, Combinations(file, columns, rows), [j], columns, WORK // BLOCKS)
            for j, rows in blocks
            if len(rows[0])
        ]
    yield _worst(file, [item for tried in searches for item in tried.items()])


def _search(file: FileUnderTest, table: Combinations, firsts: list[int], columns: list[int], most_work: int) -> Tried:
    """Each set begins with one of `firsts`."""
    tried: Tried = {}

    def grown(groups: Groups, added: list[int]) -> list[tuple[float, Groups, int]]:
        found = []
        for j in (j for j in added if j not in groups.columns):
            if (both := frozenset((*groups.columns, j))) not in tried:
                tried[both] = matches = table.matches(groups, j)
                found.append((_suspicion(matches), groups, j))
        return found

    beam = grown(table.everything, firsts)
    for _ in range(1, LARGEST_SET):
        parents, beam, work = sorted(beam, key=lambda one: -one[0]), [], 0
        for _, parent, j in parents:
            if len((groups := table.divided(parent, j)).rows):
                beam += (children := grown(groups, columns))
                work += (1 + len(children)) * (len(groups.rows) + OVERHEAD)
            if work > most_work:
                break
    # What an outsider knows, with any one column more, is tried however dull its parts look.
    keys = [j for j in file.records.keys if j in columns]
    if {*firsts} & {*keys}:
        grown(reduce(table.divided, keys, table.everything), columns)
    return tried


def _suspicion(matches: Matches) -> float:
    return float(np.max([surprise(side, matches.controls) for side in (matches.members, matches.released_members)]))


def _block(file: FileUnderTest, column: int) -> list[Indices]:
    """The rows of the real table and of each file that have certain values, which are chosen at random."""
    tables = [file.records.rows[:, column], *(fit.synthetic[:, column] for fit in file.fits)]
    values, counts = np.unique(tables[0], return_counts=True)
    order, room = (
        file.stream(f"block {column}").permutation(len(values)),
        BLOCK_ROWS * len(tables[0]) / sum(map(len, tables)),
    )
    order = order[counts[order] <= max(room, min(counts.min(), 10 * room))]
    chosen = values[order[np.cumsum(counts[order]) - counts[order] < room]]
    return [np.flatnonzero(np.isin(table, chosen))[: MOST_ROWS_IN_ALL // len(tables)] for table in tables]


def _worst(file: FileUnderTest, tried: list[tuple[frozenset[int], Matches]]) -> Finding:
    """The largest share that is shown to be given away."""
    note, comparisons = f"nothing beyond chance in {len(tried):,} sets of columns", len(tried) * len(RARITIES)
    worst = Finding("partial_copies", Estimate.exactly(0), note=note)
    for columns, matches in (one for one in tried if _suspicion(one[1]) > 1):
        for members in (sides := [matches.members, matches.released_members][: len(file.fits)]):
            shown = beyond_chance(members, matches.controls, matches.neighbours, comparisons * len(sides))
            if (share := float(shown.max() / max(1, members.examined[0]))) > worst.estimate.value:
                seen, unseen = members.at(shown.argmax()), matches.controls.at(shown.argmax())
                names = ", ".join(file.records.fields[j].name for j in sorted(columns))
                note = f"On {names}, the file repeats {seen} members, against {unseen} controls"
                worst = Finding("partial_copies", Estimate.exactly(share), seen.rate, unseen.rate, note)
    return worst
