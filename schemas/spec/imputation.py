"""How nonresponse is imputed, how imputers are scored, and how a completed real file is masked."""

from typing import Literal

from pydantic import Field

from .masking import Masking
from .section import Method, Section

Mechanism = Literal["mcar", "mar", "mar-sorted", "mnar", "mnar-limit", "patterns", "replay"]


class Injection(Section):
    """Amputation: which observed cells to hide."""

    mechanism: Mechanism | None = None
    """By default `replay` where the table has nonresponse of its own, and otherwise `mcar`."""
    rate: float = Field(default=0.2, gt=0, lt=1)
    """The share to hide, of the known cells in `columns`."""
    columns: list[str] = []
    """By default, every column but the identifiers. For `replay`, those with nonresponse."""
    drivers: list[str] = []
    """For `mar` and `mar-sorted`: the columns that decide who is hidden, and stay complete. By default, random ones."""
    tail: Literal["high", "low"] = "high"
    """Whether high or low values bring on a blank."""
    patterns: list[list[str]] = []
    """For `patterns`: the sets of columns that go missing together. By default, random sets."""


class Trial(Injection):
    """The flow's test of its imputers. It runs on a sample, so that it stays quick on any table."""

    most_rows: int = Field(default=3000, ge=100)
    most_columns: int = Field(default=6, ge=1)
    """How many columns are scored. All columns serve as predictors."""


class ImputedRelease(Section):
    """The completed real file, in place of a synthetic one."""

    mask: dict[str, Masking] = {}
    suppress_below: int | None = Field(default=None, ge=2)
    """Blank key cells until at least this many units share every combination of keys."""


class Imputation(Section):
    methods: list[Method] = Field(default=[Method(name="boosted")], min_length=1)
    """Each is scored on cells that are hidden on purpose, and the best imputes the real nonresponse."""
    trial: Trial = Trial()
    release: ImputedRelease | None = None
