"""The codebook of a release. It is made from the released file, so it names no level that was withheld."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from ..core.columns import Columns
from ..core.encoding import as_code
from ..core.scales import in_order
from ..schemas.rules.skips import skipped
from ..schemas.spec.columns import Column


def codebook(table: pl.DataFrame, columns: Columns) -> list[dict[str, Any]]:
    skips = skipped(table, columns)
    asked = {series.name: series.filter(~skips[series.name]) if series.name in skips else series for series in table}
    return [_describe(series, columns[series.name], asked[series.name].has_nulls()) for series in table]


def _describe(series: pl.Series, column: Column, has_blanks: bool) -> dict[str, Any]:
    values, codes, extremes = series.drop_nulls(), {}, None
    if column.is_category and not column.identifies:
        levels = in_order(as_code(values.unique().sort()).to_list(), column)
        codes = {code: column.labels.get(code, "") for code in levels}
    elif not column.identifies:
        special = {f"{code:.15g}": "special code, not an amount" for code in column.special_codes}
        present = set(as_code(values.unique())) if special or column.labels else set()
        codes = {code: meaning for code, meaning in (special | column.labels).items() if code in present}
        amounts = values.filter(~values.cast(pl.Float64).is_in(column.special_codes)) if special else values
        extremes = _extremes(amounts) if len(amounts) else None
    return {
        "name": series.name,
        "label": column.label,
        "type": column.type,
        "empty_share": round(series.null_count() / len(series), 4),
        "range": extremes,
        "codes": codes,
        "notes": list(_notes(column, has_blanks)),
    }


def _extremes(amounts: pl.Series) -> list[str]:
    """Polars spells a single-precision number as it was typed, where Python would add digits."""
    ends = pl.concat([amounts.bottom_k(1), amounts.top_k(1)])
    return [str(end) for end in (ends.cast(pl.String) if ends.dtype == pl.Float32 else ends)]


def _notes(column: Column, has_blanks: bool) -> Iterator[str]:
    if column.identifies:
        yield "Serial numbers, which stand for no real unit."
    if column.skip_if:
        yield f"Empty where the question does not apply: {column.skip_if}."
    yield from (f"Always holds: {rule}." for rule in column.rules)
    if column.imputes_blanks:
        yield "Nonresponse was imputed." + " A cell that is empty was suppressed, or no value fitted it." * has_blanks
    elif column.nonresponse:
        yield "Codes for nonresponse were replaced by imputed values." + " Empty cells were not." * has_blanks
    if column.missing_codes:
        yield f"Codes for no answer: {', '.join(column.missing_codes)}."
    if column.empty:
        yield f"An empty cell is written as {column.empty[0]} in text files."
