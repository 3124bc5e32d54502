"""How far an edition may differ from the last: the spec's limits, plus the sampling error between two samples.

These are the parameters of the last edition's suite. No message here names a level or an amount.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from ...schemas.spec.operations import Editions
from .profile import ColumnProfile

STANDARD_ERRORS = 4
"""Wide, since a table of 500 columns makes some 2,000 comparisons, and none should block by chance."""
FEWEST_EXPECTED = 40
"""Of this many expected rows, sampling all but never leaves none, or under a quarter."""


class Tolerance(NamedTuple):
    test: str
    problem: str
    """What the verdict says if the test fails."""
    parameters: dict[str, Any]


def sampling_error(share: float, before: int, now: int) -> float:
    """The margin of a two-sample z-test of proportions. The variance has a floor, for a share of 0 or 1."""
    return STANDARD_ERRORS * math.sqrt(max(share * (1 - share), 1 / before) * (1 / before + 1 / now))


def for_rows(before: int, now: int, limits: Editions) -> Tolerance:
    bounds = {"min_value": math.floor(before * (1 - limits.rows)), "max_value": math.ceil(before * (1 + limits.rows))}
    return Tolerance("rows", f"{now:,} rows, against {before:,}", bounds)


def for_shares(old: ColumnProfile, new: ColumnProfile, before: int, now: int, limits: Editions) -> Iterator[Tolerance]:
    """`before` and `now` are numbers of rows. The suite counts the cells that are left once some are blanked."""

    def blanked(test: str, what: str, was: int, count: int, among: int) -> Tolerance:
        left, room = among / now - was / before, limits.empty_share + sampling_error(was / before, before, now)
        problem = f"{count / now:.0%} of its cells are {what}, against {was / before:.0%}"
        return Tolerance(test, problem, {"min_value": left - room, "max_value": left + room})

    def remain(test: str, what: str, was: int, count: int) -> Iterator[Tolerance]:
        """A column that few rows fill can be wiped out with little change in its shares."""
        if min(was, was / before * now) >= FEWEST_EXPECTED:
            problem = f"{count / now:.1%} of its cells are {what}, against {was / before:.1%}"
            yield Tolerance(test, problem, {"min_value": was / before / 4})

    yield blanked("empty_share", "empty", before - old.filled, now - new.filled, among=now)
    yield from remain("cells_remain", "filled", old.filled, new.filled)
    if old.is_number:
        was, count = old.filled - old.amounts, new.filled - new.amounts
        yield blanked("coded_share", "zero or a special code", was, count, among=new.filled)
        yield from remain("amounts_remain", "amounts other than zero", old.amounts, new.amounts)


def for_levels(old: ColumnProfile, new: ColumnProfile, limits: Editions) -> Iterator[Tolerance]:
    def error(share: float) -> float:
        return sampling_error(share, old.filled, new.filled)

    # The Good-Turing estimate (Good 1953): unseen levels hold about the share of those that were seen once.
    usual = sum(count == 1 for count in old.levels.values()) / old.filled
    unseen = sum(count for level, count in new.levels.items() if level not in old.levels) / new.filled
    mostly = max(0.0, 1 - usual - limits.level_share - error(usual))
    yield Tolerance("new_levels", f"{unseen:.0%} of its filled cells are in levels that are new", {"mostly": mostly})

    shares = {level: count / old.filled for level, count in old.levels.items()}
    large = [level for level, share in shares.items() if share >= limits.level_share]
    if common := [level for level in large if shares[level] * new.filled >= FEWEST_EXPECTED]:
        lost = sum(shares[level] for level in common if level not in new.levels)
        yield Tolerance("lost_levels", f"levels that held {lost:.0%} of it are gone", {"value_set": common})

    # The total variation distance is what the levels that grew have gained. Sampling adds a little in every level.
    if grown := [level for level, count in new.levels.items() if count / new.filled > shares.get(level, 0)]:
        held = sum(shares.get(level, 0) for level in grown)
        most = held + limits.shift + sum(map(error, shares.values())) / STANDARD_ERRORS / 2 + error(0.5)
        moved = sum(new.levels[level] for level in grown) / new.filled - held
        problem = f"{moved:.0%} of its rows have moved to other levels"
        yield Tolerance("total_variation", problem, {"value_set": grown, "mostly": max(0.0, 1 - most)})


def for_amounts(old: ColumnProfile, new: ColumnProfile, amounts: pl.Series, limits: Editions) -> Iterator[Tolerance]:
    def percentile(share: float) -> float:
        return old.percentiles[min(100, max(0, round(100 * share)))]

    shift = limits.shift + sampling_error(0.5, old.amounts, new.amounts)
    spread = percentile(0.75) - percentile(0.25)  # a tenth is no small change in a year of birth
    quartiles, ranges = [0.25, 0.5, 0.75], []
    for share in quartiles:
        middle, room = percentile(share), min(abs(percentile(share)) * limits.inflation, spread)
        lowest = min(percentile(share - shift), middle - room) if share > shift else None
        highest = max(percentile(share + shift), middle + room) if share + shift < 1 else None
        ranges.append([lowest, highest])
    problem = _describe_shift(new.percentiles[50] / old.percentiles[50])
    yield Tolerance("quartiles", problem, {"quantile_ranges": {"quantiles": quartiles, "value_ranges": ranges}})

    # A new unit in one region or batch leaves the quartiles alone, and shows far beyond the old range.
    unusual, beyond = old.unusual / old.amounts, (~amounts.abs().is_between(*old.usual_sizes)).sum() / new.amounts
    mostly = max(0.0, 1 - unusual - limits.level_share - sampling_error(unusual, old.amounts, new.amounts))
    yield Tolerance("range", f"{beyond:.0%} of its amounts lie far beyond the old range", {"mostly": mostly})


def _describe_shift(ratio: float) -> str:
    """A rough ratio of the medians says what happened, and gives no value away."""
    if ratio > 0 and max(ratio, 1 / ratio) >= 2:
        times = float(f"{max(ratio, 1 / ratio):.1g}")
        return f"its amounts are about {times:,.0f} times {'larger' if ratio > 1 else 'smaller'}"
    return "its quartiles have moved"
