"""What every imputer does. Methods see encoded rows only; `models.imputation` chooses the cells and decodes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from ...core.encoding import Field, Indices, Mask, Matrix
from ...core.parallel import Progress, quietly
from ...schemas.spec.section import Section

Aim = Literal["point", "draw", "proper"]
"""Point predictions; single imputation with little Monte Carlo error; or one of several proper imputations."""

FEWEST_ROWS = 2_000  # however wide the table, a model needs rows to learn from
FEWEST_ANSWERS = 500  # or a sample could leave a rarely answered column with nothing to learn from


def rows_to_learn_from(known: Mask, most: int, rng: np.random.Generator) -> Indices:
    """All of a short table, and a sample of a long one. A column that few answer keeps enough of its answers."""
    if len(known) <= (most := max(most, FEWEST_ROWS)):
        return np.arange(len(known))
    order, chosen = rng.permutation(len(known)), np.zeros(len(known), dtype=bool)
    chosen[order[:most]] = True
    for answered in known.T:
        if answered[order[:most]].sum() < FEWEST_ANSWERS:
            chosen[order[answered[order]][:FEWEST_ANSWERS]] = True
    return np.flatnonzero(chosen)


class Imputer(ABC):
    """In `rows`, NaN is any cell without a usable value. `missing` marks those that should get one."""

    Settings: ClassVar[type[Section]] = Section
    """The keys that a spec may put beside the method's name."""
    can_draw: ClassVar[bool] = True

    def __init__(self, fields: Sequence[Field], settings: Any, targets: Sequence[int], aim: Aim) -> None:
        """`targets` are the fields that may need imputing."""
        self.fields = list(fields)
        self.settings = settings
        self.targets = list(targets)
        self.aim = aim

    @abstractmethod
    def fit(self, rows: Matrix, missing: Mask, rng: np.random.Generator, progress: Progress = quietly) -> None:
        """Every field has at least one value in `rows`."""

    @abstractmethod
    def fill(self, rows: Matrix, missing: Mask, rng: np.random.Generator) -> Matrix:
        """A matrix with a value in every `missing` cell. Its other cells are not used."""
