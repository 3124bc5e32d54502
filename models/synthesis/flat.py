"""The flat structure: rows are independent, and are drawn one by one from any synthesizer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core.encoding import Field, Indices, Matrix
from ...core.parallel import Progress
from ...schemas.spec.section import Method
from ..synthesizers import Synthesizer
from ..synthesizers.conditioning import make_synthesizer

CHUNK = 65_536
"""Rows drawn at once, which bounds a synthesizer's memory."""


def draw(method: Synthesizer, given: Matrix, rng: np.random.Generator) -> Matrix:
    """One row for each row of `given`, which may have no columns."""
    chunks = [given[start : start + CHUNK] for start in range(0, len(given), CHUNK)]
    drawn = [method.sample(len(chunk), rng, chunk if method.given else None) for chunk in chunks]
    return np.vstack([np.empty((0, len(method.fields))), *drawn])


class Flat:
    def __init__(self, method: Method, fields: list[Field], given: Sequence[int], units: Indices) -> None:
        self.synthesizer = make_synthesizer(method, fields, given, units)
        self.notes = self.synthesizer.notes

    def fit(self, rows: Matrix, rng: np.random.Generator, progress: Progress) -> None:
        self.synthesizer.fit(rows, rng, progress)

    def sample(self, strata: Matrix, counts: Indices, rng: np.random.Generator) -> tuple[Matrix, Indices, Indices]:
        """The rows, the stratum of each, and the unit of each. A unit's rows stand together."""
        which = np.repeat(np.arange(len(counts)), counts)
        return draw(self.synthesizer, strata[which], rng), which, np.arange(len(which))

    def save(self, folder: Path) -> None:
        self.synthesizer.save(folder)

    def restore(self, folder: Path) -> None:
        self.synthesizer.restore(folder)
