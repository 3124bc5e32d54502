"""From a model's chances to draws."""

import numpy as np

from ....schemas.encoding import Indices, Vector

SHARPENINGS = [0.0, 0.25, 0.5, 1.0, 2.0]
"""Models that stop early leave a small chance on what never happens, which makes absurd rows. Small chances are
lowered further by whichever of these fits best."""
EVEN_BLOCK = 64


def even_draws(likeness: np.ndarray, rng: np.random.Generator) -> Vector:
    """A uniform number for each row. Rows that are alike get numbers spread over the range, so shares stay close."""
    blocks = -(-len(likeness) // EVEN_BLOCK)
    slots = rng.permuted(np.tile(np.arange(EVEN_BLOCK), (blocks, 1)), axis=1).ravel()[: len(likeness)]
    draws = np.empty(len(likeness))
    draws[np.argsort(likeness)] = (slots + rng.random(len(slots))) / EVEN_BLOCK
    return draws


def impossible_below(outcomes: Indices, chances: Vector, shares: Vector) -> Vector:
    """For each outcome, the chance below which it is cut to zero: well under any at which it was really seen."""
    floors = shares / 10
    np.minimum.at(floors, outcomes, chances.astype(float) / 2)
    return floors
