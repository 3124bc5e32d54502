"""What share of the clear relations between pairs of columns a file keeps.

A relation is a block of correlations between two columns' scores. Its norm is Spearman's correlation for two ordered
columns, Cramér's V for two nominal ones, and the correlation ratio on ranks for one of each. What a file keeps is its
own block, projected on the real one. That is linear in the file, so its sampling noise averages out, where in a
distance between two tables it adds up and hides the loss.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from ...core.columns import Columns
from ...core.encoding import Field, Indices, Matrix, Vector
from ..gate.findings import Finding
from ..inference.intervals import CLEAR_Z, Estimate, bonferroni
from .sample import Sample
from .scores import Scores
from .tables import FOLDS, jackknife_variance, jackknifed

MOST_ROWS = 10_000  # a correlation's standard error is then at most 0.01
WEAKEST = 0.1
"""A weaker relation is not clear, however many rows show it. Nor is a smaller change in one worth naming."""
LEAST_TOTAL = 0.4
"""Where relations add up to less, the loss is taken as a share of this much."""
FALSE_POSITIVE_RATE = 0.01  # that chance makes any pair look related, or changed
SIGNAL_TO_NOISE = 3  # a table of many cells can be significant while most of its pattern is noise
MOST_NAMED = 10


class Correlations(NamedTuple):
    blocks: np.ndarray
    """(1 + folds, scores, scores): in full, and then with each fold of the units left out."""
    noise: Matrix
    """(views, views): what sampling error adds to each block's squared norm."""
    freedom: Matrix
    """Satterthwaite's degrees of freedom for that, which are few where some small cells have most of the noise."""


