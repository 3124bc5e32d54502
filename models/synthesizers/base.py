"""What every synthesizer does. Methods see encoded rows only; `models.synthesis` protects and decodes them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from ...core.encoding import Field, Indices, Matrix
from ...core.parallel import Progress, quietly
from ...schemas.spec.section import Section
from .declared import Declared


class Synthesizer(ABC):
    Settings: ClassVar[type[Section]] = Section
    """The keys that a spec may put beside the method's name."""
    can_condition: ClassVar[bool] = False

    def __init__(
        self,
        fields: Sequence[Field],
        settings: Any = None,
        given: Sequence[int] = (),
        units: Indices | None = None,
        declared: Declared | None = None,
    ) -> None:
        """`given` lists the fields whose values `sample` will be handed.

        `units` numbers the unit of each row that `fit` will be handed. Early stopping must hold out whole units:
        a household's other members would reward the model for learning that household by heart.

        A method may take care to keep the `declared` regressions.
        """
        self.units, self.declared = units, declared or Declared()
        self.fields = list(fields)
        self.settings: Any = settings or self.Settings()
        self.given = list(given)

    @property
    def reconstructs(self) -> bool:
        """Whether its output comes from `reconstruct`, one row for each real row, and not from `sample`."""
        return False

    @property
    def notes(self) -> list[str]:
        """What a reader of the report should know about the fit, without any cell value."""
        return []

    @abstractmethod
    def fit(self, rows: Matrix, rng: np.random.Generator, progress: Progress = quietly) -> None: ...

    @abstractmethod
    def sample(self, count: int, rng: np.random.Generator, given: Matrix | None = None) -> Matrix:
        """One chunk of new rows. `given` is (count, given fields)."""

    def reconstruct(self, rows: Matrix, rng: np.random.Generator) -> Matrix:
        """A new version of each real row, in the same order."""
        raise NotImplementedError

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Writes what `fit` learned, as data and never as a pickle."""

    @abstractmethod
    def restore(self, folder: Path) -> None:
        """Takes the place of `fit`, on a synthesizer made with the same arguments as the one that was saved."""
