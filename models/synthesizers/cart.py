"""Sequential CART synthesis (Reiter 2005), as offices know them from R's synthpop.

Each column gets one tree on the columns before it, and a new row takes its value from a real row in the same leaf.
Categories enter as their frequency ranks, since scikit-learn splits on order alone.
"""

from dataclasses import asdict
from pathlib import Path

import numpy as np
from pydantic import Field
from safetensors.numpy import load_file, save_file

from ...core.encoding import Matrix
from ...core.parallel import Progress, in_parallel, quietly
from ...schemas.spec.section import Section
from .base import Synthesizer
from .donors import DonorTree


class Cart(Synthesizer):
    class Settings(Section):
        min_leaf: int = Field(default=5, ge=1)
        """The fewest real rows in a leaf. Smaller leaves copy more."""

    can_condition = True

    def fit(self, rows: Matrix, rng: np.random.Generator, progress: Progress = quietly) -> None:
        def fit_column(work: tuple[tuple[int, list[int]], np.random.Generator]) -> DonorTree:
            (column, before), own = work
            return DonorTree.fit(rows[:, before], rows[:, column], self.fields[column], self.settings.min_leaf, own)

        visits = self._visit_sequence()
        self._trees = in_parallel(fit_column, zip(visits, rng.spawn(len(visits)), strict=True), progress)

    def sample(self, count: int, rng: np.random.Generator, given: Matrix | None = None) -> Matrix:
        rows = np.zeros((count, len(self.fields)))
        if given is not None:
            rows[:, self.given] = given
        for (column, before), tree in zip(self._visit_sequence(), self._trees, strict=True):
            rows[:, column] = tree.draw(rows[:, before], rng)
        return rows

    def save(self, folder: Path) -> None:
        for place, tree in enumerate(self._trees):
            save_file(asdict(tree), folder / f"tree-{place}.safetensors")

    def restore(self, folder: Path) -> None:
        places = range(len(self._visit_sequence()))
        self._trees = [DonorTree(**load_file(folder / f"tree-{place}.safetensors")) for place in places]  # pyright: ignore[reportArgumentType]

    def _visit_sequence(self) -> list[tuple[int, list[int]]]:
        """Each drawn column, with the columns known by then."""
        drawn = [j for j in range(len(self.fields)) if j not in self.given]
        return [(column, self.given + drawn[:place]) for place, column in enumerate(drawn)]
