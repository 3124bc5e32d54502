"""Counts that are too exact: a differencing attack on the file's one-way tables.

The attacker knows every record but the target's. They take those from the file's counts, and see whether one is left
over in each of the target's cells. A sample's noise hides that, except in small cells, so a plain sample of the
training part's margins is the baseline. A file may have less noise than that, or be so long that it averages out.
"""

from collections.abc import Iterator

import numpy as np

from ...core.encoding import Indices, Vector
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..gate.pooling import pooled_finding
from .frequencies import BASELINE_MARGIN, Cells
from .outcomes import Outcomes, auc

FEWEST = 5  # known holders of a value. Rarer values are seldom reproduced
PRIOR_CELLS = 6  # a column's noise is estimated from its cells, and from so many that are like those of all columns
MEDIAN_CHI_SQUARE = 0.455
LEAST_VARIANCE, DEGREES = 0.25, 4  # errors follow Student's t, as a model misfits some cells by far
SAMPLES = 5  # for the baseline


def exact_counts(file: FileUnderTest) -> Iterator[Finding]:
    cells = file.records.table_cells
    found, *sampled = (Outcomes.pooled(fits) for fits in zip(*(_attacks(fit, cells) for fit in file.fits), strict=True))
    baseline = float(np.mean([auc(one, file.z).value for one in sampled]))
    note = f"a file that drew each column at random from the real one would give this attack {baseline:.3f}"
    finding = pooled_finding(file, "exact_counts", found, auc, note)
    yield finding._replace(least_limit=round(baseline + BASELINE_MARGIN, 3))


def _attacks(file: FileUnderTest, cells: Cells) -> Iterator[Outcomes]:
    """On the file, and then on plain samples of its size, or of the source's if that is smaller."""
    records, rng, columns = file.records, file.stream("exact counts"), range(len(cells.sizes))
    training, size = [cells.counts(records.training, j) for j in columns], min(len(file.synthetic), len(records.rows))
    targets = records.rows[records.targets]
    own = [cells.of(targets, j) for j in columns]
    tables = [[cells.counts(file.synthetic, j) for j in columns]]
    tables += [[rng.multinomial(size, counts / counts.sum()) for counts in training] for _ in range(SAMPLES)]
    for made in tables:
        gaps = [theirs * ours.sum() / theirs.sum() - ours for ours, theirs in zip(training, made, strict=True)]
        scores, is_member = np.zeros(len(targets)), records.is_member
        for counts, gap, dispersion, cell in zip(training, gaps, _dispersions(training, gaps), own, strict=True):
            known = counts[cell] - is_member
            step = 1 - known / counts.sum()  # a member adds to the total too, to which the file is scaled
            left = gap[cell] + is_member * step
            spread = DEGREES * (dispersion * _variances(known, counts.sum()) + LEAST_VARIANCE)
            scores += (known >= FEWEST) * (np.log1p(left**2 / spread) - np.log1p((left - step) ** 2 / spread))
        yield records.outcomes(scores, records.targets)


def _variances(counts: Indices, total: int) -> Vector:
    return counts * (1 - counts / total)


def _dispersions(training: list[Indices], gaps: list[Vector]) -> list[float]:
    """Each column's noise, as a multiple of a sample's."""
    squares = []
    for counts, gap in zip(training, gaps, strict=True):
        used = (counts >= FEWEST) & (counts < counts.sum())
        squares.append(gap[used] ** 2 / _variances(counts[used], int(counts.sum())))
    usual = float(np.median(every)) / MEDIAN_CHI_SQUARE if len(every := np.concatenate(squares)) else 1.0
    return [
        (len(own) * np.median(own) / MEDIAN_CHI_SQUARE + PRIOR_CELLS * usual) / (len(own) + PRIOR_CELLS)
        if len(own)
        else usual
        for own in squares
    ]
