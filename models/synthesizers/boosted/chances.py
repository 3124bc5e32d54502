"""From a model's chances to draws."""

from collections.abc import Sequence

import numpy as np

from ....core.encoding import Indices, Mask, Vector

SHARPENINGS = [0.0, 0.25, 0.5, 1.0, 2.0]
"""Models that stop early leave a small chance on what never happens, which makes absurd rows. Small chances are
lowered further by whichever of these fits best."""
MOST_STRETCH = 1.4
"""The factor on a model's effects is fitted on rows that it has seen, so it must not go far."""
JITTER = 5
"""In places. If two columns were drawn along the same line, their turns could fall into step."""
MOST_CELLS = 2.0**50


def line_up(cells: Sequence[Indices], count: int, rng: np.random.Generator) -> Vector:
    """A place from 0 to 1 for each row, near those of rows in the same cells. The first list of cells counts most."""
    keys, size = np.zeros(count), 1.0
    for own in cells:
        if (size := size * (width := own.max() + 1)) > MOST_CELLS / count:
            break
        keys = keys * width + own
    places = np.empty(count)
    places[np.argsort(keys * count + rng.permutation(count))] = np.arange(count) + JITTER * rng.random(count)
    return places / (count + JITTER)


def even_turns(chances: Vector, nodes: Indices, places: Vector, rng: np.random.Generator) -> Mask:
    """Whether each row goes right, by systematic sampling along the line of the rows at its node.

    Each row has exactly its own chance, but any stretch of like rows sends the expected number right, to within one.
    So the draw adds less noise to the file's tables than independent draws would.
    """
    order, right = np.argsort(nodes + places), np.empty(len(places), dtype=bool)
    right[order] = np.diff(np.floor(np.cumsum(chances[order], dtype=float) + rng.random()), prepend=0) > 0
    return right


def impossible_below(outcomes: Indices, chances: Vector, shares: Vector) -> Vector:
    """For each outcome, the chance below which it is cut to zero: well under any at which it was really seen."""
    floors = shares / 10
    np.minimum.at(floors, outcomes, chances.astype(float) / 2)
    return floors
