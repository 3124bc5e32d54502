"""Global recoding and top-coding, as the `mask` of a synthetic or an imputed release asks for them."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Self, TypeAlias

from pydantic import model_validator

from ...core.columns import Columns, modelled
from .section import Section, did_you_mean


class Masking(Section):
    """How one column is coarsened."""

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

    @property
    def makes_levels(self) -> bool:
        """Otherwise the column stays a number."""
        return bool(self.groups or self.bands)

    @property
    def treatment(self) -> str:
        return "levels merged" if self.groups else "put into bands" if self.bands else "top- or bottom-coded"


Masks: TypeAlias = Mapping[str, Masking]


def mask_problems(mask: Masks, columns: Columns, section: str) -> Iterator[str]:
    """What does not fit these columns. `section` is where the mask stands in the spec."""
    usable = modelled(columns)
    for name, masking in mask.items():
        place = f"{section}.mask.{name}"
        if name not in usable:
            yield f"{place}: not a released column.{did_you_mean(name, usable) or ' Name one that is.'}"
        elif masking.groups and not columns[name].is_category:
            yield f"{place}: only a category has groups. Use bands, top or bottom."
        elif not masking.groups and not columns[name].is_number:
            yield f"{place}: bands, top and bottom are for numbers. Use groups."
        elif (codes := columns[name].allowed_codes) and set(chain(*masking.groups.values())) - set(codes):
            yield f"{place}: a group lists a level that the column does not have. Check its spelling."
