"""Small groups whose members are given away, which a share of all people would hide.

The attacker cares about one kind of person, such as a minority, and looks for rows that come unusually close to them.
Every level of a category and every tenth of a number is tried as a group, and the most suspect ones are crossed with
all the others.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...core.encoding import Indices, Mask, Vector
from ..cells import Binning
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.chance import Tally, beyond_chance, surprise
from ..inference.intervals import Estimate
from .closeness import Scores, closeness
from .records import Records

CLOSEST_SHARES = 0.005, 0.02, 0.1  # a record is matched if it is among the closest so many to the file
GROUPS, CROSSED = 10, 20
FEWEST = 5  # matches, below which no group can be beyond chance
MOST_RARE = 10_000  # records of the rarest levels, which the targets of a long table would miss


class Examined(NamedTuple):
    """One fit's attack on some of its records."""

    records: Records
    people: Indices
    by_file: Scores
    by_neighbours: Scores


def worst_subgroup(file: FileUnderTest) -> Iterator[Finding]:
    samples = [[_examined(fit, fit.records.targets) for fit in file.fits]]
    if len(file.records.targets) < len(file.records.rows):
        samples.append([_examined(fit, _rarest(fit.records)) for fit in file.fits])
    scans = [_Scan(file, fits) for fits in samples if len(fits[0].people)]
    yield max((found for scan in scans for found in scan.findings()), key=lambda found: found.estimate.value)


def _examined(file: FileUnderTest, people: Indices) -> Examined:
    records = file.records
    if people is records.targets:
        return Examined(records, people, *closeness(file, people, file.nearest, records.neighbours))
    return Examined(records, people, *closeness(file, people, file.nearest_to(people), records.neighbours_of(people)))


def _rarest(records: Records) -> Indices:
    holders = np.full(len(records.rows), len(records.rows))
    for values in (values for field, values in zip(records.fields, records.rows.T, strict=True) if field.is_category):
        codes = np.nan_to_num(values + 1).astype(np.intp)
        np.minimum(holders, np.bincount(codes)[codes], out=holders)
    return np.flatnonzero(holders < np.partition(holders, most := min(MOST_RARE, len(holders) - 1))[most])


class _Scan:
    def __init__(self, file: FileUnderTest, fits: Sequence[Examined]) -> None:
        self._file, self._fits, records = file, fits, file.records
        self._binning = Binning(records.rows[records.targets], records.fields, GROUPS)
        self._starts = np.cumsum([1, *self._binning.sizes])
        cells = np.vstack([self._binning.of(fit.records.rows[fit.people]) for fit in fits]) + self._starts[:-1]
        cells = np.column_stack([np.zeros(len(cells), dtype=np.intp), cells])  # group 0 is everyone
        rows = np.arange(0, cells.size + 1, cells.shape[1])
        self._groups = sparse.csr_array((np.ones(cells.size), cells.ravel(), rows), (len(cells), self._starts[-1]))
        self._is_member = np.concatenate([fit.records.is_training[fit.people] for fit in fits])
        self._is_own = np.concatenate([np.full(len(fit.people), fit.records.fit == 0) for fit in fits])

    def findings(self) -> Iterator[Finding]:
        """For each way to be matched, in all the fits and in the released one alone."""
        sides = [self._is_member, self._is_member & self._is_own][: 1 + (len(self._fits) > 1)]
        scans = [(score, share, side) for score in self._fits[0].by_file for share in CLOSEST_SHARES for side in sides]
        for score, share, members in scans:
            yield self._worst(*self._matched(score, share), members, len(scans))

    def _matched(self, score: str, share: float) -> tuple[Mask, Mask]:
        """By the file, and by a real neighbour. The rows of a unit are one piece of evidence, so one of them counts."""
        threshold = np.quantile(np.concatenate([fit.by_file[score] for fit in self._fits]), 1 - share)
        by_file = []
        for fit in self._fits:
            rows, once = np.flatnonzero(fit.by_file[score] > threshold), np.zeros(len(fit.people), dtype=bool)
            once[rows[np.unique(fit.records.units[fit.people[rows]], return_index=True)[1]]] = True
            by_file.append(once)
        return np.concatenate(by_file), np.concatenate([fit.by_neighbours[score] > threshold for fit in self._fits])

    def _worst(self, by_file: Mask, by_neighbour: Mask, members: Mask, scans: int) -> Finding:
        controls, own, file = ~self._is_member, self._is_own, self._file

        def tally(matched: Mask, side: Mask, within: Indices) -> Tally:
            """(within, groups)"""
            inside = self._groups[:, within].T
            return Tally(*((inside.multiply(rows[None]) @ self._groups).toarray() for rows in (matched & side, side)))

        alone = surprise(*(tally(by_file, side, np.array([0])) for side in (members, controls)))[0]
        crossed = np.union1d(0, np.argsort(-alone)[:CROSSED])
        seen, unseen, real = (
            tally(by_file, members, crossed),
            tally(by_file, controls, crossed),
            tally(by_neighbour, own, crossed),
        )
        # Two neighbours match each other, so they count as one. A longer file has more rows to match with.
        real = Tally(real.matched / 2, real.examined / 2 / max(1.0, len(file.synthetic) / len(file.records.training)))
        comparisons = scans * np.count_nonzero(seen.examined >= FEWEST)
        worth = np.nonzero((seen.matched >= FEWEST) & (surprise(seen, unseen) > 0))
        shown = beyond_chance(
            *(Tally(one.matched[worth], one.examined[worth]) for one in (seen, unseen, real)), max(1, comparisons)
        )
        if not shown.any():
            return Finding("subgroup_copies", Estimate.exactly(0), note="no group is matched beyond chance")
        shares: Vector = shown / seen.examined[worth]
        # Any part of a group that is given away is too, so of those beyond the limit the largest loss is named.
        named = np.argmax(shown * (shares > min(file.limits.of("subgroup_copies"), shares.max() / 2)) + shares)
        first, second = worth[0][named], worth[1][named]
        columns, levels = zip(
            *(self._describe(group) for group in sorted({crossed[first], second} - {0}) or [0]), strict=True
        )
        counts = [f"{one.matched[first, second]:,.0f} of {one.examined[first, second]:,.0f}" for one in (seen, unseen)]
        rates = [one.matched[first, second] / max(1, one.examined[first, second]) for one in (seen, unseen)]
        note = f"In a group by {' and '.join(columns)}, {counts[0]} members were matched, against {counts[1]} controls"
        detail = f"The group: {' and '.join(levels)}."
        return Finding("subgroup_copies", Estimate.exactly(float(shares[named])), *rates, note, detail=detail)

    def _describe(self, group: int) -> tuple[str, str]:
        """Its column, and the condition in words."""
        if not group:
            return "no column", "everyone"
        j = int(np.searchsorted(self._starts, group, "right")) - 1
        encoding, cell = self._file.records.encoding.only([j]), group - self._starts[j]
        values = self._file.records.rows[:, j]
        values = values[self._binning.column(values, j) == cell]
        low, high = encoding.decode(np.array([[values.min()], [values.max()]])).to_series()
        name = encoding.names[0]
        return name, f"{name} is " + ("empty" if low is None else f"{low}" if low == high else f"from {low} to {high}")
