"""Membership from counts: a linear reconstruction attack (Dinur and Nissim 2003) on the file's frequency tables.

The attacker has the records of everyone who may have been in the training part. Each cell of the file's one- and
two-way tables is then a noisy sum of their membership, and a ridge regression solves for it. No row need resemble
anyone. The exact one-way tables that every office publishes give this attack something too, and that is its baseline.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator, lsqr

from ...core.encoding import Vector
from ...core.parallel import in_parallel
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..gate.pooling import pool, pooled_finding, worst_of
from .frequencies import BASELINE_MARGIN, Cells
from .outcomes import Outcomes, auc, true_positive_rate

MOST_PAIRS = 300  # all the pairs of 25 columns. A wider table gets a random sample of them
FEWEST = 10  # in a one-way cell. Rarer values are seldom reproduced, so their counts would mislead
ONE_WAY_NOISE = {"trusting the one-way tables most": 0.02, "trusting all tables alike": 1.0}
TWO_WAY_NOISE = 2.4
"""A cell's variance, as a multiple of its count. A two-way table has the model's misfit as well as sampling error."""
DAMPING, ITERATIONS = 2, 40
BASELINE = "baseline"


def counting(file: FileUnderTest) -> Iterator[Finding]:
    cells = file.records.table_cells
    attacks = pool(_scores(fit, cells) for fit in file.fits)
    baseline = auc(attacks.pop(BASELINE), file.z).value
    for name, statistic in {"counts_auc": auc, "counts_tpr": true_positive_rate}.items():
        found = [pooled_finding(file, name, one, statistic, attack, len(attacks)) for attack, one in attacks.items()]
        worst = worst_of(found, file.z)
        if statistic is auc:
            note = f"{worst.note}; the real one-way tables, if published, would give this attack {baseline:.3f}"
            worst = worst._replace(note=note, least_limit=round(baseline + BASELINE_MARGIN, 3))
        yield worst


class _Table(NamedTuple):
    """The cells of one table that hold a target."""

    cells: NDArray[np.int32]
    """Each target's."""
    expected: Vector
    """The count if each target were a member in the same part. Whoever is no target is known to be one or not."""
    in_file: Vector
    published: Vector
    """What the exact one-way tables say of it. Of a pair, that is a sample in which the two are independent."""


def _scores(file: FileUnderTest, cells: Cells) -> dict[str, Outcomes]:
    records, share, tables = file.records, file.records.is_member.mean(), list(_tables(file, cells))
    starts = np.cumsum([0, *(len(table.expected) for table in tables)])
    places = np.column_stack([table.cells + np.int32(start) for table, start in zip(tables, starts, strict=False)])
    rows = np.arange(0, places.size + 1, len(tables), dtype=np.int32)
    incidence = sparse.csr_array((np.ones(places.size, np.float32), places.ravel(), rows), (len(places), starts[-1]))
    expected, in_file, published = (np.concatenate(parts) for parts in list(zip(*tables, strict=True))[1:])
    is_one_way = np.arange(len(expected)) < starts[len(cells.sizes)]

    def solved(problem: tuple[Vector, float]) -> Outcomes:
        counts, one_way_noise = problem
        weights = 1 / np.sqrt(1 + np.where(is_one_way, one_way_noise, TWO_WAY_NOISE) * expected)
        weights[is_one_way & (expected < FEWEST * share)] = 0
        equations = aslinearoperator(sparse.diags_array(weights, dtype=np.float32)) @ aslinearoperator(incidence.T)
        gaps, damping = (weights * (counts - expected)).astype(np.float32), DAMPING / np.sqrt(share * (1 - share))
        return records.outcomes(lsqr(equations, gaps, float(damping), iter_lim=ITERATIONS)[0], records.targets)

    problems = {name: (in_file, noise) for name, noise in ONE_WAY_NOISE.items()}
    problems[BASELINE] = published, min(ONE_WAY_NOISE.values())
    return dict(zip(problems, in_parallel(solved, problems.values()), strict=True))


def _tables(file: FileUnderTest, cells: Cells) -> Iterator[_Table]:
    """The one-way tables, and then the two-way ones."""
    records, rng, width, size = file.records, file.stream("counts"), len(cells.sizes), len(file.records.training)
    real, made = ([cells.of(rows, j).astype(np.int16) for j in range(width)] for rows in (records.rows, file.synthetic))
    shares = [np.bincount(codes[:size], minlength=count) / size for codes, count in zip(real, cells.sizes, strict=True)]
    for columns in [[j] for j in range(width)] + rng.permutation(list(combinations(range(width), 2)))[
        :MOST_PAIRS
    ].tolist():
        shape = [cells.sizes[j] for j in columns]
        ours, theirs = (np.asarray(np.ravel_multi_index([codes[j] for j in columns], shape)) for codes in (real, made))
        used, own, held = np.unique(ours[records.targets], return_inverse=True, return_counts=True)
        training, synthetic = (np.bincount(keys, minlength=np.prod(shape))[used] for keys in (ours[:size], theirs))
        expected = training - np.bincount(own, records.is_member) + records.is_member.mean() * held
        independent = size * reduce(np.outer, (shares[j] for j in columns)).ravel()[used]
        published = independent if len(columns) == 1 else rng.poisson(independent).astype(float)
        yield _Table(own.astype(np.int32), expected, synthetic * size / len(file.synthetic), published)
