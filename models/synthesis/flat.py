"""The flat structure: rows are independent, and are drawn one by one from any synthesizer."""

from collections.abc import Sequence

import numpy as np

from ...core.encoding import Field, Indices, Matrix
from ...core.errors import InputError
from ...core.parallel import Progress
from ...schemas.spec.section import Method
from ..synthesizers import Synthesizer, find_synthesizer
from ..synthesizers.conditioning import nearest_match
from ..synthesizers.declared import Declared

CHUNK = 65_536
"""Rows drawn at once, which bounds a synthesizer's memory."""


def draw(method: Synthesizer, given: Matrix, rng: np.random.Generator) -> Matrix:
    """One row for each row of `given`, which may have no columns."""
    chunks = [given[start : start + CHUNK] for start in range(0, len(given), CHUNK)]
    if method.given and not method.can_condition:
        drawn = [nearest_match(method, chunk, rng) for chunk in chunks]
    else:
        drawn = [method.sample(len(chunk), rng, chunk) for chunk in chunks]
    return np.vstack([np.empty((0, len(method.fields))), *drawn])


class Flat:
    def __init__(
        self, method: Method, fields: list[Field], given: Sequence[int], units: Indices, declared: Declared
    ) -> None:
        kind, settings = find_synthesizer(method)
        self.synthesizer = kind(fields, settings, given, units, declared)
        if given and self.synthesizer.reconstructs:
            raise InputError("Reconstructed rows cannot be drawn by stratum or in part. Remove strata or partial.")
        self.notes, self.by_folder = self.synthesizer.notes, {".": self.synthesizer}

    def fit(self, rows: Matrix, rng: np.random.Generator, progress: Progress) -> None:
        self.synthesizer.fit(rows, rng, progress)

    def sample(self, strata: Matrix, counts: Indices, rng: np.random.Generator) -> tuple[Matrix, Indices, Indices]:
        """The rows, the stratum of each, and the unit of each. A unit's rows stand together."""
        which = np.repeat(np.arange(len(counts)), counts)
        return draw(self.synthesizer, strata[which], rng), which, np.arange(len(which))
