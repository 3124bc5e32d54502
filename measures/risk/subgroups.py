"""Small groups whose members are given away, which a share of all people would hide.

The attacker cares about one kind of person, such as a minority, and looks for rows that come unusually close to them.
Every group that one column defines is tried, and the most suspect ones are crossed with all the others.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.encoding import Indices, Mask
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.chance import Tally, beyond_chance, surprise
from ..inference.intervals import Estimate
from .closeness import Closeness
from .groups import Groups
from .records import Records

CLOSEST_SHARES = 0.005, 0.02, 0.1  # a record is matched if it is among the closest so many to the file
PATTERNS, PATTERN_SHARE = 8, 0.03
CROSSED, CROSSED_DISCOUNT = 20, 0.8  # one column is named where it tells nearly as much as two
FEWEST = 5  # matches, below which no group can be beyond chance
MOST_RARE = 10_000  # records of the rarest levels, which the targets of a long table would miss


def worst_subgroup(file: FileUnderTest) -> Iterator[Finding]:
    samples = [[Closeness(fit) for fit in file.fits]]
    if len(file.records.targets) < len(file.records.rows) and len(_rarest(file.records)):
        samples.append([Closeness(fit, _rarest(fit.records)) for fit in file.fits])
    yield max((found for fits in samples for found in _Scan(file, fits).findings()), key=lambda one: one.estimate.value)


def _rarest(records: Records) -> Indices:
    holders = np.full(len(records.rows), len(records.rows))
    for values in (values for field, values in zip(records.fields, records.rows.T, strict=True) if field.is_category):
        codes = np.nan_to_num(values + 1).astype(np.intp)
        np.minimum(holders, np.bincount(codes)[codes], out=holders)
    return np.flatnonzero(holders < np.partition(holders, most := min(MOST_RARE, len(holders) - 1))[most])


class _Scan:
    def __init__(self, file: FileUnderTest, fits: Sequence[Closeness]) -> None:
        self._file, self._fits, records = file, fits, file.records
        self._groups = Groups(records)
        self._inside = self._groups.of(np.vstack([fit.records.rows[fit.people] for fit in fits]))
        self._is_member = np.concatenate([fit.records.is_training[fit.people] for fit in fits])
        self._is_own = np.concatenate([np.full(len(fit.people), fit.records.fit == 0) for fit in fits])

    def findings(self) -> Iterator[Finding]:
        """For each way to be matched, in all the fits and in the released one alone."""
        ways = list(self._ways())
        sides = [np.ones_like(self._is_own), self._is_own][: 1 + (len(self._fits) > 1)]
        for by_file, by_neighbour in (zip(*way, strict=True) for way in ways):
            once = np.concatenate([_once_a_unit(fit, own) for fit, own in zip(self._fits, by_file, strict=True)])
            yield from (self._worst(once, np.concatenate(by_neighbour), side, len(ways) * len(sides)) for side in sides)

    def _ways(self) -> Iterator[list[tuple[Mask, Mask]]]:
        """For each fit, whom its file matches and whom a real neighbour does. None of them looks at anyone's side."""
        for score in self._fits[0].by_file:
            scores = np.concatenate([fit.by_file[score] for fit in self._fits])
            for threshold in np.quantile(scores, 1 - np.array(CLOSEST_SHARES)):
                yield [(fit.by_file[score] > threshold, fit.by_neighbours[score] > threshold) for fit in self._fits]
        # Copies that were all altered in the same few columns show as a common pattern among the closest rows.
        scores = np.concatenate([fit.by_file["shared cells"] for fit in self._fits])
        closest = np.vstack([fit.differing for fit in self._fits])[scores >= np.quantile(scores, 1 - PATTERN_SHARE)]
        patterns, counts = np.unique(closest, axis=0, return_counts=True)
        for pattern in patterns[np.argsort(-counts, kind="stable")[: min(PATTERNS, (counts >= FEWEST).sum())]]:
            yield [fit.equal_but_for(pattern) for fit in self._fits]

    def _worst(self, by_file: Mask, by_neighbour: Mask, among: Mask, scans: int) -> Finding:
        file, everyone = self._file, np.array([0])
        members, controls = among & self._is_member, among & ~self._is_member
        alone = surprise(self._tally(by_file, members, everyone), self._tally(by_file, controls, everyone))[0]
        crossed = np.union1d(everyone, np.argsort(-alone)[:CROSSED])
        seen, unseen = self._tally(by_file, members, crossed), self._tally(by_file, controls, crossed)
        # Two neighbours match each other, so they count as one. A longer file has more rows to match with.
        real = self._tally(by_neighbour, self._is_own, crossed)
        real = Tally(real.matched / 2, real.examined / 2 / max(1.0, len(file.synthetic) / len(file.records.training)))
        # The groups of one column are far fewer than the crossed ones, and share half of the error rate.
        tried, suspect = (seen.examined >= FEWEST).sum(axis=1), np.nonzero(seen.matched >= FEWEST)
        comparisons = 2 * scans * np.where(suspect[0] == 0, tried[0], tried.sum())
        seen, unseen = seen.at(suspect), unseen.at(suspect)
        if not (shown := beyond_chance(seen, unseen, real.at(suspect), comparisons)).any():
            return Finding("subgroup_copies", Estimate.exactly(0), note="no group is matched beyond chance")
        # Every part of a leaking group leaks too. The whole is the one with the most people at nearly the worst rate.
        shares, limit = shown / seen.examined, file.limits.of("subgroup_copies")
        is_alike = (shares >= shares.max() / 2) & ((shares > limit) | (shares.max() <= limit))
        is_crossed = (suspect[0] > 0) & (suspect[1] > 0) & (crossed[suspect[0]] != suspect[1])
        named = int(np.argmax(shown * is_alike * np.where(is_crossed, CROSSED_DISCOUNT, 1) + shares))
        groups = sorted({int(crossed[suspect[0][named]]), int(suspect[1][named])} - {0})
        columns, conditions = zip(*map(self._groups.describe, groups or [0]), strict=True)
        seen, unseen = seen.at(named), unseen.at(named)
        where = f"In a group by {' and '.join(columns)}" if groups else "Among everyone"
        note = f"{where}, the file matches {seen} members, against {unseen} controls"
        share, detail = Estimate.exactly(float(shares[named])), f"The group: {' and '.join(conditions)}."
        return Finding(
            "subgroup_copies", share, seen.rate, unseen.rate, note, detail=detail, columns=columns[: len(groups)]
        )

    def _tally(self, matched: Mask, side: Mask, within: Indices) -> Tally:
        """(within, groups)"""
        inside = self._inside[:, within].T
        return Tally(*((inside.multiply(rows[None]) @ self._inside).toarray() for rows in (matched & side, side)))


def _once_a_unit(fit: Closeness, matched: Mask) -> Mask:
    """The rows of a unit are one piece of evidence."""
    rows, once = np.flatnonzero(matched), np.zeros(len(matched), dtype=bool)
    once[rows[np.unique(fit.records.units[fit.people[rows]], return_index=True)[1]]] = True
    return once
