"""Conditional sampling by nearest-neighbour matching, for a method that can only draw whole rows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core.encoding import Field, Indices, Matrix
from ...core.errors import InputError
from ...core.neighbours.search import Space
from ...core.parallel import Progress, quietly
from ...schemas.spec.section import Method
from . import Synthesizer, find_synthesizer

BLOCK = 4_096  # rows matched at once, which bounds the pool and the search
TIE_BREAK = 0.3  # shrinks the random column, so that it counts for less than a given one
POOL = 4  # rows drawn for each one that is wanted, so that few are matched twice


def make_synthesizer(method: Method, fields: Sequence[Field], given: Sequence[int], units: Indices) -> Synthesizer:
    synthesizer, settings = find_synthesizer(method)
    if synthesizer.can_condition or not given:
        return synthesizer(fields, settings, given, units)
    return NearestMatch(synthesizer(fields, settings, (), units), given)


class NearestMatch(Synthesizer):
    """Draws a pool of whole rows, and takes for each given row one of those that are nearest on the given columns."""

    can_condition = True

    def __init__(self, method: Synthesizer, given: Sequence[int]) -> None:
        super().__init__(method.fields, given=given)
        if method.reconstructs:
            raise InputError("Reconstructed rows cannot be drawn by stratum or in part. Remove strata or partial.")
        self._method = method

    def fit(self, rows: Matrix, rng: np.random.Generator, progress: Progress = quietly) -> None:
        self._method.fit(rows, rng, progress)

    def sample(self, count: int, rng: np.random.Generator, given: Matrix | None = None) -> Matrix:
        assert given is not None
        # A random column breaks ties, or every row of a stratum would get the same match.
        fields = [*(self.fields[j] for j in self.given), Field("tie_break")]
        rows = np.empty((count, len(self.fields)))
        for block in np.array_split(rng.permutation(count), -(-count // BLOCK)):
            pool = self._method.sample(POOL * max(len(block), 500), rng)
            offered, wanted = (
                np.column_stack([part, rng.random(len(part))]) for part in (pool[:, self.given], given[block])
            )
            space = Space(offered, fields)
            offered[:, -1], wanted[:, -1] = offered[:, -1] * TIE_BREAK, wanted[:, -1] * TIE_BREAK
            rows[block] = pool[space.nearest(wanted, offered).indices[:, 0]]
        rows[:, self.given] = given
        return rows

    def save(self, folder: Path) -> None:
        self._method.save(folder)

    def restore(self, folder: Path) -> None:
        self._method.restore(folder)
