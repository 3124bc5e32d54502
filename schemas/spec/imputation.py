"""How nonresponse is imputed, how imputers are scored, and how a completed real file is masked."""

from typing import Literal, Self

from pydantic import Field, model_validator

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


class Masking(Section):
    """How one column of an imputed release is coarsened."""

    groups: dict[str, list[str]] = {}
    """For a category: each new level, and the old levels that it takes in."""
    bands: list[float] = []
    """For a number: where each band starts. The column becomes ordinal."""
    top: float | None = None
    bottom: float | None = None
    """A number beyond `top` or `bottom` is set to it."""

    @model_validator(mode="after")
    def _is_one_treatment(self) -> Self:
        if bool(self.groups) + bool(self.bands) + (self.top is not None or self.bottom is not None) != 1:
            raise ValueError("give either groups, or bands, or top and bottom")
        if self.bands != sorted(set(self.bands)):
            raise ValueError("list the bands in rising order, each once")
        if self.top is not None and self.bottom is not None and self.bottom > self.top:
            raise ValueError("bottom is above top; swap them")
        members = [level for levels in self.groups.values() for level in levels]
        if len(members) > len(set(members)):
            raise ValueError("a level is in two groups; keep it in one")
        return self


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
