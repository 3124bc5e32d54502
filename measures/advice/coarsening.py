"""Masks for one column. Cut points are round numbers, so that they tell little about the records that led to them."""

from collections.abc import Sequence
from itertools import count, pairwise

import numpy as np
import polars as pl

from ...core.dataset import Dataset
from ...core.encoding import Indices, Vector, as_code
from ...core.scales import in_order
from ...schemas.rules.skips import skipped
from ...schemas.spec.columns import Column
from ...schemas.spec.masking import Masking

GROUPS = 8  # at most, in a coarsened column
LEAST_SHARE = 0.03  # of the units, in a band or a group
TAIL_SHARE, TAIL_UNITS = 0.01, 20  # a cap takes in at least so many


def coarsened(training: Dataset, name: str, min_units: int) -> Masking | None:
    """None where the column is as coarse as a mask would make it, or is a date."""
    series, column, units = training.rows[name], training.columns[name], training.units
    fewest = max(min_units, int(LEAST_SHARE * training.unit_count))
    if column.is_number:
        bands = _bands(*_amounts(series, column, units), fewest, _skip_edges(training, name))
        return Masking(bands=bands) if bands else None
    groups = _groups(series, column, units, fewest) if column.is_category else {}
    return Masking(groups=groups) if groups else None


def capped(training: Dataset, name: str, min_units: int) -> Masking | None:
    """Top and bottom codes, for each end whose values few units share."""
    if not (column := training.columns[name]).is_number:
        return None
    amounts, holders = _amounts(training.rows[name], column, training.units)
    fewest = max(min_units, TAIL_UNITS, int(TAIL_SHARE * len(np.unique(holders))))
    top, bottom = (_top(way * amounts, holders, fewest) for way in (1, -1))
    if top is None and bottom is None or (top is not None and bottom is not None and -bottom >= top):
        return None
    return Masking(top=top, bottom=None if bottom is None else 0.0 - bottom)


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` to `high`, and of several the nearest to the middle."""
    if low <= 0 <= high:
        return 0.0
    first = -int(np.log10(max(abs(low), abs(high)))) - 1
    for digits in range(first, first + 18):
        for step in (1, 0.5):
            if low <= (near := round(round((low + high) / 2 / step, digits) * step, digits + 1)) <= high:
                return float(near)
    return float(high)


def _amounts(series: pl.Series, column: Column, units: Indices) -> tuple[Vector, Indices]:
    values = series.cast(pl.Float64).to_numpy()
    held = np.isfinite(values) & ~np.isin(values, column.special_codes)
    return values[held], units[held]


def _skip_edges(training: Dataset, name: str) -> list[float]:
    """Where a band must start, or it would hide which rows a question does not apply to."""
    columns, values = training.columns, training.rows[name].drop_nulls().unique().sort()
    values = values.filter(~values.cast(pl.Float64).is_in(columns[name].special_codes))
    asking = {other: one for other, one in columns.items() if one.skip_rule and one.skip_rule.columns == [name]}
    table = pl.DataFrame(dict.fromkeys([name, *asking], values))
    flags = skipped(table, {name: columns[name].model_copy(update={"skip_if": None})} | asking).values()
    return sorted({float(values[int(place) + 1]) for one in flags for place in np.flatnonzero(np.diff(one.to_numpy()))})


def _bands(amounts: Vector, units: Indices, fewest: int, fixed: Sequence[float] = ()) -> list[float]:
    groups = min(GROUPS, len(np.unique(amounts)) // 2)
    if groups < 2:
        return []
    edges = list(fixed)
    for place in range(1, groups):
        low, high = np.quantile(amounts, (place + np.array([-0.4, 0.4])) / groups, method="lower")
        if low == high and (above := amounts[amounts > low]).size:  # a heap, such as zero, ends its band
            low, high = np.quantile(above, [0, 1 / groups], method="lower")
        edge = roundest(float(low), float(high))
        divided = np.searchsorted(edges, amounts, "right") == np.searchsorted(edges, edge, "right")
        if min(len(np.unique(units[divided & side])) for side in (amounts < edge, amounts >= edge)) >= fewest:
            edges = sorted([*edges, edge])
    return edges


def _top(amounts: Vector, units: Indices, fewest: int) -> float | None:
    order = np.argsort(-amounts, kind="stable")
    largest = amounts[order][np.sort(np.unique(units[order], return_index=True)[1])]  # of each unit
    if len(largest) <= 3 * fewest or largest[0] == largest[fewest]:
        return None
    return roundest(float(largest[3 * fewest]), float(largest[fewest]))


def _groups(series: pl.Series, column: Column, units: Indices, fewest: int) -> dict[str, list[str]]:
    held = pl.DataFrame({"level": as_code(series), "unit": units}).drop_nulls().unique()
    sizes = {level: size for level, size in held["level"].value_counts().rows() if level not in column.missing_codes}
    taken = {*sizes, *column.missing_codes, *(column.levels or [])}
    if column.type == "ordinal":
        answers = [level for level in column.levels or sorted(sizes) if level not in column.missing_codes]
        runs = _runs(in_order(answers, column), sizes, fewest)
        return {_unused(f"{run[0]} to {run[-1]}", taken): run for run in runs if len(runs) > 1 and len(run) > 1}
    by_size = sorted(sizes, key=lambda level: (-sizes[level], level))
    kept = min(GROUPS - 1, sum(size >= fewest for size in sizes.values()))
    while 0 < kept < len(sizes) and sum(sizes[level] for level in by_size[kept:]) < fewest:
        kept -= 1
    return {_unused("other", taken): sorted(by_size[kept:])} if 0 < kept < len(sizes) - 1 else {}


def _runs(levels: list[str], sizes: dict[str, int], fewest: int) -> list[list[str]]:
    """Neighbouring levels, in at most half as many groups."""
    places = np.repeat(np.arange(len(levels), dtype=float), [sizes.get(level, 0) for level in levels])
    starts = _bands(places, np.arange(len(places)), fewest)
    return [levels[first:last] for first, last in pairwise([0, *np.ceil(starts).astype(int), len(levels)])]


def _unused(name: str, taken: set[str]) -> str:
    return next(one for one in (f"{name} {number}" if number > 1 else name for number in count(1)) if one not in taken)
