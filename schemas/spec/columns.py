"""A column is described once, here. Validation, profiling, the encoding and the codebook derive from it."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError, field_validator, model_validator

from ...core.scales import as_numbers
from ..rules.parser import Rule
from .section import Section

ColumnType = Literal["integer", "number", "category", "ordinal", "text", "date", "datetime", "time"]
Role = Literal["identifier", "household", "weight", "key", "sensitive"]

TAGGED_MISSING = {2_147_483_622 + place: tag for place, tag in enumerate("abcdefghijklmnopqrstuvwxyz_")}
"""The special codes that stand for Stata's and SAS's .a to .z: the numbers that Stata itself stores for them."""
NEEDS_LEVELS = (
    "not a number, so its place in the order is unknown. List the column's `levels` from lowest to highest, "
    "or put a code for no answer under `missing_codes`."
)
BLANK = ""
"""Stands for an empty cell among the codes for nonresponse. A word could be a level: a blank vote, an empty house."""


class Column(Section):
    type: ColumnType
    """`text` is for names, ids and free text. It is treated as an identifier whatever its role."""
    role: Role | None = None
    """A key is what an outsider may know about a person; a sensitive column is what they must not learn."""
    identifier: Literal[False] | None = None
    """`false` says that its values are a public classification or plain amounts, although they behave like ids."""
    label: str | None = None
    levels: list[str] | None = None
    """The codebook of a category: any other value, but for `missing_codes`, is refused. An ordinal column lists them
    from lowest to highest, and needs them unless its codes are numbers."""
    labels: dict[str, str] = {}
    """What each code means."""
    min: float | None = None
    max: float | None = None
    decimals: int | None = Field(default=None, ge=0, le=15)
    empty: list[str] = []
    """How the file spells an empty cell, such as N or ?."""
    special_codes: list[float] = []
    """Codes inside a number, such as -8, that are never averaged, scaled or held to min and max."""
    missing_codes: list[str] = []
    """Levels that mean no answer. They are synthesized like any other, but lie on no scale and are never imputed."""
    format: str | None = None
    """How the file spells a date or time, such as %Y%m%d, where the usual spellings do not cover it."""
    skip_if: str | None = None
    """A rule for the rows to which the question does not apply. The cell is empty there, and never imputed."""
    rules: list[str] = []
    """Edit rules, such as `total = wages + rent` or `end >= start`. This column gives way first in a repair."""
    nonresponse: bool | list[str] = False
    """The cells that should have had a value, and are imputed. `true` means the empty ones, other than skips. A list
    means those with its codes, such as [77, 88], and the empty ones only if it has "" too."""
    drop: bool = False
    """Leave the column out of the release."""

    @field_validator("nonresponse", mode="before")
    @classmethod
    def _is_a_switch_or_codes(cls, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return [BLANK if code is None else str(code) for code in given] or False
        try:
            return TypeAdapter(bool).validate_python(given)
        except ValidationError:
            raise ValueError("write true, false, or a list of codes in brackets, such as [77, 88]") from None

    @field_validator("identifier", mode="before")
    @classmethod
    def _is_only_denied(cls, given: Any) -> Any:
        try:
            is_identifier = TypeAdapter(bool | None).validate_python(given)  # a spec's scalars arrive as text
        except ValidationError:
            raise ValueError("it can only be false; correct or remove it") from None
        if is_identifier:
            raise ValueError("it can only be false; for an identifier, write `role: identifier` in its place")
        return is_identifier

    @field_validator("skip_if")
    @classmethod
    def _is_a_rule(cls, text: str | None) -> str | None:
        if text is not None and Rule(text).tree.verb in ("if", "within"):
            raise ValueError("skip_if takes a plain condition; put this one under rules")
        return text

    @field_validator("rules")
    @classmethod
    def _are_rules(cls, texts: list[str]) -> list[str]:
        for text in texts:
            Rule(text)
        return texts

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max; swap them")
        if self.identifier is False and self.type == "text":
            raise ValueError("text is never released; set type: category, or remove `identifier: false`")
        if self.identifier is False and self.identifies:
            raise ValueError(f"`identifier: false` contradicts `role: {self.role}`; remove one of them")
        if self.levels is not None and not self.is_category:
            raise ValueError("only a category has levels; remove them or set type: category")
        if not self.is_number and (self.special_codes or self.min is not None or self.max is not None):
            raise ValueError("min, max and special_codes are for numbers; remove them or change the type")
        if self.format is not None and self.type not in ("date", "datetime", "time"):
            raise ValueError("format is for dates and times; remove it or change the type")
        if self.type == "ordinal" and self.levels and len(set(self.levels)) < len(self.levels):
            raise ValueError("a level is listed twice; give each one place in the order")
        return self

    @model_validator(mode="after")
    def _sets_nonresponse_apart(self) -> Self:
        """A code for nonresponse is no amount and no answer, whether or not the spec lists it as such again."""
        if not (codes := self.nonresponse_codes):
            return self
        if set(codes) & set(self.empty):
            raise ValueError('a code under `empty` is read as a blank; in nonresponse, write "" for it')
        if self.is_category:
            key, merged = "missing_codes", [*self.missing_codes, *codes]
        elif self.is_number and not np.isnan(numbers := as_numbers(codes)).any():
            key, merged = "special_codes", [*self.special_codes, *numbers.tolist()]
        else:
            raise ValueError(
                "nonresponse lists a category's levels or a number's codes; for blanks, write \"\" or true"
            )
        object.__setattr__(self, key, list(dict.fromkeys(merged)))  # the model is frozen
        self.model_fields_set.add(key)
        return self

    @property
    def nonresponse_codes(self) -> list[str]:
        return [code for code in self.nonresponse if code != BLANK] if isinstance(self.nonresponse, list) else []

    @property
    def imputes_blanks(self) -> bool:
        return BLANK in self.nonresponse if isinstance(self.nonresponse, list) else self.nonresponse

    @property
    def non_amounts(self) -> list[float]:
        """The numbers that have no place in a rule's arithmetic or order."""
        codes = as_numbers(self.missing_codes if self.type == "ordinal" else [])
        return [*self.special_codes, *codes[~np.isnan(codes)].tolist()]

    @property
    def allowed_codes(self) -> list[str] | None:
        """None where any is."""
        return None if self.levels is None else list(dict.fromkeys([*self.levels, *self.missing_codes]))

    @property
    def is_number(self) -> bool:
        return self.type in ("integer", "number")

    @property
    def is_category(self) -> bool:
        """An ordinal column is a category whose levels have an order."""
        return self.type in ("category", "ordinal")

    @property
    def identifies(self) -> bool:
        """No model sees such a column, and none of its values is released."""
        return self.type == "text" or self.role in ("identifier", "household")

    @property
    def edit_rules(self) -> list[Rule]:
        return [Rule(text) for text in self.rules]

    @property
    def skip_rule(self) -> Rule | None:
        return None if self.skip_if is None else Rule(self.skip_if)
