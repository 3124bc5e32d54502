"""Parts of records: a few real cells of a person, in a row that is otherwise made up.

The attacker knows some of a person's values, finds the row that has that rare combination, and reads off the rest of
it. So sets of columns are sought on which the file repeats combinations that one unit alone has, far more often for
members than for controls. It is a beam search: the most suspect sets of each size are grown by every other column.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import pairwise

import numpy as np

from ...core.encoding import Indices, Matrix, Vector
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.chance import Tally, beyond_chance, surprise
from ..inference.intervals import Estimate
from .combinations import MOST_ROWS_IN_ALL, RARITIES, Combinations, Groups, Matches, Variable
from .records import MOST_KEY_VALUES, Records
from .suppressed import suppressed_copies

MOST_COLUMNS, LARGEST_SET = 60, 7  # in a wider table the declared columns and the most varied ones are searched
FEWEST_ROWS = 20  # a set that leaves fewer rows in pairs has no larger one that could be beyond chance
RELATED_NUMBERS, RATIO_STEP = 4, 0.002  # ratios are compared in steps, as the scaled amounts may have been rounded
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
    columns = sorted(list(dict.fromkeys(declared + varied))[:MOST_COLUMNS], key=varied.index)
    variables = [Variable(records.fields[j].name, lambda rows, j=j: rows[:, j]) for j in columns]
    variables += _invariants(records, columns)
    keys = [place for place, j in enumerate(columns) if j in records.keys]
    if sum(map(len, tables)) <= MOST_ROWS:
        table = Combinations(file, variables, [np.arange(len(table)) for table in tables])
        searches = [_search(table, table.columns, keys, WORK)]
    else:
        blocks = ((j, _block(file, variables[j])) for j in range(min(BLOCKS, len(columns))))
        tables = ((j, Combinations(file, variables, rows)) for j, rows in blocks if len(rows[0]))
        searches = [_search(table, [j], keys, WORK // BLOCKS) for j, table in tables]
    found = _worst([item for tried in searches for item in tried.items()], variables, has_refits=bool(file.refits))
    yield max(found, suppressed_copies(file), key=lambda one: one.estimate.value)


def _invariants(records: Records, columns: list[int]) -> Iterator[Variable]:
    """What survives when a record's amounts are all scaled, as by a price index, or its dates are all shifted."""
    numbers = [j for j in columns if not records.fields[j].is_category and records.distinct[j] > MOST_KEY_VALUES]
    for j, k in pairwise(numbers[:RELATED_NUMBERS]):
        first, second = records.fields[j].name, records.fields[k].name

        def ratio(rows: Matrix, j: int = j, k: int = k) -> Vector:
            with np.errstate(all="ignore"):
                return np.round(np.log(np.abs(rows[:, j] / rows[:, k])) / RATIO_STEP)

        yield Variable(f"the ratio of {first} to {second}", ratio, (first, second))
        yield Variable(f"{first} less {second}", lambda rows, j=j, k=k: rows[:, j] - rows[:, k], (first, second))


def _search(table: Combinations, firsts: list[int], keys: list[int], most_work: int) -> Tried:
    """Each set begins with one of `firsts`."""
    tried: Tried = {}

    def grown(groups: Groups, added: list[int]) -> list[tuple[float, Groups, int]]:
        found = []
        for j in (j for j in added if j not in groups.columns):
            if (both := frozenset((*groups.columns, j))) not in tried:
                tried[both] = matches = table.matches(groups, j)
                pooled, own = (
                    surprise(matches.members, matches.controls),
                    surprise(matches.released_members, matches.released_controls),
                )
                found.append((max(pooled.max(), own.max()), groups, j))
        return found

    beam = grown(table.everything, firsts)
    for _ in range(1, LARGEST_SET):
        parents, beam, work = sorted(beam, key=lambda one: -one[0]), [], 0
        for _, parent, j in parents:
            if len((groups := table.divided(parent, j)).rows) >= FEWEST_ROWS:
                beam += (children := grown(groups, table.columns))
                work += (1 + len(children)) * (len(groups.rows) + OVERHEAD)
            if work > most_work:
                break
    if {*firsts} & {*keys}:  # what an outsider knows, with any one column more, is tried however dull its parts look
        grown(reduce(table.divided, keys, table.everything), table.columns)
    return tried


def _block(file: FileUnderTest, variable: Variable) -> list[Indices]:
    """The rows of the real table and of each file that have certain values, which are chosen at random."""
    tables = [variable.of(rows) for rows in (file.records.rows, *(fit.synthetic for fit in file.fits))]
    values, counts = np.unique(tables[0], return_counts=True)
    room = BLOCK_ROWS * len(tables[0]) / sum(map(len, tables))
    order = file.stream(f"block {variable.name}").permutation(len(values))
    order = order[counts[order] <= max(room, min(counts.min(), 10 * room))]
    chosen = values[order[np.cumsum(counts[order]) - counts[order] < room]]
    return [np.flatnonzero(np.isin(table, chosen))[: MOST_ROWS_IN_ALL // len(tables)] for table in tables]


def _worst(tried: list[tuple[frozenset[int], Matches]], variables: list[Variable], has_refits: bool) -> Finding:
    """The largest share that is shown to be given away."""
    worst = Finding(
        "partial_copies", Estimate.exactly(0), note=f"nothing beyond chance in {len(tried):,} sets of columns"
    )
    tallies = np.array([matches for _, matches in tried]).reshape(len(tried), len(Matches._fields), 2, len(RARITIES))
    *sides, neighbours = (Tally(one[:, 0], one[:, 1]) for one in tallies.swapaxes(0, 1))
    for side, controls in (pairs := [sides[:2], sides[2:]] if has_refits else [sides[:2]]):
        shown = beyond_chance(side, controls, neighbours, max(1, side.matched.size) * len(pairs))
        if (shares := shown / np.maximum(side.examined, 1)).max(initial=0) > worst.estimate.value:
            place = np.unravel_index(shares.argmax(), shares.shape)
            seen, unseen = side.at(place), controls.at(place)
            used = [variables[j] for j in sorted(tried[place[0]][0])]
            names = ", ".join(one.name for one in used)
            note = f"On {names}, the file repeats {seen} members, against {unseen} controls"
            columns = tuple(dict.fromkeys(name for one in used for name in one.made_from or [one.name]))
            share = Estimate.exactly(float(shares[place]))
            worst = Finding("partial_copies", share, seen.rate, unseen.rate, note, columns=columns)
    return worst
