"""What every transform does."""

from abc import ABC, abstractmethod

import numpy as np

from ....core.encoding import Mask
from ....schemas.rules.formulas import Factor
from ...synthesizers.declared import Computed
from .table import Table, Values, Variable

Terms = list[tuple[Factor, ...]]


class Transform(ABC):
    """It is made from a `Table`, in which it puts working columns in place of others. It keeps none of the rows."""

    note: str = ""
    """What was found, for the user: column names and counts, and no cell value."""
    computed: Computed | None = None
    """Its column as a function of the working ones, if it is one."""

    @abstractmethod
    def invert(self, values: Values, rng: np.random.Generator) -> Mask:
        """Puts its columns back. Gives the rows that came out of bounds, and were forced inside them."""

    def restate(self, values: Values) -> None:  # noqa: B027
        """Makes the relation hold again among the released columns, after the edit rules have changed some."""

    def keep_in_view(self, table: Table, available: dict[str, Variable]) -> None:  # noqa: B027
        """Once all transforms are found: lets a synthesizer read what was taken out, if `available` columns give it."""

    def terms(self, factor: Factor) -> Terms:
        """What stands for a regression's factor among the working columns."""
        return [(factor,)]
