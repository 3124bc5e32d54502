"""Which columns, groups and units carry a blocked file's risk.

A cell of a frequency table gives a member away as far as the file's count follows who was in the training part. The
covariance of the two, summed over a table, is the number of cells that the method learnt from its members: Efron's
(2004) degrees of freedom. It is a sum over people, so it can be split by group as well as by column. It explains a
verdict, and never changes one.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb

import numpy as np

from ...core.encoding import Indices, Vector
from ..cells import combine
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import z_for
from ..risk.groups import Groups
from ..risk.records import KEY_GROUPS, Records
from .results import Carriers

MOST_RATIO = 3  # of a cell's count in the file to its real one. Beyond it there is misfit, which only adds noise
MOST_CROSSED, WORK = 30, 30_000_000  # the columns that are crossed, and the rows that all their pairs may read
MOST_NAMED, CONFIDENCE = 5, 0.95
LEAST_SHARE, LEAD = 0.1, 1.5  # a column stands out with this share, and this many times an even one
LARGEST_GROUP, GROUP_LEAD, LEAST_GROUP_SHARE = 0.25, 3, 0.25
LARGE_UNIT, LARGE_UNIT_SHARE = 10, 0.01  # times the rows of the median unit, and of all the rows


def find_carriers(file: FileUnderTest, blocking: Sequence[Finding] = ()) -> Carriers:
    signal, fields = _Signal(file), file.records.fields
    by_column, by_person = np.zeros(len(fields)), np.zeros(len(file.records.targets))
    # Copied values show in cells of one value each, and a smooth model's overfit in coarse ones.
    for groups in (len(file.records.rows), KEY_GROUPS):
        own = np.zeros(len(fields))
        for columns, whole, added in signal.by_table(groups):
            own[list(columns)] += signal.beyond_chance(added) / len(columns)
            by_person += whole
        by_column = np.maximum(by_column, own)
    shares = by_column / max(by_column.sum(), 1)
    least = max(LEAST_SHARE, min(LEAD / len(fields), 0.3))
    return Carriers(
        are_measured=True,
        columns={fields[j].name: float(shares[j]) for j in np.argsort(-shares)[:MOST_NAMED] if shares[j] >= least},
        group=_worst_group(file.records, by_person),
        isolated=[row for finding in blocking for row in finding.rows],
        large_units=_large_units(file.records),
    )


class _Signal:
    def __init__(self, file: FileUnderTest) -> None:
        self._records = records = file.records
        self._tables = [records.rows, *(fit.synthetic for fit in file.fits)]
        self._units = records.units[records.targets]
        is_member = np.array([fit.records.is_training[np.argsort(fit.records.places)] for fit in file.fits])
        centred = is_member[:, records.targets] - is_member[:, records.targets].mean(axis=1, keepdims=True)
        self._weights = centred / centred.var() / len(file.fits)
        """(fits, targets). Where a unit is a control in one fit, a misfit that all the files share cancels."""
        width = len(records.fields)
        self._crossed = int(min(width, np.clip(np.sqrt(2 * WORK / sum(map(len, self._tables))), 2, MOST_CROSSED)))
        self._z = z_for(CONFIDENCE, 2 * (width + comb(self._crossed, 2)))

    def by_table(self, groups: int) -> Iterator[tuple[tuple[int, ...], Vector, Vector]]:
        """Each table's columns, what each target adds to it, and how much of that its margins do not show."""
        records = self._records
        margins = [self._of(records.cells(self._tables, j, groups)) for j in range(len(records.fields))]
        yield from (((j,), one, one) for j, one in enumerate(margins))
        suspects = sorted(range(len(margins)), key=lambda j: (-self.beyond_chance(margins[j]), -records.distinct[j]))
        crossed = suspects[: self._crossed]
        cells = {j: records.cells(self._tables, j, groups) for j in crossed}
        for j, k in combinations(crossed, 2):
            whole = self._of(combine(cells[j], cells[k]))
            yield (j, k), whole, whole - margins[j] - margins[k]

    def beyond_chance(self, added: Vector) -> float:
        error = np.sqrt((np.bincount(self._units, added) ** 2).sum())
        return max(0.0, float(added.sum() - self._z * error))

    def _of(self, cells: Indices) -> Vector:
        """`cells` are those of the real rows and then of each fit's file."""
        real, *files = np.split(cells, np.cumsum([len(table) for table in self._tables[:-1]]))
        own, size = real[self._records.targets], real.max() + 1
        expected = np.bincount(real)[own] / len(real)
        ratios = np.array([np.bincount(made, minlength=size)[own] / len(made) / expected for made in files])
        ratios = np.minimum(ratios, MOST_RATIO)
        return (self._weights * (ratios - ratios.mean(axis=1, keepdims=True))).sum(axis=0)


def _worst_group(records: Records, by_person: Vector) -> str:
    """In words, if one clearly bears far more than its share."""
    groups, units = Groups(records), records.units[records.targets]
    inside, excess = groups.of(records.rows[records.targets]).T, by_person - by_person.mean()
    # The rows of a unit are one piece of evidence, which at worst multiplies the variance by their number.
    z = inside @ excess / np.sqrt(np.maximum(inside @ (excess**2 * np.bincount(units)[units]), 1))
    people, borne = inside.sum(axis=1) / len(by_person), inside @ by_person
    rest = np.maximum(by_person.sum() - borne, 0)
    shares = borne / np.maximum(borne + rest, 1)
    stands_out = (people <= LARGEST_GROUP) & (shares >= np.maximum(GROUP_LEAD * people, LEAST_GROUP_SHARE))
    worst = int(np.argmax(z * stands_out))
    if not stands_out[worst] or z[worst] < z_for(CONFIDENCE, len(z)):
        return ""
    condition, share = groups.describe(worst)[1], shares[worst]
    return (
        f"The records where {condition} are {people[worst]:.1%} of all, and bear {share:.0%} of what the counts tell."
    )


def _large_units(records: Records) -> dict[int, int]:
    _, places, sizes = np.unique(records.units[records.is_training], return_index=True, return_counts=True)
    least = max(LARGE_UNIT * np.median(sizes), LARGE_UNIT_SHARE * sizes.sum())
    return {int(places[unit]): int(sizes[unit]) for unit in np.argsort(-sizes)[:MOST_NAMED] if sizes[unit] >= least}
