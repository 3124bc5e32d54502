"""The validation split for early stopping, and how strongly the models are regularised."""

from typing import NamedTuple

import numpy as np

from ....core.encoding import Indices, Mask
from .detail import Detail

FEW_UNITS = 5_000
"""The gap is wide with few units, so up to this many 1 is added to the penalty. Beyond it the addition fades fast."""
HELD_OUT_ROWS, HELD_OUT_SHARES = 500, (0.12, 0.25)  # a small table gives more, or noise would decide when to stop


def gap_penalty(caution: float, units: int) -> float:
    return caution + min(1.0, FEW_UNITS / units) ** 3


class Validation(NamedTuple):
    held_out: Mask
    gap_penalty: float
    """On the generalisation gap, validation loss less training loss, which membership inference exploits."""
    detail: Detail

    @classmethod
    def split(cls, units: Indices, caution: float, detail: Detail, rng: np.random.Generator) -> "Validation":
        """Holds out whole units."""
        distinct, which = np.unique(units, return_inverse=True)
        uniform, share = rng.random(len(distinct))[which], np.clip(HELD_OUT_ROWS / len(units), *HELD_OUT_SHARES)
        return cls(uniform < share, gap_penalty(caution, len(distinct)), detail)

    def take(self, rows: np.ndarray) -> "Validation":
        return self._replace(held_out=self.held_out[rows])

    @property
    def is_usable(self) -> bool:
        return self.held_out.sum() >= 5 and (~self.held_out).sum() >= 30

    @property
    def is_linear(self) -> bool:
        return self.detail <= Detail.LINEAR

    @property
    def regularisation(self) -> float:
        """The factor on every prior's penalty."""
        return 2.5 * max(self.gap_penalty, 0.01) ** 0.5