class Relations:
    def __init__(self, real: Sample, file: Sample, fields: Sequence[Field], columns: Columns) -> None:
        real, file = real.head(MOST_ROWS), file.head(MOST_ROWS)
        self._names, self._scores = [field.name for field in fields], Scores(real.rows, fields, columns)
        self._columns, self._levels = np.array([view[:2] for view in self._scores.views], np.intp).reshape(-1, 2).T
        self._starts = np.searchsorted(self._scores.view_of, np.arange(len(self._columns)))
        self._dimensions = np.maximum(self._levels - 1, 1)
        self._freedom = np.outer(self._dimensions, self._dimensions)
        self._real, self._file = self._correlate(real), self._correlate(file)
        self._squares = self._by_views(np.square(self._real.blocks[0]))
        self._pairs = self._clearest_views()

    def findings(self, z: float) -> Iterator[Finding]:
        """The share that is lost of all clear relations, and the most that is lost in any one place."""
        a, b = self._beyond_chance(self._squares, self._real.noise, self._real.freedom)
        if not len(a):
            for name in ("lost_relations", "worst_relation"):
                yield Finding(name, Estimate.exactly(0), note="no two columns are clearly related")
            return
        norms, noise = np.sqrt(self._squares[a, b]), self._real.noise[a, b]
        replicates = zip(self._real.blocks, self._file.blocks, strict=True)
        lost = np.array([self._by_views(real * (real - file))[a, b] - noise for real, file in replicates]) / norms
        sizes = norms - noise / norms
        overall = jackknifed(lost.sum(axis=1) / max(sizes.sum(), LEAST_TOTAL), z)
        yield Finding("lost_relations", overall, note=f"clearly related pairs: {len(a):,}")
        yield self._worst(lost, sizes, self._columns[a], self._columns[b])

    def in_words(self) -> list[str]:
        """The relations that differ by more than chance explains, worst first. They name columns, and no level."""
        real, file = self._real.blocks[0], self._file.blocks[0]
        gaps, noise = self._by_views(np.square(real - file)), self._real.noise + self._file.noise
        a, b = self._beyond_chance(gaps, noise, np.minimum(self._real.freedom, self._file.freedom))
        distances = np.sqrt(gaps[a, b] - noise[a, b])
        worst_first = np.argsort(-distances, kind="stable")[:MOST_NAMED]
        sentences = list(map(self._sentence, a[worst_first], b[worst_first], distances[worst_first]))
        return sentences + [f"Further pairs that differ, by less: {len(a) - MOST_NAMED:,}."] * (len(a) > MOST_NAMED)

    def _worst(self, lost: Matrix, sizes: Vector, first: Indices, second: Indices) -> Finding:
        """A search over each pair, and over each column's pairs together, so it counts only what it can show."""

        def with_columns(amounts: Vector) -> Vector:
            return np.r_[sum(np.bincount(side, amounts, len(self._names)) for side in (first, second)), amounts]

        shares = np.array([with_columns(one) for one in lost]) / np.maximum(with_columns(sizes), LEAST_TOTAL)
        shown = shares[0] - bonferroni(CLEAR_Z, shares.shape[1]) * np.sqrt(jackknife_variance(shares))
        place = int(shown.argmax())
        if shown[place] <= 0:
            return Finding("worst_relation", Estimate.exactly(0))
        if (pair := place - len(self._names)) < 0:
            note = f"worst column: {self._names[place]}"
        else:
            note = f"worst pair: {' and '.join(self._names[j] for j in sorted((first[pair], second[pair])))}"
        return Finding("worst_relation", Estimate.exactly(float(shown[place])), note=note)

    def _sentence(self, a: int, b: int, distance: float) -> str:
        names = " and ".join(self._names[j] for j in sorted(self._columns[[a, b]]))
        block = np.ix_(self._scores.view_of == a, self._scores.view_of == b)
        if self._levels[a] or self._levels[b]:
            squares = [np.square(side.blocks[0][block]).sum() - side.noise[a, b] for side in (self._real, self._file)]
            real, file = np.sqrt(np.maximum(squares, 0))
            kind, pattern = "association", ", in another pattern" * bool(distance > 2 * abs(real - file))
        else:
            real, file = (side.blocks[0][block].item() for side in (self._real, self._file))
            kind, pattern = "correlation", ""
        return f"The {kind} between {names} is {real:z.2f} in the real data and {file:z.2f} in the file{pattern}."

    def _clearest_views(self) -> tuple[Indices, Indices]:
        """For each pair of columns, the views in which their real relation stands furthest above its noise."""
        a, b = np.nonzero(self._columns[:, None] < self._columns)
        clarity = ((self._squares / self._real.noise - 1) * np.sqrt(self._freedom))[a, b]
        order = np.argsort(-clarity, kind="stable")
        pairs = self._columns[a] * len(self._names) + self._columns[b]
        chosen = order[np.unique(pairs[order], return_index=True)[1]]
        return a[chosen], b[chosen]

    def _beyond_chance(self, squares: Matrix, noise: Matrix, freedom: Matrix) -> tuple[Indices, Indices]:
        """The pairs whose squared norm is large enough to matter, and passes a chi-squared test with Bonferroni."""
        a, b = self._pairs
        freedom, places = np.unique(freedom[a, b], return_inverse=True)
        critical = np.maximum(chdtri(freedom, FALSE_POSITIVE_RATE / max(len(a), 1)) / freedom, SIGNAL_TO_NOISE)
        kept = squares[a, b] > np.maximum(critical[places] * noise[a, b], WEAKEST**2 + noise[a, b])
        return a[kept], b[kept]

    def _correlate(self, sample: Sample) -> Correlations:
        """Each pair on the rows that have both cells. One that the sample cannot show counts as unrelated."""
        scores, folds, view_of = self._scores.of(sample.rows), sample.folds(FOLDS), self._scores.view_of
        sums = [_sums(scores[folds == fold], self._starts) for fold in range(FOLDS)]
        totals = [sum(parts, np.float32(0)) for parts in zip(*sums, strict=True)]
        smaller = np.minimum.outer(self._dimensions, self._dimensions).astype(np.float32)
        is_rank, divisors = (self._levels == 0)[view_of, None], smaller[np.ix_(view_of, view_of)]
        blocks = np.empty((1 + FOLDS, len(view_of), len(view_of)), dtype=np.float32)
        for block, left_out in zip(blocks, [[0] * len(totals), *sums], strict=True):
            products, firsts, seconds, counts = (total - part for total, part in zip(totals, left_out, strict=True))
            counts = np.maximum(counts, 1)[view_of]
            # An indicator is scaled by its share, which gives the cells of a two-way table their Pearson residuals.
            means = firsts / counts
            spreads = seconds / counts - is_rank * means**2
            means, spreads = means[:, view_of], np.where(spreads > 1e-6, spreads, np.inf)[:, view_of]
            block[:] = (products / counts[:, view_of] - means * means.T) / np.sqrt(spreads * spreads.T * divisors)
        # The jackknife allows for households, but is rough. What independent rows would give is its floor.
        least = self._freedom / (smaller * np.maximum(totals[-1], 1))
        noise = np.maximum(self._by_views(variances := jackknife_variance(blocks)), least)
        freedom = np.round(noise**2 / np.maximum(self._by_views(variances**2), 1e-30))
        return Correlations(blocks, noise, np.clip(freedom, 1, self._freedom))

    def _by_views(self, entries: np.ndarray) -> Matrix:
        return np.add.reduceat(np.add.reduceat(entries, self._starts, axis=1), self._starts, axis=0)


def _sums(scores: np.ndarray, starts: Indices) -> list[np.ndarray]:
    """Of products; of each score and its square, over the rows that each view has; and of those rows."""
    is_blank = np.isnan(scores)
    known, values = (~is_blank[:, starts]).astype(np.float32), np.where(is_blank, 0, scores)
    return [values.T @ values, values.T @ known, np.square(values).T @ known, known.T @ known]
