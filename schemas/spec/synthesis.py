"""How the synthetic file is made."""

from collections.abc import Iterator
from itertools import chain
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from ...core.columns import Columns, modelled, with_role
from .masking import Masking, mask_problems
from .section import Method, Section, did_you_mean

DEFAULT_METHOD = Method(name="boosted")


class Partial(Section):
    """Keep the real rows, and replace only some of their cells."""

    columns: list[str] = []
    """By default, the keys."""
    rows: Literal["all", "risky"] = "all"
    """A row is risky when fewer than `min_units` units share its keys."""


class Synthesis(Section):
    methods: list[Method] = []
    """Each is trained and judged, and the most useful one that passes is taken. With none, the flow searches."""
    rows: int | None = Field(default=None, ge=1)
    """By default, as many as the source has."""
    copies: int = Field(default=1, ge=1, le=20)
    """Several files, each from its own imputation and model. They are judged together."""
    strata: list[str] = []
    """Categories whose combinations keep their share of the rows exactly."""
    min_units: int = Field(default=5, ge=3)
    """A level or value that fewer units hold is never reproduced."""
    calibrate: bool = False
    """Move the numbers onto the training part's means and covariances."""
    stratum_rows: dict[str, NonNegativeInt] = {}
    """The rows of each stratum, in place of its share. Join the levels of several columns with /."""
    totals: dict[str, dict[str, PositiveFloat]] = {}
    """Control totals that the weights are raked to: for each category, the population in each level."""
    partial: Partial | None = None
    hybrid: float = Field(default=0, ge=0, lt=1)
    """With a method that reconstructs: the share of the real value that is blended into each cell."""
    mask: dict[str, Masking] = {}
    """Columns to band, group, or top- and bottom-code. The model and the gate see the real data recoded so too."""

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if self.stratum_rows and (self.rows or not self.strata or not sum(self.stratum_rows.values())):
            raise ValueError("stratum_rows needs strata and at least one row, and takes the place of rows")
        if (self.partial or self.hybrid) and (self.rows or self.strata):
            raise ValueError("a partial or hybrid file keeps the real rows; remove rows and strata")
        if self.partial and (self.hybrid or self.calibrate):
            raise ValueError("partial cannot be combined with hybrid or calibrate")
        return self

    def is_banded(self, name: str) -> bool:
        return name in self.mask and bool(self.mask[name].bands)

    def problems(self, columns: Columns) -> Iterator[str]:
        """What does not fit these columns."""
        usable = modelled(columns)
        named = {
            "strata": self.strata,
            "totals": self.totals,
            "partial.columns": self.partial.columns if self.partial else [],
        }
        for key, names in named.items():
            for name in names:
                if name not in usable:
                    yield f"synthesis.{key}: {name} is not a released column.{did_you_mean(name, usable)}"
                elif key != "partial.columns" and not columns[name].is_category and not self.is_banded(name):
                    yield f"synthesis.{key}: {name} is not a category. Make it one, or choose another."
        weights = set(with_role(columns, "weight"))
        for name, column in columns.items():
            if any(weights & set(rule.columns) and set(rule.columns) - weights for rule in column.edit_rules):
                yield f"columns.{name}.rules: weights are scaled last, so a rule cannot tie one to another column."
        if self.totals and not set(with_role(columns, "weight")) & set(usable):
            yield "synthesis.totals: there is no weight to rake. Give a column `role: weight`."
        if (
            self.partial
            and not with_role(columns, "key")
            and (self.partial.rows == "risky" or not self.partial.columns)
        ):
            yield "synthesis.partial: it needs keys. Give `role: key` to what outsiders know."

    def mask_problems(self, columns: Columns) -> Iterator[str]:
        """For the source's columns alone, where `problems` takes the recoded ones too."""
        yield from mask_problems(self.mask, columns, "synthesis")
        for name in (name for name in self.mask if name in columns):
            column, masking, place = columns[name], self.mask[name], f"synthesis.mask.{name}"
            if column.role == "weight":
                yield f"{place}: weights are scaled last, so a mask would not hold. Trim them in the source."
            if set(column.nonresponse_codes) & {*masking.groups, *chain(*masking.groups.values())}:
                yield f"{place}: a group takes in a code for nonresponse, which is imputed. Leave it out of the group."
            if column.type == "integer" and any(cap % 1 for cap in (masking.top, masking.bottom) if cap):
                yield f"{place}: the column holds whole numbers. Give it a whole top and bottom."
