"""Finding a table's people among those of an earlier release, however the file was saved or described since."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ..schemas.columns import Columns, modelled
from ..schemas.encoding import Indices, as_code
from ..schemas.units import unit_column

NOT_FOUND = -1
BLOCKS = 4


def plain_text(series: pl.Series, is_id: bool = False) -> pl.Series:
    """One spelling of each value, whatever type a format gave it. Stored digests rest on it, so it must not change."""
    if isinstance(series.dtype, pl.Datetime):
        return series.dt.epoch("us").cast(pl.String)
    if series.dtype.is_decimal() or series.dtype == pl.Float32:
        series = series.cast(pl.String).cast(pl.Float64)
    return as_code(series).str.strip_chars_start("0") if is_id else as_code(series)


def find_rows(table: pl.DataFrame, earlier: pl.DataFrame, columns: Columns) -> Indices:
    """Each row's place in `earlier`: by its unit's id, or by all the columns that both have, or by most of them."""
    found, unit = np.full(table.height, NOT_FOUND), unit_column(columns)
    if unit in earlier.columns:
        ours, theirs = (plain_text(part[unit], is_id=True) for part in (table, earlier))
        first = theirs.arg_unique().filter(theirs.gather(theirs.arg_unique()).is_not_null())
        found = ours.replace_strict(theirs.gather(first), first.cast(pl.Int64), default=NOT_FOUND).to_numpy(
            writable=True
        )

    shared = [name for name in modelled(columns) or table.columns if name in earlier.columns and name in table.columns]
    if len(shared) <= min(len(modelled(columns)), earlier.width) / 2:
        return found
    for attempt, (ours, theirs) in enumerate(zip(_keys(table, shared), _keys(earlier, shared), strict=True)):
        is_taken = np.zeros(earlier.height, dtype=bool)
        is_taken[found[found != NOT_FOUND]] = True
        rows, places = np.flatnonzero(found == NOT_FOUND), np.flatnonzero(~is_taken)
        pairs = _numbered(ours, rows, "row").join(_numbered(theirs, places, "place"), on=["key", "occurrence"])
        # Some strangers always look alike. Only a table with no id has nothing better than one equal row to go by.
        if (attempt == 0 and not unit) or pairs.height > min(len(rows), len(places)) / 2:
            found[pairs["row"].to_numpy()] = pairs["place"].to_numpy()
    return found


def row_keys(table: pl.DataFrame, names: list[str]) -> np.ndarray:
    """Equal for equal rows, within one process."""
    return next(_keys(table, names))


def _keys(table: pl.DataFrame, names: list[str]) -> Iterator[np.ndarray]:
    """A hash of each row, then hashes that each leave a block of columns out, since a column may have been revised."""
    blocks = np.zeros((BLOCKS, table.height), dtype=np.uint64)
    for position, name in enumerate(names):
        cells = plain_text(table[name]).fill_null("\x00").hash(position).to_numpy()
        blocks[position * BLOCKS // len(names)] += cells * np.uint64(2 * position + 1)
    yield (whole := blocks.sum(axis=0))
    yield from (whole - block for block in blocks if len(names) >= BLOCKS)


def _numbered(keys: np.ndarray, rows: Indices, name: str) -> pl.DataFrame:
    return pl.DataFrame({"key": keys[rows], name: rows}).with_columns(occurrence=pl.int_range(pl.len()).over("key"))
