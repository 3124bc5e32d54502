"""Independent draws from each column's empirical distribution. No association is kept: the baseline for utility."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from ...core.encoding import Matrix
from ...core.parallel import Progress, quietly
from .base import Synthesizer


class Independent(Synthesizer):
    can_condition = True

    def fit(self, rows: Matrix, rng: np.random.Generator, progress: Progress = quietly) -> None:
        self._sorted = np.ascontiguousarray(np.sort(rows, axis=0))

    def sample(self, count: int, rng: np.random.Generator, given: Matrix | None = None) -> Matrix:
        picks = rng.integers(len(self._sorted), size=(count, len(self.fields)))
        rows = np.take_along_axis(self._sorted, picks, axis=0)
        if given is not None:
            rows[:, self.given] = given
        return rows

    def save(self, folder: Path) -> None:
        save_file({"sorted": self._sorted}, folder / "independent.safetensors")

    def restore(self, folder: Path) -> None:
        self._sorted = load_file(folder / "independent.safetensors")["sorted"]
