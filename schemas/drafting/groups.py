"""Measures how the rows that share a value resemble each other: functional dependencies, group sizes, order."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from ...core.encoding import Indices, Matrix, Vector
from .numbering import as_numbers, as_short_codes

MOST_GROUPS = 1_000
ROWS_SAMPLED = 3_000
"""Whole groups are sampled, since a sample of rows would part them. This many put a share within two points."""
SLIPS = 0.15
"""A determined column differs within a group at most this often, relative to chance: people move, and typists err."""
EVIDENCE = 15
"""Pairs of rows that chance would have made differ, or agree, before their failing to counts."""
MOST_ATTRIBUTES = 12
"""Two crossed ones settle the matter, and they are compared in pairs."""
MOST_COLUMNS = 40
PAIRS_SCREENED = 150
"""In a wider table, these few pairs pick the columns worth a closer look, so that the cost stays nearly linear."""
PERIODS = (7, 12, 24)
"""An index of time repeats its weekdays, months and hours, which is also an order."""
CLUSTERED = 0.12
"""The intraclass correlation, net of what neighbouring values share. Schools give 0.2 in test scores, and ages 0."""
RENAMED = 0.6
"""A determined column with this share of the levels is another spelling or an amount, and no shared attribute."""


class Groups:
    """The rows of each value of one column, with the values in order."""

    def __init__(self, series: pl.Series) -> None:
        self.series, self.name = series, series.name
        tally = series.drop_nulls().alias("level").value_counts()
        levels = tally["level"] if series.dtype.is_numeric() else tally["level"].cast(pl.String)
        numbers = as_numbers(levels)
        order = levels.arg_sort() if numbers is None else pl.Series(np.argsort(numbers, kind="stable"))
        self.levels, self.sizes = levels.gather(order), tally["count"].gather(order).to_numpy().astype(np.int64)
        self.numbers = None if numbers is None else numbers[order.to_numpy()]
        self.is_whole = numbers is not None and bool(np.all(numbers == numbers.round()))
        self.is_sorted = self.is_whole and series.drop_nulls().cast(levels.dtype).cast(pl.Float64).is_sorted()

    def __len__(self) -> int:
        return len(self.levels)

    @cached_property
    def codes(self) -> Indices:
        """Each row's place among the levels, or -1."""
        places = np.arange(len(self), dtype=np.int32)
        return self.series.cast(self.levels.dtype).replace_strict(self.levels, places, default=-1).to_numpy()

    @cached_property
    def sample(self) -> tuple[Indices, Indices]:
        """Some rows of groups taken at even steps through the levels, group by group, and the level of each."""
        repeated = np.flatnonzero(self.sizes > 1)
        chosen = repeated[:: -(-len(repeated) // MOST_GROUPS) or 1]
        each = ROWS_SAMPLED // max(len(chosen), 1)
        rates = np.zeros(len(self) + 1)
        rates[chosen] = 4 * each / self.sizes[chosen]
        draws = np.random.default_rng(0).random(len(self.codes), dtype=np.float32)
        rows = np.flatnonzero(draws < rates[self.codes])
        rows = rows[np.lexsort((draws[rows], self.codes[rows]))]
        levels = self.codes[rows]
        is_kept = np.arange(len(rows)) - np.searchsorted(levels, levels) < each
        return rows[is_kept], levels[is_kept]

    def units_in_each(self, unit: "Groups") -> Indices:
        is_known = (self.codes >= 0) & (unit.codes >= 0)
        pairs = pl.Series(self.codes[is_known].astype(np.int64) * len(unit) + unit.codes[is_known]).unique()
        alone = np.bincount(self.codes[(self.codes >= 0) & ~is_known], minlength=len(self))
        return np.bincount(pairs.to_numpy() // len(unit), minlength=len(self)) + alone


class SampledCells:
    """The sampled rows of all columns as numbers, made once for all the columns that are judged."""

    def __init__(self, table: pl.DataFrame, groups: list[Groups]) -> None:
        self.names = np.array(sorted(name for name, dtype in table.schema.items() if not dtype.is_nested()))
        self._rows = np.unique(np.concatenate([one.sample[0] for one in groups]))
        self._values = np.column_stack([_numbered(table[name].gather(self._rows)) for name in self.names.tolist()])

    def of(self, rows: Indices, pairs: Indices) -> tuple[list[str], Matrix]:
        """The columns that matter to these rows, and their cells. Each of `pairs` shares a group with the next row."""
        places = np.searchsorted(self._rows, rows)
        if len(self.names) <= MOST_COLUMNS:
            return self.names.tolist(), self._values[places]
        few = pairs[:: max(len(pairs) // PAIRS_SCREENED, 1)]
        first, second = self._values[places[few]], self._values[places[few + 1]]
        within = _differing(first, second)[0]
        by_chance = _differing(first, np.random.default_rng(0).permutation(second))[0]
        is_kept = within < 2 * SLIPS * by_chance
        departure = np.abs(within - by_chance) / np.sqrt(by_chance * (1 - by_chance) + 0.01)
        is_kept[np.argsort(-np.where(is_kept, 0, departure), kind="stable")[:MOST_COLUMNS]] = True
        return self.names[is_kept].tolist(), self._values[np.ix_(places, is_kept)]


@dataclass(frozen=True)
class Behaviour:
    determined: frozenset[str]
    """The columns that are constant within a group."""
    attributes: tuple[str, ...]
    """Those of them that neither follow the order of the codes nor merely rename them."""
    is_crossed: bool
    """The attributes are not all levels of one hierarchy."""
    has_prefix: bool
    """A determined column is given by the first characters of the codes."""
    has_wave: bool
    """Some column never repeats within a group, as the year does not in a panel."""
    is_smooth: bool
    """Neighbouring codes resemble each other in a column that they do not determine."""
    is_clustered: bool
    """In some such column, the rows of one code are much more alike than those of neighbouring codes."""


def behaviour_of(groups: Groups, cells: SampledCells, units: list[Groups]) -> Behaviour:
    """Two rows of the same one of `units` are no evidence."""
    rows, levels = groups.sample
    pairs = np.flatnonzero(levels[1:] == levels[:-1])
    for unit in units:
        pairs = pairs[(unit.codes[rows[pairs]] != unit.codes[rows[pairs + 1]]) | (unit.codes[rows[pairs]] < 0)]
    names, values = cells.of(rows, pairs)
    within, seen = _differing(values[pairs], values[pairs + 1])
    by_chance = _differing(values, values[np.random.default_rng(0).permutation(len(rows))])[0]
    is_other = np.array([name != groups.name for name in names], dtype=bool)
    is_determined = is_other & (within <= SLIPS * by_chance) & (seen * by_chance >= EVIDENCE)
    has_wave = not units and any((within > 1 - SLIPS * (1 - by_chance)) & (seen * (1 - by_chance) >= EVIDENCE))

    starts = np.flatnonzero(np.diff(levels, prepend=-1))
    sampled = groups.levels.gather(levels[starts])
    codes, numbers = (as_short_codes(sampled), as_numbers(sampled)) if len(starts) else (None, None)
    cycles = [] if numbers is None else [numbers % period for period in PERIODS if 3 * period <= len(starts)]
    attributes: dict[str, Vector] = {}
    has_prefix = False
    for j in np.flatnonzero(is_determined)[:MOST_ATTRIBUTES]:
        by_level = values[starts, j]
        counts = np.unique(by_level[~np.isnan(by_level)], return_counts=True)[1]
        # A flag that sets apart a few levels, such as "not applicable", says nothing about the others.
        if counts.sum() - counts.max(initial=0) < max(4, len(starts) / 50) or len(counts) > RENAMED * counts.sum():
            continue
        if codes is not None and _follows_prefix(codes, by_level):
            has_prefix = True
        elif not _follows_order(by_level) and not any(_determines(one, by_level, SLIPS) for one in cycles):
            attributes[names[j]] = by_level
    is_smooth, is_clustered = _likeness(values[:, is_other & ~is_determined], starts)
    determined, is_crossed = frozenset(compress(names, is_determined)), _are_crossed(list(attributes.values()))
    return Behaviour(determined, tuple(attributes), is_crossed, has_prefix, has_wave, is_smooth, is_clustered)


def effective_levels(sizes: Indices) -> float:
    """The inverse of Simpson's index, without a placeholder such as "unknown" that dwarfs all other levels."""
    sizes = np.sort(sizes)[::-1].astype(float)
    cliffs = np.flatnonzero(sizes[:3] > 4 * sizes[1:4])
    sizes = sizes[cliffs[-1] + 1 :] if len(cliffs) else sizes
    return float(sizes.sum() ** 2 / np.sum(sizes**2))


def _numbered(series: pl.Series) -> Vector:
    if series.dtype.is_temporal():
        return series.to_physical().cast(pl.Float64).to_numpy()
    return (series if series.dtype.is_numeric() else series.cast(pl.String).rank("dense")).cast(pl.Float64).to_numpy()


def _differing(first: Matrix, second: Matrix) -> tuple[Vector, Indices]:
    """For each column, the share of the complete pairs that differ, and their number."""
    differing = np.count_nonzero((first < second) | (first > second), axis=0)
    seen = differing + np.count_nonzero(first == second, axis=0)
    return differing / np.maximum(seen, 1), seen


def _chance_of_differing(values: Vector) -> float:
    return 1 - float(np.sum((np.unique(values, return_counts=True)[1] / len(values)) ** 2))


def _determines(fine: np.ndarray, coarse: Vector, slips: float) -> bool:
    order = np.argsort(fine, kind="stable")
    fine, coarse = fine[order][~np.isnan(coarse[order])], coarse[order][~np.isnan(coarse[order])]
    changes = (coarse[1:] != coarse[:-1])[fine[1:] == fine[:-1]]
    return len(changes) > 0 and changes.mean() <= slips * _chance_of_differing(coarse)


def _follows_prefix(codes: pl.Series, by_level: Vector) -> bool:
    prefixes = (codes.str.head(width).rank("dense").to_numpy() for width in (1, 2, 3))
    return any(one.max() <= len(codes) / 3 and _determines(one, by_level, 0) for one in prefixes)


def _follows_order(by_level: Vector) -> bool:
    """It changes from code to code far less often than chance would have it, or by far less."""
    by_level = by_level[~np.isnan(by_level)]
    changes = np.mean(by_level[1:] != by_level[:-1])
    ranks = np.unique(by_level, return_inverse=True)[1]
    is_gradual = ranks.max() >= 5 and np.mean(np.diff(ranks) ** 2) < 0.6 * ranks.var()
    return bool(changes <= 0.4 * _chance_of_differing(by_level) or is_gradual)


def _are_crossed(attributes: list[Vector]) -> bool:
    is_finest = (all(_determines(one, other, SLIPS) for other in attributes if other is not one) for one in attributes)
    return len(attributes) > 1 and not any(is_finest)


def _likeness(values: Matrix, starts: Indices) -> tuple[bool, bool]:
    """Whether some column is smooth, and whether one is clustered, from the differences between adjacent groups' means.

    Von Neumann's ratio of the means is 2 for codes in no order, give or take 2 / sqrt(groups). What sampling does not
    explain of the differences is variance between groups that their neighbours do not share.
    """
    seen = np.add.reduceat(~np.isnan(values), starts, dtype=np.intp) if len(starts) else values
    if len(starts) < 2 * EVIDENCE or not (is_seen := seen.all(axis=0)).any():
        return False, False
    values, seen = values[:, is_seen] - np.nanmean(values[:, is_seen], axis=0), seen[:, is_seen]
    means, squares = (np.add.reduceat(np.nan_to_num(values) ** power, starts) / seen for power in (1, 2))
    steps, error = np.mean(np.diff(means, axis=0) ** 2, axis=0), 8 / np.sqrt(len(starts))
    sampling = np.mean((squares - means**2) / np.maximum(seen - 1, 1), axis=0)
    is_smooth = steps < min(1.2, 2 - error) * means.var(axis=0) - 1e-9
    return bool(is_smooth.any()), bool(np.any(steps / 2 - (1 + error) * sampling > CLUSTERED * squares.mean(axis=0)))
