"""The order of a category's levels, where they have one."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from ..schemas.spec.columns import Column

FEWEST_POINTS = 3  # two levels are alike in either order


def scale_of(levels: Sequence[str], column: "Column") -> tuple[int, ...]:
    """The places in `levels` of those that lie on a scale, lowest first. Codes for no answer lie on none.

    Codes that are all numbers keep their order even in a plain category, since a model can ignore an order that means
    nothing, but cannot easily find one that it was not told.
    """
    answers = {level: place for place, level in enumerate(levels) if level not in column.missing_codes}
    if column.type == "ordinal" and column.levels:
        scale = [answers[level] for level in column.levels if level in answers]
    else:
        numbers = pl.Series(list(answers), dtype=pl.String).cast(pl.Float64, strict=False)
        scale = (
            [] if numbers.has_nulls() else [place for _, place in sorted(zip(numbers, answers.values(), strict=True))]
        )
    return tuple(scale) if len(scale) >= FEWEST_POINTS else ()
