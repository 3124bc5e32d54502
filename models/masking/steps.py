"""Ways to make real records harder to recognise: recoding, top-coding and local suppression."""

from itertools import combinations, groupby, pairwise

import numpy as np
import polars as pl

from ...core.encoding import Indices, Mask, as_code
from ...core.errors import InputError
from ...core.scales import in_order
from ...core.units import class_sizes
from ...schemas.spec.columns import Column
from ...schemas.spec.imputation import Masking

MOST_CHOICES = 30
"""How many sets of keys of each size suppression tries."""


def mask_column(series: pl.Series, column: Column, masking: Masking) -> tuple[pl.Series, Column]:
    """The column recoded or capped, and its new description. Blanks and special codes stay."""
    if masking.groups:
        merged = {level: group for group, levels in masking.groups.items() for level in levels}
        if not (codes := as_code(series)).is_in(list(merged)).any():
            raise InputError(
                f"imputation.release.mask.{series.name}: no listed level is in the data. Check the spelling."
            )
        return codes.replace(merged), _grouped(column, codes, merged)
    amounts = series.cast(pl.Float64)
    special = amounts.is_in(column.special_codes).fill_null(False)
    if masking.bands:
        edges = [_spell(edge) for edge in masking.bands]
        bands = [f"under {edges[0]}", *(f"{a} to under {b}" for a, b in pairwise(edges)), f"{edges[-1]} and over"]
        banded = pl.Series(series.name, bands).gather(np.searchsorted(masking.bands, amounts.to_numpy(), "right"))
        spelt = {code: _spell(code) for code in column.special_codes}
        others = amounts.replace_strict(spelt, default=None, return_dtype=pl.String)
        described = {"type": "ordinal", "levels": bands, "missing_codes": list(spelt.values()), "special_codes": []}
        unbounded = dict.fromkeys(["min", "max", "decimals"])
        return others.zip_with(special | series.is_null(), banded), column.model_copy(update=described | unbounded)
    capped = amounts.clip(masking.bottom, masking.top)
    is_capped = (capped != amounts).fill_null(False) & ~special
    return capped.cast(series.dtype, strict=False).zip_with(is_capped, series), column


def _grouped(column: Column, codes: pl.Series, merged: dict[str, str]) -> Column:
    """An ordinal column stays so if every group takes in neighbouring levels alone."""

    def renamed(levels: list[str]) -> list[str]:
        return [level for level, _ in groupby(merged.get(level, level) for level in levels)]

    held = column.allowed_codes or codes.drop_nulls().unique().sort().to_list()
    answers = renamed([level for level in in_order(held, column) if level not in column.missing_codes])
    is_ordinal = column.type == "ordinal" and len(set(answers)) == len(answers)
    levels = answers if is_ordinal else column.levels and renamed(column.levels)
    described = {
        "type": "ordinal" if is_ordinal else "category",
        "levels": levels and list(dict.fromkeys(levels)),
        "labels": {code: label for code, label in column.labels.items() if code not in merged},
        "missing_codes": [code for code in dict.fromkeys(renamed(column.missing_codes)) if code not in answers],
    }
    return column.model_copy(update=described)


def suppress(keys: pl.DataFrame, units: Indices, fewest: int) -> pl.DataFrame:
    """Blanks key cells until every combination is shared by `fewest` units, or is wholly blank.

    A record loses as few keys as this greedy search can manage, and those with the most values first.
    """
    order = sorted(range(keys.width), key=lambda j: -keys.to_series(j).n_unique())
    for size in range(1, keys.width + 1):
        for chosen, _ in zip(combinations(order, size), range(MOST_CHOICES), strict=False):
            exposed = class_sizes(keys, units) < fewest
            if not exposed.any():
                return keys
            hidden = size == keys.width or class_sizes(_without(keys, chosen, exposed), units) >= fewest
            keys = _without(keys, chosen, exposed & hidden)
    return keys


def blank(series: pl.Series, rows: Mask) -> pl.Series:
    return series.zip_with(pl.Series(~rows), series.clear(len(series)))


def _without(keys: pl.DataFrame, chosen: tuple[int, ...], rows: Mask) -> pl.DataFrame:
    return keys.with_columns(blank(keys.to_series(j), rows) for j in chosen)


def _spell(number: float) -> str:
    return np.format_float_positional(number, trim="-")
