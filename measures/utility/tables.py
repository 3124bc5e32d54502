"""One- and two-way tables of a file against those of the training part: distances, and S_pMSE."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import combinations

import numpy as np

from ...core.encoding import Field, Indices, Matrix, Vector
from ..cells import Binning
from ..inference.intervals import Estimate
from .sample import Sample

MOST_PAIRS = 300  # all the pairs of 25 columns. A wider table gets a random sample of them
MOST_PAIR_LEVELS = 30  # further levels are pooled, or a two-way table would be mostly empty
STRONG_SHARE = 0.25  # weakly associated pairs have little to lose, and would hide the loss in the others
DECILE_ROWS = 2_000  # with fewer, the noise in a table of deciles would swamp a weak association
FOLDS = 10  # of the jackknife; each costs one more copy of every table

Groups = tuple[tuple[int, ...], ...]
"""The columns of each table."""


def table_pmse(original: Vector, synthetic: Vector) -> tuple[float, float, int]:
    """pMSE, S_pMSE and the degrees of freedom, from two tables of counts (Raab, Nowok and Dibben 2021)."""
    used = original + synthetic > 0
    original, synthetic = original[used], synthetic[used]
    total = original.sum() + synthetic.sum()
    share, freedom = synthetic.sum() / total, len(original) - 1
    statistic = (np.square(synthetic - original * share / (1 - share)) / (share * (synthetic + original))).sum()
    return statistic * share * (1 - share) ** 2 / total, statistic / max(freedom, 1), freedom


class Tables:
    def __init__(self, real: Sample, fields: Sequence[Field], compared: int, rng: np.random.Generator) -> None:
        """Samples of `compared` rows will be set against the real one."""
        self._fields, self._real_tables = fields, cache(partial(_count, real))
        self._fine = Binning(real.rows, fields, groups=100)
        self._deciles = Binning(real.rows, fields, groups=10, most_levels=MOST_PAIR_LEVELS)
        self._quintiles = Binning(real.rows, fields, groups=5, most_levels=MOST_PAIR_LEVELS)
        self._columns = tuple((j,) for j in range(len(fields)))
        pairs = list(combinations(range(len(fields)), 2))
        self.pairs = tuple(pairs[place] for place in rng.permutation(len(pairs))[:MOST_PAIRS])
        self._related = self._deciles if compared >= DECILE_ROWS else self._quintiles
        strengths = [_dependence(table.sum(axis=0)) for table in self._real_tables(self._related, self.pairs, None)]
        strongest = np.argsort(strengths)[::-1][: int(np.ceil(STRONG_SHARE * len(self.pairs)))]
        self._strong = tuple(self.pairs[place] for place in strongest)

    def column_distances(self, file: Sample, weight: int | None = None) -> Matrix:
        """(1 + folds, columns): KS for a number, total variation for a category; in full, then with a fold left out."""
        return self._distances(self._fine, self._columns, file, weight)

    def pair_distances(self, file: Sample, weight: int | None = None) -> Matrix:
        """Total variation, laid out as for the columns."""
        return self._distances(self._deciles, self.pairs, file, weight)

    def strong_pair_distance(self, file: Sample) -> Vector:
        """The mean for the most strongly related pairs. Each table's own margins are taken out, with their noise."""
        real, theirs = self._real_tables(self._related, self._strong), _count(file, self._related, self._strong)
        gaps = (_association(a) - _association(b) for a, b in zip(real, theirs, strict=True))
        return np.mean([distance(gap, is_ordered=False) for gap in gaps], axis=0)

    def s_pmse(self, file: Sample, ways: int) -> float:
        """The median over the tables. 1 is what a perfect model scores, and under 10 is commonly accepted."""
        groups = self._columns if ways == 1 else self.pairs
        real, theirs = self._real_tables(self._quintiles, groups), _count(file, self._quintiles, groups)
        counts = ((a.sum(axis=0).ravel(), b.sum(axis=0).ravel()) for a, b in zip(real, theirs, strict=True))
        return float(np.median([table_pmse(*pair)[1] for pair in counts]))

    def _distances(self, cells: Binning, groups: Groups, file: Sample, weight: int | None) -> Matrix:
        real, theirs = self._real_tables(cells, groups, weight), _count(file, cells, groups, weight)
        distances = np.empty((1 + FOLDS, len(groups)))
        for place, (a, b, group) in enumerate(zip(real, theirs, groups, strict=True)):
            is_ordered = len(group) == 1 and not self._fields[group[0]].is_category
            distances[:, place] = distance(_shares(a) - _shares(b), is_ordered)
        return distances


def distance(gaps: np.ndarray, is_ordered: bool) -> np.ndarray:
    """From differences in shares along the last axis: the Kolmogorov-Smirnov statistic, or else total variation."""
    return np.abs(gaps.cumsum(axis=-1)).max(axis=-1) if is_ordered else np.abs(gaps).sum(axis=-1) / 2


def jackknifed(values: Vector, z: float) -> Estimate:
    """The delete-a-group jackknife (Kott 2001), from a statistic in full and then with each fold left out."""
    return Estimate.around(float(values[0]), float(np.sqrt(jackknife_variance(values))), z)


def jackknife_variance(values: np.ndarray) -> np.ndarray:
    """Along the first axis, which is laid out in the same way."""
    return values[1:].var(axis=0) * (FOLDS - 1)


def _count(file: Sample, cells: Binning, groups: Groups, weight: int | None = None) -> list[np.ndarray]:
    """For each group of columns, its table in each fold of the units."""
    cut: Indices = np.asfortranarray(cells.of(file.rows))
    folds, weights = file.folds(FOLDS), None if weight is None else np.nan_to_num(file.rows[:, weight])
    tables = []
    for group in groups:
        shape = (FOLDS, *(cells.sizes[j] for j in group))
        flat = np.ravel_multi_index((folds, *(cut[:, j] for j in group)), shape)
        tables.append(np.bincount(flat, weights, int(np.prod(shape))).reshape(shape))
    return tables


def _shares(folds: np.ndarray) -> Matrix:
    folds = folds.reshape(FOLDS, -1)
    counts = np.vstack([folds.sum(axis=0), folds.sum(axis=0) - folds])
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)


def _association(folds: np.ndarray) -> Matrix:
    """A two-way table's shares, less those under independence."""
    joint = _shares(folds).reshape(-1, *folds.shape[1:])
    return (joint - joint.sum(axis=1, keepdims=True) * joint.sum(axis=2, keepdims=True)).reshape(len(joint), -1)


def _dependence(table: Matrix) -> float:
    """The total variation distance from independence, beyond what a table of so many cells has by chance."""
    joint = table / table.sum()
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    by_chance = np.sqrt(independent / (2 * np.pi * table.sum())).sum()
    return float(distance((joint - independent).ravel(), is_ordered=False) - by_chance)
