"""Writes SPSS and Stata files, with variable labels, value labels, missing codes and display precision."""

import re
from pathlib import Path
from typing import Any, Literal

import polars as pl
import pyreadstat

from ...core.columns import Columns
from ...core.errors import InputError
from ...schemas.spec.columns import TAGGED_MISSING, Column
from ..portable import portable_names

SPSS_STAMP_AT, SPSS_STAMP, STATA_STAMP = 92, b"01 Jan 7000:00:00", b"01 Jan 1970 00:00"
"""Both formats record when they were written. A fixed time keeps the bytes the same from run to run."""
MOST_MISSING_CODES = 3
"""SPSS's limit for one variable."""
LONGEST_MISSING_TEXT = 8
"""In bytes. SPSS cannot mark a longer text as missing."""
MEASURES = {"integer": "scale", "number": "scale", "ordinal": "ordinal"}
STATA_LONG = 2_147_483_620
"""The largest value of Stata's `long`. Those above it are its missing values."""
TAGS = {code: tag for code, tag in TAGGED_MISSING.items() if tag != "_"}
"""Stata has .a to .z. Only SAS has ._ as well."""


def write_spss(table: pl.DataFrame, path: Path, columns: Columns, label: str | None) -> None:
    cells, columns = _prepare(table, columns, "spss")
    places = {series.name: _places(series, columns[series.name]) for series in cells}
    missing = {series.name: _missing_ranges(series, columns[series.name]) for series in cells}
    _write(
        pyreadstat.write_sav,
        cells,
        path,
        file_label=_clipped(label or "", 64),
        column_labels={name: _clipped(column.label, 255) for name, column in columns.items() if column.label},
        variable_value_labels=_value_labels(cells, columns, lambda code: code, 120),
        missing_ranges={name: ranges for name, ranges in missing.items() if ranges},
        variable_format={name: f"F{10 + count}.{count}" for name, count in places.items() if count is not None},
        variable_measure={name: MEASURES.get(column.type, "nominal") for name, column in columns.items()},
        row_compress=True,
    )
    with path.open("r+b") as file:
        file.seek(SPSS_STAMP_AT)
        file.write(SPSS_STAMP)


def write_stata(table: pl.DataFrame, path: Path, columns: Columns, label: str | None) -> None:
    cells, columns = _prepare(table, columns, "stata")
    places = {series.name: _places(series, columns[series.name]) for series in cells}
    missing = {series.name: _missing_codes(series, columns[series.name]) for series in cells}
    tags = {name: [TAGS[code] for code in codes if code in TAGS] for name, codes in missing.items()}
    numbers = pl.DataFrame([series for series in cells if series.dtype.is_numeric()])

    def stata_code(code: Any) -> Any:
        """Stata labels whole numbers and tags only."""
        return TAGGED_MISSING.get(code) or (int(code) if code.is_integer() and abs(code) <= STATA_LONG else None)

    _write(
        pyreadstat.write_dta,
        pl.DataFrame([_for_stata(series, tags[series.name]) for series in cells]),
        path,
        file_label=(label or "")[:80],
        column_labels={name: column.label[:80] for name, column in columns.items() if column.label},
        variable_value_labels=_value_labels(numbers, columns, stata_code, 32_000),
        missing_user_values={name: found for name, found in tags.items() if found},
        variable_format={name: f"%{12 + count}.{count}f" for name, count in places.items() if count is not None},
    )
    with path.open("r+b") as file:
        if stamp := re.search(rb"<timestamp>\x11", file.read(1024)):
            file.seek(stamp.end())
            file.write(STATA_STAMP)


def _write(write: Any, cells: pl.DataFrame, path: Path, **about: Any) -> None:
    try:
        write(cells, path, **about)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError):
        raise InputError(
            f"{path.name}: the format cannot hold this table; a text or label may be too long. Write Parquet or CSV."
        ) from None


def _prepare(table: pl.DataFrame, columns: Columns, package: Literal["spss", "stata"]) -> tuple[pl.DataFrame, Columns]:
    """Under names that the package accepts. A name that had to change lives on as the label, if there is none."""
    names = portable_names(table.columns, package)
    renamed = {
        new: columns[old].model_copy(update={"label": columns[old].label or (old if old != new else None)})
        for old, new in names.items()
    }
    return pl.DataFrame([_storable(table[old], columns[old]).alias(new) for old, new in names.items()]), renamed


def _storable(series: pl.Series, column: Column) -> pl.Series:
    if series.dtype.is_temporal():
        return series.dt.replace_time_zone(None).dt.cast_time_unit("us") if series.dtype == pl.Datetime else series
    if series.dtype.is_integer():
        return series.cast(pl.Int64 if (series.cast(pl.Float64).abs() < 2**53).all() else pl.String)
    if series.dtype.is_numeric():
        return series.cast(pl.Float64)
    text = series.cast(pl.String)
    if column.type == "ordinal" and text.str.contains(r"^-?(0|[1-9][0-9]{0,8})(\.0+)?$").all():
        return text.cast(pl.Float64).cast(pl.Int64)  # as text, 10 would sort before 2
    are_numbers = column.labels and text.str.contains("^(0|-?[1-9][0-9]{0,8})$").all()
    return text.cast(pl.Int64) if are_numbers else text


def _for_stata(series: pl.Series, tags: list[str]) -> pl.Series:
    if tags:
        cells = [TAGGED_MISSING[cell] if TAGGED_MISSING.get(cell) in tags else cell for cell in series]
        return pl.Series(series.name, [float(cell) if isinstance(cell, int) else cell for cell in cells], pl.Object)
    if series.dtype.is_integer():
        return series.cast(pl.Int32 if (series.abs() <= STATA_LONG).all() else pl.Float64)
    return series


def _places(series: pl.Series, column: Column) -> int | None:
    return 0 if series.dtype.is_integer() else column.decimals if series.dtype.is_float() else None


def _as_stored(series: pl.Series, codes: list[str]) -> list[Any]:
    text = pl.Series(codes, dtype=pl.String)
    return (text.cast(pl.Float64, strict=False) if series.dtype.is_numeric() else text).to_list()


def _value_labels(cells: pl.DataFrame, columns: Columns, spell: Any, longest: int) -> dict[str, dict[Any, str]]:
    labels = {}
    for series in cells:
        given = columns[series.name].labels
        codes = [None if code is None else spell(code) for code in _as_stored(series, list(given))]
        pairs = zip(codes, given.values(), strict=True)
        labels[series.name] = {code: _clipped(label, longest) for code, label in pairs if code is not None}
    return {name: found for name, found in labels.items() if found}


def _missing_codes(series: pl.Series, column: Column) -> list[Any]:
    codes = column.special_codes if series.dtype.is_numeric() else []
    return sorted({*codes, *_as_stored(series, column.missing_codes)} - {None})


def _missing_ranges(series: pl.Series, column: Column) -> list[Any]:
    """SPSS takes three codes, or one range and one code. A range must not swallow a valid value."""
    codes = _missing_codes(series, column)
    if not series.dtype.is_numeric():
        codes = [code for code in codes if len(code.encode()) <= LONGEST_MISSING_TEXT]
    elif len(codes) > MOST_MISSING_CODES:
        valid = series.filter(~series.cast(pl.Float64).is_in(codes))
        for span, single in ((codes, []), (codes[1:], codes[:1]), (codes[:-1], codes[-1:])):
            if not valid.is_between(span[0], span[-1]).any():
                return [{"lo": span[0], "hi": span[-1]}, *single]
    return codes[:MOST_MISSING_CODES]


def _clipped(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore")
