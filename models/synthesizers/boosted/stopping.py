"""When a model stops learning: once it gains little on the units that are held out from it."""

from typing import NamedTuple

import numpy as np

from ....schemas.encoding import Indices, Mask

GAP_PENALTY = 0.4
FEW_UNITS = 5_000
FEW_UNITS_PER_COLUMN = 50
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


def hold_out(units: Indices, columns: int, caution: float, rng: np.random.Generator) -> Stopping:
    """Whole units. A small table gives a larger share of them, or chance would decide when to stop."""
    distinct, which = np.unique(units, return_inverse=True)
    lots, share = rng.random(len(distinct))[which], np.clip(HELD_OUT_ROWS / len(units), *HELD_OUT_SHARES)
    # Few units make each column's gap wide, and an attacker adds up the gaps of all columns.
    scarcity = (
        min(1.0, FEW_UNITS / len(distinct)) ** 2 * max(1.0, FEW_UNITS_PER_COLUMN * columns / len(distinct)) ** 0.5
    )
    return Stopping(lots < share, max(caution, GAP_PENALTY * scarcity))
