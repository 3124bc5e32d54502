"""The comparison of imputers on amputed data: what `models` hands to `measures`, and the scores that are stored."""

from typing import NamedTuple

from pydantic import BaseModel

from ..core.encoding import Field, Mask, Matrix
from ..core.record import Record
from .spec.imputation import Mechanism
from .spec.section import Method


class AmputedData(NamedTuple):
    """Encoded rows, confidential. `missing` marks their real nonresponse, and `cells` the amputed cells."""

    truth: Matrix
    fields: list[Field]
    missing: Mask
    cells: Mask
    mechanism: Mechanism
    rate: float
    """Achieved: the share of the observed cells in the chosen columns."""


class ImputedValues(NamedTuple):
    method: Method
    predictions: Matrix
    draws: Matrix


class TrialRun(NamedTuple):
    methods: list[Method]
    """Those that the spec lists."""
    amputed: AmputedData | None
    """None for a table with no cell to spare."""
    imputations: list[ImputedValues]
    """One for each listed method, in order, and then the column mean's unless it is listed."""


class ImputerScore(BaseModel):
    """Lower is better."""

    method: str
    rmse: float | None
    """Of the predictions for numbers, each column scaled to its range. None where no number was hidden."""
    wrong: float | None
    """The share of categories misclassified. None where no category was hidden."""
    shape: float
    """The distance between the draws and the hidden values (KS or total variation), in %, averaged over columns."""


class ImputerTrial(Record):
    file_name = "trial.json"

    mechanism: str
    rate: float
    """The share of the scored columns' known cells that was hidden."""
    scores: list[ImputerScore]
    """The column mean is among them. Empty only for a table with no cell to spare."""
    best: Method
    columns: list[str] = []
    """The columns that were scored."""
