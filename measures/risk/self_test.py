"""A positive control: copies are planted in this very file, to see how small a leak would be caught on this data.

A leak's size is the share of people that it gives away. Where few records stand alone, that takes more copied rows.
"""

from collections.abc import Iterator

import numpy as np

from ...core.encoding import Indices, Mask
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import Estimate
from .copies import EXACT, share_copied
from .isolated_records import IsolatedRecords
from .repeats import repeated

LEAKS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0]
REPEATS = 3  # one planted leak may be caught by luck


def isolated_and_planted(file: FileUnderTest) -> Iterator[Finding]:
    """The two share their searches."""
    isolated = IsolatedRecords(file)
    yield isolated.count(file.copied, distances := isolated.distances_to_file(file.copied))
    if "smallest_leak" in file.checks:
        yield _SelfTest(file, isolated, distances).smallest_leak()


class _SelfTest:
    def __init__(self, file: FileUnderTest, isolated: IsolatedRecords, distances: np.ndarray) -> None:
        self._file, self._isolated, self._distances = file, isolated, distances
        self._rng, self._copied = file.stream("self-test"), [fit.copied for fit in file.fits]
        if self._is_blocked(self._copied):
            # The file's own leak would be taken for the planted one, so it is set aside.
            self._copied = [np.zeros_like(fit.copied) for fit in file.fits]
            self._distances = np.where(file.records.is_training, np.inf, distances)

    def smallest_leak(self) -> Finding:
        file, records, limits = self._file, self._file.records, self._file.limits
        standing = [EXACT.standing_alone(fit.records, limits.of("exact_copies")).mean() for fit in file.fits]
        alone = min(1.0, float(np.mean(standing)) / EXACT.share)
        most_isolated = records.targets[records.is_member][records.isolation[records.is_member].argmax()]
        is_seen = self._is_blocked([self._with(0, np.array([most_isolated])), *self._copied[1:]])
        single = f"a copy of the most isolated record alone {'is caught' if is_seen else 'would be missed'}"
        at_the_limit = limits.of("smallest_leak") / max(alone, limits.of("smallest_leak"))
        for share in sorted({*LEAKS, at_the_limit}):
            if all(self._is_caught(share) for _ in range(REPEATS)):
                note = f"copies of {share:.1%} of the rows were caught, and {single}"
                return Finding("smallest_leak", Estimate.exactly(round(share * alone, 9)), note=note)
        # Even a whole copy was missed. It could give away no more than the records that nobody shares.
        unique = float((records.isolation > 0).mean())
        note = f"not even a whole copy was caught by its rows, and {unique:.1%} of the records are unique"
        return Finding("smallest_leak", Estimate.exactly(unique), note=note)

    def _is_caught(self, share: float) -> bool:
        return self._is_blocked([self._with(fit.fit, self._sample(fit, share)) for fit in self._file.fits])

    def _sample(self, file: FileUnderTest, share: float) -> Indices:
        """Systematic in the order of isolation, so that luck does not decide how many of the copies stand alone."""
        records = file.records
        isolation = np.full(len(records.rows), -1.0)
        isolation[records.targets] = records.isolation
        order = np.argsort(isolation[records.is_training], kind="stable")
        count = share * min(len(file.synthetic), len(order))
        return order[(np.arange(self._rng.random(), count) * len(order) / count).astype(np.intp)]

    def _with(self, fit: int, planted: Indices) -> Mask:
        records = self._file.fits[fit].records
        return self._copied[fit] | repeated(records.rows, records.training[planted])

    def _is_blocked(self, copied: list[Mask]) -> bool:
        file = self._file
        exact = share_copied(
            file, EXACT, [own[fit.records.targets] for fit, own in zip(file.fits, copied, strict=True)]
        )
        if exact.estimate.value > 0 and exact.estimate.high > file.limits.of("exact_copies"):
            return True
        return self._isolated.count(copied[0], self._distances).estimate.value > file.limits.of("isolated_records")
