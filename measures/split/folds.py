"""Cross-fitting: where one holdout has too few controls, the method is fitted again without each of several folds.

The first fold is the holdout of the file that is released. A unit's pseudonym decides its fold, so it stays there.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...core.encoding import Indices, Mask

FOLDS = 5
EVIDENCE_UNITS = 7_000
"""With fewer controls, an AUC's bounds take up so much of the room under its limit that luck decides the verdict."""

Pseudonyms = NDArray[np.uint64]


class Fold(NamedTuple):
    """A refit's two parts, as places in the released fit's training part and holdout, stacked."""

    training: Indices
    holdout: Indices

    @classmethod
    def of(cls, is_control: Mask) -> Self:
        return cls(np.flatnonzero(~is_control), np.flatnonzero(is_control))


def count_fits(units: int, share: float | None = None) -> int:
    """As many as it takes to have enough controls. A `share` that the spec chose means one split."""
    return 1 if share else min(FOLDS, math.ceil(FOLDS * EVIDENCE_UNITS / max(units, 1)))


def is_held_out(pseudonyms: Pseudonyms, share: float | None = None, fold: int = 0) -> Mask:
    if share:
        return pseudonyms < share * 2.0**64
    is_inside = pseudonyms // np.uint64(2**64 // FOLDS + 1) == fold
    if fold or not is_inside.any():
        return is_inside
    # Luck may put more than a fifth of the units in the first fold. The released file learns from the surplus.
    units = np.unique(pseudonyms)
    return is_inside & (pseudonyms < units[len(units) // FOLDS])


def reshuffled(pseudonyms: Pseudonyms) -> Pseudonyms:
    """For folds that owe nothing to the first ones, by Knuth's multiplicative hash."""
    return pseudonyms * np.uint64(0x9E3779B97F4A7C15)


def split_rows(pseudonyms: Pseudonyms, is_sound: Mask, share: float | None, fold: int = 0) -> dict[str, Indices]:
    """The rows of each part, in the order of their pseudonyms, which owes nothing to the file's."""
    order = np.argsort(pseudonyms, kind="stable")
    order = order[is_sound[order]]
    is_control = is_held_out(pseudonyms[order], share, fold)
    return {"training": order[~is_control], "holdout": order[is_control]}
