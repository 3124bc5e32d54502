"""What the values of a column say on their own: whether they measure something, and how they were numbered."""

from enum import Enum, auto

import numpy as np
import polars as pl

CONSECUTIVE = 0.75
"""The share of values that follow their predecessor, in a serial numbering from which some units have gone."""
PACKED = 0.4
"""From this share, different units would often hold the same amount, which could then determine nothing."""
THINNING = 1.7
"""Amounts thin out upwards: even a normal tail has gaps three times those of its centre. Issued numbers do not."""
TREND = 0.25
"""The share of the variance in log frequency that the size of the value explains in an amount, at the least."""
SHARED = 5
"""From this many rows or units to the typical value, scattered numbers belong to groups and not to individuals."""
HIGHEST_SCALE = 125
"""Ages, hours, weeks, scores and percentiles end below it, and can be as flat as a serial number."""
LONGEST_CODE = 6
"""Classifications of occupations, industries and diseases need no more characters. Registers do."""
DATE_AS_TEXT = (
    r"^(?:(?:1[89]|20)[0-9]{2}(?:[-/.年][01]?[0-9](?:[-/.月][0-3]?[0-9](?:\D|$)|$|月)|[- ]?(?:Q[1-4]|[A-Z][a-z]{2})$)"
    r"|[0-3]?[0-9][-/.][0-3]?[0-9][-/.](?:1[89]|20)[0-9]{2}|[0-9]{1,2}:[0-5][0-9])"
)


class Shape(Enum):
    AMOUNT = auto()
    SCALE = auto()
    """A familiar range, such as ages, or the days of a year."""
    PEAKED = auto()
    """Packed values whose frequencies rise or fall: a count, or a numbering in which the first stayed longest."""
    SERIAL = auto()
    CODES = auto()
    """Labels, or numbers that are scattered over their range."""


