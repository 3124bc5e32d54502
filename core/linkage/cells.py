"""Cells in a form that can be compared between two files."""

import numpy as np
import polars as pl

from ..encoding import Indices, as_code

CLOSE_RANKS = 0.05
"""Two amounts agree if so small a share of all lies between them, as after a revision or a birthday."""


def plain_text(series: pl.Series) -> pl.Series:
    """One spelling of each value, whatever type a format gave it. Stored digests rest on it, so it must not change."""
    if isinstance(series.dtype, pl.Datetime):
        return series.dt.epoch("us").cast(pl.String)
    if series.dtype.is_decimal() or series.dtype == pl.Float32:
        series = series.cast(pl.String).cast(pl.Float64)
    return as_code(series)


def unpadded(series: pl.Series) -> pl.Series:
    """The codes 01 and 1.0 are 1 in a format, or under a type, that stores them as numbers."""
    text = plain_text(series)
    if not series.dtype.is_numeric() and text.str.contains(".0", literal=True).any():
        text = text.str.replace(r"^(-?[0-9]+)\.0+$", "$1")
    return text.str.strip_chars_start("0")


def cell_hashes(series: pl.Series, salt: int = 0) -> np.ndarray:
    """Equal for equal cells, within one process."""
    return unpadded(series).fill_null("\x00").hash(salt).to_numpy()


def row_hashes(table: pl.DataFrame, names: list[str], first_salt: int = 0) -> np.ndarray:
    """A sum, so that the hashes of several sets of columns can be added up."""
    hashes = np.zeros(table.height, dtype=np.uint64)
    for salt, name in enumerate(names, first_salt):
        hashes += cell_hashes(table[name], salt) * np.uint64(2 * salt + 1)
    return hashes


def agreement(ours: pl.Series, theirs: pl.Series, rows: Indices, places: Indices) -> float:
    """The share of these pairs of rows on which two columns agree."""
    ours, theirs = ours.gather(rows), theirs.gather(places)
    agree = cell_hashes(ours) == cell_hashes(theirs)
    if ours.dtype.is_numeric() and theirs.dtype.is_numeric():
        ranks = np.concatenate([ours.cast(pl.Float64), theirs.cast(pl.Float64)])
        ranks = pl.Series(ranks, nan_to_null=True).rank().to_numpy().reshape(2, -1)
        agree |= np.abs(ranks[0] - ranks[1]) <= CLOSE_RANKS * ranks.size
    return float(agree.mean()) if len(agree) else 0.0


def kappa(observed: float, by_chance: float) -> float:
    """Cohen's kappa: 0 for agreement by chance alone, 1 for full agreement."""
    return (observed - by_chance) / (1 - by_chance) if by_chance < 1 else 0.0
