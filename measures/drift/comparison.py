"""Does this edition look like the last accepted one? No message here names a level or an amount."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
from pydantic import BaseModel

from ...core.columns import Columns
from ...core.encoding import as_code
from ...schemas.spec.operations import Editions
from ...schemas.validation.expectations import sampled
from ...schemas.validation.suites import Expectation, validate
from .profile import ColumnOutline, Outline, amounts

STANDARD_ERRORS = 4
"""Wide, since a table of 500 columns makes some 2,000 comparisons, and none should block by chance."""
FEWEST_EXPECTED = 40
"""Rows enough that their absence is no chance."""
NOTABLE = 0.01
YEARS = range(1900, 2101)


class Break(BaseModel):
    column: str | None
    """None for the table as a whole."""
    problem: str

    def __str__(self) -> str:
        return f"{self.column}: {self.problem}" if self.column else self.problem


class EditionChanges(BaseModel):
    breaks: list[Break] = []
    changes: list[str] = []
    """Differences that are shown, and do not block."""


class _Test(NamedTuple):
    problem: str
    expectation: Expectation


def compare(before: Outline, now: Outline, table: pl.DataFrame, columns: Columns, limits: Editions) -> EditionChanges:
    """At most one break for each column: the first that it shows. `now` is the outline of `table`."""
    sample = sampled(table)
    tests: list[tuple[str | None, _Test]] = [(None, _row_count(before.rows, now.rows, limits))]
    for name, new in (now if sample is table else Outline.of(sample, columns)).columns.items():
        old = before.columns.get(name)
        if old is None or old.reading != new.reading or name in limits.may_change or _is_year(old) and _is_year(new):
            continue
        found = [_share("empty", sample[name].is_null(), before.rows - old.filled, before.rows, limits)]
        found += _collapse("filled", sample[name], old.filled, before.rows)
        if old.levels and new.levels:
            found += _levels(old, new, as_code(sample[name]), limits)
        elif columns[name].is_number:
            cells = amounts(sample[name], columns[name])
            coded = cells.is_null() & sample[name].is_not_null()
            found.append(_share("zero or a special code", coded, old.filled - old.amounts, before.rows, limits))
            found += _collapse("amounts other than zero", cells, old.amounts, before.rows)
            found += _amounts(old, new, cells, limits) if old.amounts and cells.count() else []
        tests += [(name, test) for test in found]

    breaks: dict[str | None, Break] = {}
    for (name, test), result in zip(tests, validate([test.expectation for _, test in tests]), strict=True):
        if not result.is_met:
            breaks.setdefault(name, Break(column=name, problem=test.problem))
    return EditionChanges(breaks=list(breaks.values()), changes=list(_changes(before, now)))


def _row_count(before: int, now: int, limits: Editions) -> _Test:
    bounds = {"min_value": math.floor(before * (1 - limits.rows)), "max_value": math.ceil(before * (1 + limits.rows))}
    rows = pl.repeat(True, now, eager=True)
    return _Test(f"{now:,} rows, against {before:,}", Expectation("ExpectTableRowCountToBeBetween", rows, bounds))


def _share(what: str, flags: pl.Series, count: int, rows: int, limits: Editions) -> _Test:
    share, room = count / rows, limits.empty_share + _chance(count / rows, rows, len(flags))
    bounds = {"min_value": share - room, "max_value": share + room}
    return _Test(
        f"{flags.sum() / len(flags):.0%} of its cells are {what}, against {share:.0%}",
        Expectation("ExpectColumnMeanToBeBetween", flags.cast(pl.Int8), bounds),
    )


def _collapse(what: str, cells: pl.Series, count: int, rows: int) -> Iterator[_Test]:
    """A column that few rows fill can be wiped out with little change in its shares."""
    if min(count, count / rows * len(cells)) >= FEWEST_EXPECTED:
        yield _Test(
            f"{cells.count() / len(cells):.1%} of its cells are {what}, against {count / rows:.1%}",
            Expectation(
                "ExpectColumnMeanToBeBetween", cells.is_not_null().cast(pl.Int8), {"min_value": count / rows / 4}
            ),
        )


def _levels(old: ColumnOutline, new: ColumnOutline, codes: pl.Series, limits: Editions) -> Iterator[_Test]:
    # Good and Turing: a fresh sample brings about as many unseen levels as the last had levels seen once.
    usual = sum(count == 1 for count in old.levels.values()) / old.filled
    unseen = sum(count for level, count in new.levels.items() if level not in old.levels) / new.filled
    mostly = max(0.0, 1 - usual - limits.level_share - _chance(usual, old.filled, new.filled))
    yield _Test(
        f"{unseen:.0%} of its filled cells are in levels that are new",
        Expectation("ExpectColumnValuesToBeInSet", codes, {"value_set": list(old.levels), "mostly": mostly}),
    )
    shares = {level: count / old.filled for level, count in old.levels.items()}
    common = [
        level
        for level, share in shares.items()
        if share >= limits.level_share and share * new.filled >= FEWEST_EXPECTED
    ]
    if common:
        yield _Test(
            f"levels that held {sum(shares[level] for level in common if level not in new.levels):.0%} of it are gone",
            Expectation("ExpectColumnDistinctValuesToContainSet", codes, {"value_set": common}),
        )
    # The total variation distance is what the levels that grew have gained. Chance adds a little in every level.
    grown = [level for level, count in new.levels.items() if count / new.filled > shares.get(level, 0)]
    held = sum(shares.get(level, 0) for level in grown)
    noise = sum(_chance(share, old.filled, new.filled) for share in shares.values()) / STANDARD_ERRORS / 2
    most = held + limits.shift + noise + _chance(0.5, old.filled, new.filled)
    yield _Test(
        f"{sum(new.levels[level] for level in grown) / new.filled - held:.0%} of its rows have moved to other levels",
        Expectation("ExpectColumnMeanToBeBetween", codes.is_in(grown).cast(pl.Float64), {"max_value": most}),
    )


def _amounts(old: ColumnOutline, new: ColumnOutline, cells: pl.Series, limits: Editions) -> Iterator[_Test]:
    def percentile(share: float) -> float:
        return old.percentiles[min(100, max(0, round(100 * share)))]

    shift = limits.shift + _chance(0.5, old.amounts, new.amounts)
    spread = percentile(0.75) - percentile(0.25)  # a tenth is no small change in a year of birth
    quartiles, ranges = [0.25, 0.5, 0.75], []
    for share in quartiles:
        middle, room = percentile(share), min(abs(percentile(share)) * limits.inflation, spread)
        lowest = min(percentile(share - shift), middle - room) if share > shift else None
        highest = max(percentile(share + shift), middle + room) if share + shift < 1 else None
        ranges.append([lowest, highest])
    yield _Test(
        _describe_shift(old.percentiles[50], new.percentiles[50]),
        Expectation(
            "ExpectColumnQuantileValuesToBeBetween",
            cells,
            {"quantile_ranges": {"quantiles": quartiles, "value_ranges": ranges}},
        ),
    )
    # A new unit in one region or batch leaves the quartiles alone, and shows far beyond the old range.
    (low, high), sizes, unusual = old.usual_sizes, cells.abs(), old.unusual / old.amounts
    mostly = max(0.0, 1 - unusual - limits.level_share - _chance(unusual, old.amounts, new.amounts))
    yield _Test(
        f"{(~sizes.is_between(low, high)).sum() / sizes.count():.0%} of its amounts lie far beyond the old range",
        Expectation("ExpectColumnValuesToBeBetween", sizes, {"min_value": low, "max_value": high, "mostly": mostly}),
    )


def _describe_shift(before: float, now: float) -> str:
    """A rough ratio says what happened, and gives no value away."""
    ratio = now / before
    if ratio > 0 and max(ratio, 1 / ratio) >= 2:
        times = float(f"{max(ratio, 1 / ratio):.1g}")
        return f"its amounts are about {times:,.0f} times {'larger' if ratio > 1 else 'smaller'}"
    return "its quartiles have moved"


def _chance(share: float, before: int, now: int) -> float:
    """How far a share may move between two samples of one population."""
    return STANDARD_ERRORS * math.sqrt(max(share * (1 - share), 1 / before) * (1 / before + 1 / now))


def _is_year(column: ColumnOutline) -> bool:
    """One year on every row names the edition."""
    values = set(column.levels) or {f"{amount:g}" for amount in column.percentiles}
    return len(values) == 1 and (value := values.pop()).isdecimal() and int(value) in YEARS


def _changes(before: Outline, now: Outline) -> Iterator[str]:
    if now.rows != before.rows:
        yield f"{now.rows:,} rows, against {before.rows:,}"
    shared = [name for name in now.order if name in before.order]
    yield from (f"{name} is new" for name in now.order if name not in shared)
    yield from (f"{name} is gone" for name in before.order if name not in shared)
    if shared != [name for name in before.order if name in now.order]:
        yield "the columns are in another order"
    for name, new in now.columns.items():
        old = before.columns.get(name, new)
        if old.reading != new.reading:
            yield f"{name} was not compared, as the spec now reads it differently"
        empty, was_empty = 1 - new.filled / now.rows, 1 - old.filled / before.rows
        if name in before.columns and abs(empty - was_empty) > _chance(was_empty, before.rows, now.rows) + NOTABLE:
            yield f"{name} is {empty:.0%} empty, against {was_empty:.0%}"
        ours, theirs = set(new.levels), set(old.levels)
        if ours and theirs and ours != theirs:
            yield f"{name} has gained {len(ours - theirs):,} and lost {len(theirs - ours):,} of its levels"