def as_numbers(levels: pl.Series) -> np.ndarray | None:
    """None for labels, and for codes whose spelling no number has."""
    are_numbers = levels.dtype.is_numeric() or levels.str.contains(r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?$").all()
    return levels.cast(pl.Float64).to_numpy() if are_numbers else None


def shape_of(levels: pl.Series, sizes: np.ndarray, is_sorted: bool) -> Shape:
    """`levels` are the distinct values in order, `sizes` their frequencies, and `is_sorted` is said of the file."""
    values = as_numbers(levels)
    if values is None:
        return Shape.AMOUNT if levels.str.contains(DATE_AS_TEXT).mean() == 1 else Shape.CODES
    if np.any(values != values.round()) or np.sum(values < 0) > 3:  # a few may be codes for "unknown"
        return Shape.AMOUNT
    values, sizes = values[values >= 0], sizes[values >= 0]
    # One value at each end may be a placeholder.
    digits = len(f"{values[1]:.0f}") if len(f"{values[1]:.0f}") == len(f"{values[-2]:.0f}") else 0
    if digits >= 10 or np.median(values) >= 1e14:
        return Shape.CODES
    gaps = np.diff(values)
    # Files are sorted by their keys. Times and doses advance in equal steps, and a sorted amount still thins out.
    is_key = is_sorted and np.mean(gaps == np.median(gaps)) < CONSECUTIVE
    is_key = is_key and (np.median(sizes) >= SHARED or not thins_out(values))
    if _is_calendar(values) or (np.mean(values % 5 == 0) > 0.6 and not is_key):
        return Shape.AMOUNT
    if _is_scale(values):
        return Shape.SCALE
    consecutive = np.mean(gaps == 1)
    if sizes.max() == 1:
        # Amounts as closely packed as these would repeat.
        is_packed = consecutive >= 15 / len(values) and (consecutive >= 0.25 or not thins_out(values))
        return Shape.SERIAL if is_packed or is_key or digits >= 8 else Shape.AMOUNT
    is_flat = not _has_trend(sizes) and not thins_out(values) and not _is_top_coded(values, sizes)
    if consecutive >= CONSECUTIVE and (is_flat or np.mean(sizes == 1) > 0.9):
        return Shape.SERIAL
    if is_key or digits > LONGEST_CODE or (is_flat and _is_scattered(values, sizes)):
        return Shape.CODES
    return Shape.PEAKED if consecutive >= PACKED else Shape.AMOUNT


def are_years(values: np.ndarray | None) -> bool:
    return values is not None and bool(values[0] >= 1800 and values[-1] <= 2100)


def starts_midway(values: np.ndarray) -> bool:
    """Short numbers that begin where no numbering would: not near 1, 100 or a thousand, as 50 to 900 do not."""
    first, last = values[values >= 0][0], values[-4]
    origin = first // 1000 * 1000 or (100 if first >= 100 else 0)
    return bool(last < 10_000 and first - origin > 1 + (last - first) / 50)


def as_short_codes(levels: pl.Series) -> pl.Series | None:
    """The levels at one width, if they are spelt as a classification's codes are."""
    text = (levels.cast(pl.Int64, strict=False) if levels.dtype.is_float() else levels).cast(pl.String)
    lengths = text.str.len_chars().to_numpy()
    if text.has_nulls() or lengths.max() > LONGEST_CODE or np.mean(text.str.contains("[0-9]").to_numpy()) < 0.9:
        return None
    return text.str.zfill(int(lengths.max())) if as_numbers(levels) is not None else text


def is_decimal_tree(codes: pl.Series) -> bool:
    """Each digit counts the branches of the one before, so that low digits prevail. In ids all ten are as common.

    Two places must show it: a household's number followed by a member's shows it in one.
    """
    digits = codes.str.replace_all(r"\W", "")
    uneven = 0
    for _ in range(2):
        if digits.str.len_chars().to_numpy().mean() < 2:
            break
        counts = digits.str.slice(-1).value_counts()[:, 1].to_numpy()
        counts = np.r_[counts, np.zeros(max(10 - len(counts), 0))]
        # Pearson's chi-squared on nine degrees of freedom, at one in a thousand.
        uneven += len(digits) >= 20 and np.sum((counts - counts.mean()) ** 2) / counts.mean() > 28
        digits = digits.str.head(-1).unique()
    return uneven == 2


def _is_calendar(values: np.ndarray) -> bool:
    """Dates as 20240131 or 202401, and times of day as 1830."""
    months = values // 100 if values[0] >= 1e7 else values
    is_date = months[0] >= 180_001 and months[-1] <= 210_012 and np.all((months % 100 >= 1) & (months % 100 <= 12))
    is_time = 1200 <= values[-1] <= 2400 and np.all(values % 100 < 60) and np.any(values % 100 >= 45)
    return bool(is_date or is_time)


def _is_scale(values: np.ndarray) -> bool:
    """The three highest values may be codes for no answer."""
    is_short = values[-4] - values[0] <= HIGHEST_SCALE and values[-4] <= 2 * HIGHEST_SCALE
    is_cycle = values[-1] in (359, 360, 364, 365, 366) and values[0] <= 1
    return bool(is_short or is_cycle or are_years(values))


def _is_top_coded(values: np.ndarray, sizes: np.ndarray) -> bool:
    return bool(values[-1] - values[-2] == 1 and sizes[-1] > 5 * sizes[1:-1].max())


def thins_out(values: np.ndarray) -> bool:
    """Gaps widen towards the top: gradually, as in a skewed amount, or with those at the bottom, as in a normal one."""
    gaps = np.diff(values)

    def width(start: float, stop: float) -> float:
        part = gaps[int(start * len(gaps)) : int(stop * len(gaps))]
        # Numbers are often issued in blocks, so the widest gaps are cut down.
        return float(np.minimum(part, np.quantile(part, 0.9, method="lower")).mean())

    centre = width(0.2, 0.6)
    wide = (THINNING + 7 / np.sqrt(len(gaps))) * centre  # few gaps must differ by more
    return bool(width(0.83, 1) > wide and max(width(0.7, 0.92), width(0, 0.17)) > 1.3 * centre)


def _has_trend(sizes: np.ndarray) -> bool:
    logs = np.log(sizes)
    means = np.array([part.mean() for part in np.array_split(logs, 8)])
    return bool(means.var() > TREND * logs.var() and np.ptp(means) > np.log(1.5))


def _is_scattered(values: np.ndarray, sizes: np.ndarray) -> bool:
    """Rows share values far more often than chance would make them, and not by rounding or rescaling."""
    gaps = np.diff(values)
    is_heaped = np.average(values % 5 == 0, weights=np.minimum(sizes, np.quantile(sizes, 0.9))) > 0.5
    if is_heaped or np.gcd.reduce(gaps.clip(max=2**53).astype(np.int64)) > 1:
        return False
    # Drawn freely, values would be repeated less often than they have a neighbour.
    return bool(np.mean(sizes > 1) > np.mean(gaps == 1) + 0.2)
