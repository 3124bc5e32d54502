"""SPSS, Stata, SAS and XPORT files, with their variable labels, value labels and missing codes."""

import re
from collections.abc import Collection
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl
import pyreadstat

from ...core.errors import InputError
from ...schemas.drafting.codes import CONVENTIONAL, is_spelt
from ...schemas.drafting.holders import FEWEST_HOLDERS
from ...schemas.spec.columns import TAGGED_MISSING
from ...schemas.spec.source import Source
from .packed import size_of, whole_file
from .raw import RawTable, check_unpacked, check_width, damaged

PACKAGES: dict[str | None, tuple[str, Any, dict[str, bool]]] = {
    "spss": ("SPSS", pyreadstat.read_sav, {"user_missing": True}),
    "stata": ("Stata", pyreadstat.read_dta, {"user_missing": True}),
    "sas": ("SAS", pyreadstat.read_sas7bdat, {"user_missing": True}),
    "xport": ("XPORT", pyreadstat.read_xport, {}),
}
CODE_OF_TAG = {tag: code for code, tag in TAGGED_MISSING.items()}
XPORT_RECORD = 80
"""Bytes, fixed by the format."""
WIDEST_RANGE_OF_CODES = 20
"""A range such as 90 to 99 is a short way to list codes. One such as 1000 and above holds amounts."""


def read_labelled(path: Path, source: Source, expected: Collection[str]) -> RawTable:
    package, read, options = PACKAGES[source.format]
    file = whole_file(path, source)
    size = size_of(file)

    def load(**more: bool) -> tuple[dict[str, list[Any]], Any]:
        fresh = file if isinstance(file, Path) else BytesIO(file.getvalue())
        return read(fresh, output_format="dict", encoding=source.encoding, **options, **more)

    try:
        _, about = load(metadataonly=True)
        check_width(path, about.number_columns)
        check_unpacked(path, (about.number_rows or 0) * about.number_columns, size)
        cells, about = load()
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError, ValueError) as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error):
            raise InputError(f"{path}: its text is not in the encoding that it states. Set source.encoding.") from None
        raise damaged(path, package) from None
    if source.format == "xport" and size % XPORT_RECORD:  # the format states no row count
        raise damaged(path, package)
    table = pl.DataFrame([_without_strays(_series(name, cells.pop(name), about), about) for name in list(cells)])
    described = {series.name: _describe(series, about) for series in table}
    return RawTable(source, table.columns, lambda: iter([table]), is_text=False, described=described)


def _series(name: str, cells: list[Any], about: Any) -> pl.Series:
    stored = about.readstat_variable_types[name]
    if stored == "string":
        return pl.Series(name, [cell or None for cell in cells], pl.String)
    if has_tags := name in about.missing_user_values:
        is_date = any(hasattr(cell, "isoformat") for cell in cells)
        cells = [(None if is_date else CODE_OF_TAG[cell.lower()]) if isinstance(cell, str) else cell for cell in cells]
    series = pl.Series(name, cells, strict=False)
    if series.dtype.is_temporal():
        return series
    numbers = series.cast(pl.Float64).fill_nan(None)
    if ((numbers == numbers.round()) & (numbers.abs() < 2**53)).all():
        return numbers.cast(pl.Int64)  # SPSS and SAS store every number as a float
    return numbers.cast(pl.Float32) if stored == "float" and not has_tags else numbers


def _without_strays(series: pl.Series, about: Any) -> pl.Series:
    """Empties the cells in a missing range that may be somebody's own value, and so cannot be listed as codes."""
    for span in about.missing_ranges.get(series.name, []) if series.dtype.is_numeric() else []:
        named = {span["lo"], span["hi"], *about.variable_value_labels.get(series.name, {})}
        named |= {other["lo"] for other in about.missing_ranges[series.name]}
        is_narrow = span["hi"] - span["lo"] <= WIDEST_RANGE_OF_CODES
        inside = series.filter(series.is_between(pl.lit(span["lo"]), pl.lit(span["hi"])))
        strays = [
            value
            for value, rows in inside.alias("value").value_counts().iter_rows()
            if value not in named
            and not (rows >= FEWEST_HOLDERS and ((is_narrow and value % 1 == 0) or is_spelt(value, CONVENTIONAL)))
        ]
        series = series.set(series.is_in(strays).fill_null(False), None) if strays else series
    return series


def _describe(series: pl.Series, about: Any) -> dict[str, Any]:
    name, is_number = series.name, series.dtype.is_numeric()

    def spelt(value: Any) -> str:
        value = CODE_OF_TAG[value.lower()] if is_number and isinstance(value, str) else value
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    given = about.variable_value_labels.get(name, {})
    labels = {spelt(code): label for code, label in given.items()}
    missing = [spelt(tag) for tag in about.missing_user_values.get(name, [])] if is_number else []
    for code in missing:
        labels.setdefault(code, f".{TAGGED_MISSING[int(code)]}")
    for span in about.missing_ranges.get(name, []) if not series.dtype.is_temporal() else []:
        low, high = span["lo"], span["hi"]
        in_use = series.filter(series.is_between(pl.lit(low), pl.lit(high))).unique().to_list()
        named = [low] if low == high else [code for code in given if low <= code <= high]
        missing += [spelt(code) for code in sorted({*in_use, *named})]
    fields = {"label": about.column_names_to_labels.get(name), "labels": labels, "missing_codes": missing}
    if about.variable_measure.get(name) == "ordinal":
        fields["type"] = "ordinal"
    places = re.search(r"\.(\d+)f?$", about.original_variable_types.get(name) or "")
    if places and series.dtype.is_float() and int(places[1]) <= 15 and (series.round(int(places[1])) == series).all():
        fields["decimals"] = int(places[1])
    return fields
