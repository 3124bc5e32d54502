"""Ends that keep to some weekdays. Drawn rows exchange similar durations, so the durations' distribution is kept."""

import numpy as np

from ....core.encoding import Indices, Mask, Vector
from ..smoothing import count_units
from .days import weekday

ROUNDS = 40


class Weekdays:
    def __init__(self, days: Vector, units: Indices, min_units: int) -> None:
        shares = np.bincount(weekday(days), minlength=7) / len(days)
        seen, holders = count_units(weekday(days).astype(float), units)
        shares[seen[holders < min(min_units, holders.max())].astype(np.intp)] = 0
        self._shares = shares / shares.sum()

    def balance(self, starts: Vector, durations: Vector, rng: np.random.Generator) -> Vector:
        """The durations, exchanged until no weekday has more ends than chance allows."""
        durations, expected = durations.copy(), len(starts) * self._shares
        for attempt in range(ROUNDS):
            ends = weekday(starts + durations)
            counts = np.bincount(ends, minlength=7)
            excess = np.maximum(counts - expected - np.sqrt(expected), 0).round()
            if not excess.any() or len(starts) < 2:
                break
            leaves = rng.random(len(starts)) < (excess / np.maximum(counts, 1))[ends]
            order = np.argsort(durations + rng.normal(0, 1 + attempt / 10, len(starts)))[attempt % 2 :]
            one, other = order[:-1:2], order[1::2]
            has_room = excess == 0
            fits = has_room[weekday(starts[one] + durations[other])] & has_room[weekday(starts[other] + durations[one])]
            swapped = fits & (leaves[one] | leaves[other])
            one, other = one[swapped], other[swapped]
            durations[one], durations[other] = durations[other], durations[one]
        return durations

    def roll_forward(self, days: Vector) -> tuple[Vector, Mask]:
        """Each day that falls on a weekday that never occurs gives way to the next that does."""
        waits = np.array([np.flatnonzero(np.roll(self._shares, -day))[0] for day in range(7)])[weekday(days)]
        return days + waits, waits > 0
