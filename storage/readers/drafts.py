"""Reads a file that has no spec yet, and drafts its columns on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from ...core.parallel import in_parallel
from ...core.scales import as_numbers
from ...schemas.drafting import draft_columns
from ...schemas.drafting.columns import type_of
from ...schemas.drafting.text import Ambiguous, draft_type, settle_dates, settle_decimal, spellings
from ...schemas.spec.columns import Column
from ...schemas.spec.keeping import in_use
from ...schemas.spec.source import Source
from .choosing import chosen_names
from .formats import read_raw
from .raw import RawTable
from .typed import TypedReading, too_many_levels, with_records


@dataclass(frozen=True)
class Reading:
    """A table, and all that a spec must say to read it in the same way again."""

    table: pl.DataFrame
    source: Source
    columns: dict[str, Column]
    problems: list[str]
    keep: list[str] | None = None

    def narrowed(self) -> Self:
        """Without the columns that are neither kept nor ids."""
        columns = in_use(self.columns, self.keep)
        return replace(
            self, table=self.table.select(name for name in self.table.columns if name in columns), columns=columns
        )


def read_and_draft(source: Source, compact: bool = False, keep: Sequence[str] = ()) -> Reading:
    """`keep` names the only columns to release, as they were typed on the command line."""
    raw = whole = read_raw(source)
    if kept := chosen_names(keep, whole.names) or None:
        raw = replace(whole, names=kept, batches=lambda: (batch.select(kept) for batch in whole.batches()))
    if raw.is_text:
        reading, table, known = _read_text(raw, compact)
    else:
        first = next(with_records(raw))
        reading = TypedReading(raw, {series.name: Column(type=type_of(series)) for series in first})
        table, known = reading.table(), raw.described
    settled = reading.source.settled(footer_rows=whole.source.footer_rows)
    if raw.is_text and not settled.decimal and settled.delimiter != ";":
        settled = settled.settled(decimal="point")
    if kept and (others := [name for name in whole.names if name not in kept]):
        rest = replace(whole, source=settled, names=others, batches=lambda: (one.drop(kept) for one in whole.batches()))
        table = table.hstack((unkept := TypedReading(rest, {}, keep=[])).table(compact))
        table = table.select(name for name in whole.names if name in table.columns)
        known = {name: {"empty": column.empty} for name, column in unkept.columns.items()} | {
            name: known[name] for name in kept if name in known
        }
    columns = draft_columns(table, known, kept)
    if raw.is_text:
        table, columns = _scales_as_spelt(raw, settled, table, columns, known)
    return Reading(table, settled, columns, reading.problems + too_many_levels(table, columns), kept)


def _scales_as_spelt(
    raw: RawTable, source: Source, table: pl.DataFrame, columns: dict[str, Column], known: dict[str, dict[str, Any]]
) -> tuple[pl.DataFrame, dict[str, Column]]:
    """Numbers that turned out to be a scale go back to text, as the spec will read them. That spares a second pass."""
    scales = [series for series in table if columns[series.name].type == "ordinal" and series.dtype.is_numeric()]
    first = next(with_records(raw)) if scales else table
    for series in scales:
        name, column = series.name, columns[series.name]
        texts = spellings(first[name]).sort()
        if np.isnan(numbers := as_numbers(texts.to_list())).any():  # 3,0 or (3) is a number only to a number's reader
            as_read = {"type": known[name]["type"], "decimals": known[name].get("decimals"), "missing_codes": []}
            columns[name] = column.model_copy(update=as_read | {"special_codes": [*map(float, column.missing_codes)]})
            continue
        places = known[name].get("decimals") or 0
        spelt = {float(value): f"{value:.{places}f}" for value in series.drop_nulls().unique()}
        spelt |= zip(numbers.tolist(), texts, strict=True)
        table = table.with_columns(series.cast(pl.Float64).replace_strict(spelt, return_dtype=pl.String))
        missing = [spelt.get(float(code), code) for code in column.missing_codes]
        columns[name] = column.model_copy(update={"missing_codes": missing})
    return table, columns


def _read_text(raw: RawTable, compact: bool) -> tuple[TypedReading, pl.DataFrame, dict[str, dict[str, Any]]]:
    """Types are drafted on the first batch and tried on all. Columns that they do not fit are judged again, whole."""
    batches = with_records(raw)
    cells = next(batches).to_dict()
    doubtful: set[str] = set()
    try:
        source, known = _draft_types(raw, cells)
        reading, table = _try_types(raw, source, known, doubtful, compact)
        doubtful |= set(reading.misfits) | {name for name in cells if spellings(cells[name].head(1000)).is_empty()}
        if not doubtful or table.height == len(cells[raw.names[0]]):
            return reading, table, known
        del table
    except Ambiguous:
        doubtful = set(raw.names)
    whole = pl.concat([pl.DataFrame([batch[name] for name in doubtful]) for batch in with_records(raw)])
    source, known = _draft_types(raw, cells | whole.to_dict())
    return *_try_types(raw, source, known, set(), compact), known


def _draft_types(raw: RawTable, cells: dict[str, pl.Series]) -> tuple[Source, dict[str, dict[str, Any]]]:
    distinct = in_parallel(spellings, cells.values())
    source = settle_dates(distinct, settle_decimal(distinct, raw.source))
    types = in_parallel(lambda series: draft_type(series, source), cells.values())
    return source, {name: found | raw.described.get(name, {}) for name, found in zip(cells, types, strict=True)}


def _try_types(
    raw: RawTable, source: Source, known: dict[str, dict[str, Any]], doubtful: set[str], compact: bool
) -> tuple[TypedReading, pl.DataFrame]:
    """Adds to `doubtful` the whole numbers among which a code such as 01 turns up, as it would read without error."""
    columns = {name: Column(type=fields["type"], empty=fields.get("empty", [])) for name, fields in known.items()}
    whole_numbers = [name for name, column in columns.items() if column.type == "integer"]

    def watched(batch: pl.DataFrame) -> pl.DataFrame:
        doubtful.update(name for name in whole_numbers if batch[name].str.contains(r"^\s*[+-]?[0０][0-9０-９]").any())
        return batch

    reading = TypedReading(replace(raw, source=source, batches=lambda: map(watched, raw.batches())), columns)
    return reading, reading.table(compact)
