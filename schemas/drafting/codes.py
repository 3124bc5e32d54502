"""Tells codes from amounts among numbers."""

import re

import numpy as np
import polars as pl

from ...core.columns import Columns
from .holders import quotable
from .names import COUNT, mentions

FEW_LEVELS = 30
"""Up to here a gap between well-filled values shows codes. Beyond, only sparse values do."""
MOST_LEVELS = 5000
"""Above the size of the usual classifications of occupations, industries and places."""
WELL_HELD = 10
"""Rows that must hold a value before a draft may lean on it, or quote it in a spec."""
CONVENTIONAL = r"-[1-9]|-?9+[6-9]|-(88+|77+)"
"""Spelt as codes for no answer are: -1 to -9, 98, 999, -77."""
CODE_LIKE = CONVENTIONAL + r"|-[1-9]00+|88+|77+"
FILLER = r"-?9{4,}[6-9]|-8{5,}|-7{5,}"
"""A wide field filled with one digit, as in 999999 or -88888, is nobody's amount."""


def is_coded(observed: pl.Series) -> bool:
    """Whole numbers that many rows share, with gaps between them that no count or amount would leave."""
    if observed.is_empty() or observed.head(50_000).n_unique() > MOST_LEVELS or mentions(observed.name, COUNT):
        return False
    values, counts = _tally(observed)
    if not 1 < len(values) <= min(MOST_LEVELS, len(observed) / 5) or values[0] < 0:
        return False
    if counts[(values % 50 == 0) & (values >= 1000)].sum() > counts[values > 0].sum() / 2:
        return False  # round amounts
    if len(values) >= 5 and not (np.sqrt(values) % 1).any():
        return False  # a square, as of years of experience
    gaps = np.diff(values)
    if len(values) <= FEW_LEVELS:
        held = counts >= WELL_HELD
        if values[:5].tolist() == [0, 1, 2, 3, 4]:  # a count, unless a code for "no answer" ends it
            ends_in_code = values[-1] in (8, 9, 98, 99) and gaps[-1] > 1 and held[-2]
            return bool(ends_in_code and (len(values) < 8 or counts[-1] > counts[-2]))
        return bool(np.any((gaps > 1) & held[:-1] & held[1:]))
    is_sparse = np.median(gaps) > 2 * np.gcd.reduce(gaps.astype(np.int64))
    return bool(values[0] > 0 and is_sparse and np.mean(counts == 1) < 0.1)


def is_numbered_list(observed: pl.Series) -> bool:
    """1, 2, 3 and so on up to a few: how a text file spells the answers to a question."""
    if observed.is_empty() or observed.min() != 1 or mentions(observed.name, COUNT):
        return False
    levels = observed.n_unique()
    return 2 <= levels <= 9 and observed.max() == levels and len(observed) >= WELL_HELD * levels


def special_codes(table: pl.DataFrame, columns: Columns, name: str) -> list[float]:
    """Values such as -8, -200 or 9999 that stand apart from the amounts.

    A code is quoted in the spec and released as it is, so it must not be an amount that a few units hold.
    """
    observed = table[name].drop_nulls()
    if len(observed) < 2 * WELL_HELD:
        return []
    amounts = observed.cast(pl.Float64).to_numpy()
    if not is_spelt(amounts.min(), CODE_LIKE) and not is_spelt(amounts.max(), CODE_LIKE):
        return []
    values, counts = _tally(observed)
    ends = [*range(min(9, len(values))), *range(max(len(values) - 4, 0), len(values))]
    common = quotable(table.filter(table[name].cast(pl.Float64).is_in(values[ends].tolist())), columns, name)
    suspect = np.zeros(len(values), dtype=bool)
    suspect[ends] = [is_spelt(value, CODE_LIKE if value in common else FILLER) for value in values[ends]]
    rest = values[~suspect]
    if len(rest) < 5:
        return []
    low, high = rest[0], rest[-1]
    is_scale = len(rest) <= 20 and -1 in values  # there, -2 and -1 are steps like the others
    below = values < (5 * low - 1 if low < 0 else -5 if is_scale else 0)
    below &= ~_steps_below_zero(values, counts)
    return values[suspect & (below | (values > max(1.5 * high, 0)))].tolist()


def is_spelt(value: float, pattern: str) -> bool:
    return float(value).is_integer() and bool(re.fullmatch(pattern, f"{value:.0f}"))


def _steps_below_zero(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The negative values that carry a scale on through 0, with no gap and no jump in frequency as codes would show."""
    is_step = (np.diff(values) == 1) & (np.abs(np.diff(np.log(counts))) < np.log(2))
    breaks = values[:-1][~is_step & (values[:-1] < 1)]
    steps = (values < 0) & (values > breaks.max(initial=-np.inf))
    return steps & (steps.sum() >= 4)  # fewer may be codes that are as common as the answers by chance


def _tally(observed: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    tally = observed.alias("value").value_counts().sort("value")
    return tally["value"].cast(pl.Float64).to_numpy(), tally["count"].to_numpy()
