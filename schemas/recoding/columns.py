"""One column put into bands or groups, or top- and bottom-coded."""

import re
from difflib import get_close_matches
from itertools import groupby, pairwise

import numpy as np
import polars as pl

from ...core.encoding import as_code
from ...core.errors import InputError
from ...core.scales import in_order
from ..spec.columns import Column
from ..spec.masking import Masking

ALIKE = 0.8  # difflib's ratio, which one wrong letter in five reaches


def mask_column(series: pl.Series, column: Column, masking: Masking) -> tuple[pl.Series, Column]:
    """The column recoded or capped, and its new description. Blanks and special codes stay."""
    if merged := _merged(masking):
        if not (codes := as_code(series)).is_in(list(merged)).any():
            raise InputError(f"mask.{series.name}: no listed level is in the data. Check the spelling.")
        _refuse_misspelt(series.name, set(merged), set(codes.drop_nulls().unique()), column)
        return mask_cells(series, column, masking), _grouped(column, codes, merged)
    cells = mask_cells(series, column, masking)
    if masking.bands:
        codes = [spell(code) for code in column.special_codes]
        described = {"type": "ordinal", "levels": _bands(masking), "missing_codes": codes, "special_codes": []}
        column = column.model_copy(update=described | dict.fromkeys(["min", "max", "decimals"]))
    return cells, column


def mask_cells(series: pl.Series, column: Column, masking: Masking) -> pl.Series:
    if masking.groups:
        return as_code(series).replace(_merged(masking))
    series = series if series.dtype.is_numeric() else series.cast(pl.String).cast(pl.Float64)
    amounts = series.cast(pl.Float64)
    special = amounts.is_in(column.special_codes).fill_null(False)
    if masking.bands:
        places = np.searchsorted(masking.bands, amounts.to_numpy(), "right")
        banded = pl.Series(series.name, _bands(masking)).gather(places)
        spelt = {code: spell(code) for code in column.special_codes}
        others = amounts.replace_strict(spelt, default=None, return_dtype=pl.String)
        return others.zip_with(special | series.is_null(), banded)
    capped = amounts.clip(masking.bottom, masking.top)
    is_capped = (capped != amounts).fill_null(False) & ~special
    return capped.cast(series.dtype, strict=False).zip_with(is_capped, series)


def _refuse_misspelt(name: str, listed: set[str], held: set[str], column: Column) -> None:
    """An edition may lack a level. But a slip of the pen would leave the real one ungrouped."""
    for level in sorted(listed - held - set(column.allowed_codes or [])):
        numbered_alike = [one.casefold() for one in held - listed if re.sub(r"\D", "", one) == re.sub(r"\D", "", level)]
        if get_close_matches(level.casefold(), numbered_alike, 1, ALIKE):
            raise InputError(
                f"mask.{name}: {level} is not in the data, but a level much like it is in no group. Check its "
                "spelling. If it is right, list it under the column's `levels`."
            )


def _merged(masking: Masking) -> dict[str, str]:
    return {level: group for group, levels in masking.groups.items() for level in levels}


def _bands(masking: Masking) -> list[str]:
    edges = [spell(edge) for edge in masking.bands]
    return [f"under {edges[0]}", *(f"{a} to under {b}" for a, b in pairwise(edges)), f"{edges[-1]} and over"]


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


def spell(number: float) -> str:
    return np.format_float_positional(number, trim="-")
