"""When a model stops learning: once it gains little on the units that are held out from it."""

from typing import NamedTuple

import numpy as np

from ....core.encoding import Indices, Mask

FEW_UNITS = 5_000
"""The gap is wide with few units, so up to this many 1 is added to the penalty. Beyond it the addition fades fast."""
HELD_OUT_ROWS = 500
HELD_OUT_SHARES = (0.12, 0.25)


class Stopping(NamedTuple):
    held_out: Mask
    penalty: float
    """On the gap between the loss on unseen and on seen rows, which a membership attack feeds on."""

    def take(self, rows: np.ndarray) -> "Stopping":
        return Stopping(self.held_out[rows], self.penalty)

    @property
    def can_judge(self) -> bool:
        return self.held_out.sum() >= 5 and (~self.held_out).sum() >= 30

    @property
    def firmness(self) -> float:
        """The factor on every prior."""
        return 2.5 * max(self.penalty, 0.01) ** 0.5

    def cost(self, seen: float, unseen: float) -> float:
        return unseen + self.penalty * (unseen - seen)


def hold_out(units: Indices, caution: float, rng: np.random.Generator) -> Stopping:
    """Whole units. A small table gives a larger share of them, or chance would decide when to stop."""
    distinct, which = np.unique(units, return_inverse=True)
    lots, share = rng.random(len(distinct))[which], np.clip(HELD_OUT_ROWS / len(units), *HELD_OUT_SHARES)
    return Stopping(lots < share, caution + min(1.0, FEW_UNITS / len(distinct)) ** 3)
