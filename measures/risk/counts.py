"""Membership from counts: a linear reconstruction attack (Dinur and Nissim 2003) on the file's frequency tables.

The attacker has the records of everyone who may have been in the training part. Each cell of the file's one- and
two-way tables is then a noisy sum of their membership, and a ridge regression solves for it. No row need resemble
anyone. The exact one-way tables that every office publishes give this attack something too, and that is its baseline.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, lsqr

from ...core.encoding import Indices, Vector
from ...core.parallel import in_parallel
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..gate.pooling import pool, pooled_finding, worst_of
from .frequencies import BASELINE_MARGIN, Cells
from .outcomes import Outcomes, auc, true_positive_rate

MOST_PAIRS = 300  # all the pairs of 25 columns. A wider table gets a random sample of them
FEWEST = 10  # in a one-way cell. Rarer values are seldom reproduced, so their counts would mislead
ONE_WAY_NOISE = {"taking the margins as exact": 0.02, "taking the margins as sampled": 1.0}
TWO_WAY_NOISE = 2.4
"""A cell's variance, as a multiple of its count. A two-way table has the model's misfit as well as sampling error."""
DAMPING, ITERATIONS = 2, 40
BASELINE = "baseline"


def counting(file: FileUnderTest) -> Iterator[Finding]:
    cells = Cells(file.records)
    attacks = pool(_scores(fit, cells) for fit in file.fits)
    baseline = auc(attacks.pop(BASELINE), file.z).value
    for name, statistic in {"counts_auc": auc, "counts_tpr": true_positive_rate}.items():
        found = [pooled_finding(file, name, one, statistic, attack, len(attacks)) for attack, one in attacks.items()]
        worst = worst_of(found, file.z)
        if statistic is auc:
            note = f"{worst.note}; exact one-way tables alone give {baseline:.3f}"
            worst = worst._replace(note=note, least_limit=round(baseline + BASELINE_MARGIN, 3))
        yield worst


def _scores(file: FileUnderTest, cells: Cells) -> dict[str, Outcomes]:
    """Whoever is no target is known to be a member or not, which leaves the attacker fewer unknowns."""
    records, rng, width = file.records, file.stream("counts"), len(cells.sizes)
    pairs = rng.permutation(list(combinations(range(width), 2)))[:MOST_PAIRS].tolist()
    size, share = len(records.training), records.is_member.mean()
    real, made = (
        cache(lambda j, rows=rows: cells.of(rows, j).astype(np.int16)) for rows in (records.rows, file.synthetic)
    )

    places, holders, in_file, in_margins = [], [], [], []
    for columns in [[j] for j in range(width)] + pairs:
        shape = [cells.sizes[j] for j in columns]
        ours, theirs = (np.ravel_multi_index([codes(j) for j in columns], shape) for codes in (real, made))
        used, place, held = np.unique(ours[records.targets], return_inverse=True, return_counts=True)
        training, synthetic = (np.bincount(keys, minlength=np.prod(shape))[used] for keys in (ours[:size], theirs))
        expected = training - np.bincount(place, records.is_member) + share * held
        if len(columns) == 1:
            published = training
        else:  # what the one-way tables say of a pair, which is a sample with the two independent
            shares = [np.bincount(real(j)[:size], minlength=cells.sizes[j]) / size for j in columns]
            published = rng.poisson(size * np.outer(*shares).ravel()[used])
        places.append((place + sum(map(len, holders))).astype(np.int32))
        holders.append(expected)
        in_file.append(synthetic * size / len(theirs) - expected)
        in_margins.append(published - expected)

    expected, is_one_way = np.concatenate(holders), np.arange(sum(map(len, holders))) < sum(map(len, holders[:width]))
    incidence = _incidence(np.column_stack(places), len(expected))

    def solved(gaps: list[Vector], one_way_noise: float) -> Outcomes:
        weights = 1 / np.sqrt(1 + np.where(is_one_way, one_way_noise, TWO_WAY_NOISE) * expected)
        weights[is_one_way & (expected < FEWEST * share)] = 0
        return records.outcomes(_ridge(incidence, weights, np.concatenate(gaps), share), records.targets)

    problems = {name: (in_file, noise) for name, noise in ONE_WAY_NOISE.items()}
    problems[BASELINE] = in_margins, min(ONE_WAY_NOISE.values())
    return dict(zip(problems, in_parallel(lambda problem: solved(*problem), problems.values()), strict=True))


def _incidence(places: Indices, cells: int) -> sparse.csr_array:
    """(people, cells), from each person's cell in each table."""
    starts = np.arange(0, places.size + 1, places.shape[1], dtype=np.int32)
    return sparse.csr_array((np.ones(places.size, dtype=np.float32), places.ravel(), starts), (len(places), cells))


def _ridge(incidence: sparse.csr_array, weights: Vector, gaps: Vector, share: float) -> Vector:
    """Each person's membership, less the share of members."""
    by_cell = incidence.T
    equations = LinearOperator(
        by_cell.shape,
        matvec=lambda people: weights * (by_cell @ people.astype(np.float32)),  # pyright: ignore[reportCallIssue]
        rmatvec=lambda cells: (incidence @ (weights * cells).astype(np.float32)).astype(float),  # pyright: ignore[reportCallIssue]
        dtype=float,
    )
    return lsqr(equations, weights * gaps, DAMPING / np.sqrt(share * (1 - share)), iter_lim=ITERATIONS)[0]
