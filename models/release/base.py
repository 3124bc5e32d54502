"""What every release method does. The flow, the gate and the reports know a method only by this and its kind."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from ...core.columns import Columns
from ...core.dataset import Dataset
from ...core.parallel import Progress, quietly
from ...schemas.release.candidate import Candidate
from ...schemas.release.kinds import Kind
from ..survey.strata import Population


class ReleaseMethod(ABC):
    kind: ClassVar[Kind]
    """Declares its checks, its label and its combining rule."""
    columns: Columns
    """Describes the file that it makes."""

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """What it has changed for protection, without any cell value."""

    @abstractmethod
    def fit(self, dataset: Dataset, rng: np.random.Generator, progress: Progress = quietly) -> None: ...

    @abstractmethod
    def generate(
        self, rng: np.random.Generator, population: Population | None = None, progress: Progress = quietly
    ) -> Candidate:
        """One file, with the strata and weight totals of the `population`. By default it has as many rows as it saw."""
