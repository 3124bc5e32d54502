"""What every transform does."""

from abc import ABC, abstractmethod

import numpy as np

from ....core.encoding import Mask
from ....schemas.rules.formulas import Factor
from .table import Table, Values

Terms = list[tuple[Factor, ...]]


class Transform(ABC):
    """It is made from a `Table`, in which it puts working columns in place of others. It keeps none of the rows."""

    note: str = ""
    """What was found, for the user: column names and counts, and no cell value."""

    @abstractmethod
    def invert(self, values: Values, rng: np.random.Generator) -> Mask:
        """Puts its columns back. Gives the rows that came out of bounds, and were forced inside them."""

    def restate(self, values: Values) -> None:  # noqa: B027
        """Makes the relation hold again among the released columns, after the edit rules have changed some."""

    def add_predictors(self, table: Table) -> None:  # noqa: B027
        """Once all transforms are found: adds columns that only help a model to draw the others."""

    def terms(self, factor: Factor) -> Terms:
        """What stands for a regression's factor among the working columns."""
        return [(factor,)]
