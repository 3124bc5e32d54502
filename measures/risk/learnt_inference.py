"""Attribute inference by models that are trained on the file (Golob et al. 2026).

The attacker predicts a sensitive variable from a person's keys, by naive Bayes or by a forest, or from all their other
columns by naive Bayes. Each class counts the same, in the prediction and in its score, since the rare classes are the
ones worth knowing.
"""

from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from ...core.encoding import Indices, Matrix
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..gate.pooling import or_leaking_column, pooled_finding, worst_of
from ..inference.intervals import Estimate
from .keys import SENSITIVE_GROUPS
from .outcomes import Outcomes, mean_difference

MODELS = "naive Bayes on the keys", "naive Bayes on all else", "a forest on the keys"
MOST_COLUMNS = 30  # predicted, and known beside the keys
MOST_GUESSES, MOST_ROWS = 150_000, 100_000  # by one model, and rows that it learns from
CLASSES = SENSITIVE_GROUPS + 3  # the rarest levels of a category are one class
RAREST_CLASS = 0.02  # a rarer one counts for less, or a few people would decide the score
PRIOR_ROWS = 2  # for each cell, spread over the classes as the whole file is
TREES, LEAF_ROWS, PROJECTIONS = 8, 3, 6
"""One forest serves all the sensitive variables: it is grown on random projections of their classes."""


def learnt_inference(file: FileUnderTest) -> Iterator[Finding]:
    records, rng = file.records, file.stream("learnt inference")
    if len(records.fields) < 2 or not (hidden := [j for j in records.sensitive if j not in records.keys]):
        yield Finding("learnt_inference", Estimate.exactly(0), note="there is nothing to infer from")
        return
    hidden, everyone = rng.permutation(hidden)[:MOST_COLUMNS].tolist(), rng.permutation(len(records.rows))[:MOST_ROWS]
    people = everyone[: MOST_GUESSES // len(hidden)]
    attacker = _Attacker(file, records.rows[people], hidden, rng)
    # Models of all the real records know nobody's side. As a control variate, they take out who is easy to guess.
    usual = attacker.recalls(records.rows[everyone])
    usual -= usual.mean(axis=2, keepdims=True)
    recalls = np.array([attacker.recalls(fit.synthetic[:MOST_ROWS]) for fit in file.fits])
    slopes = (recalls.mean(axis=0) * usual).sum(axis=2) / np.maximum(np.square(usual).sum(axis=2), 1e-9)
    recalls -= slopes[..., None] * usual
    rows = [np.tile(np.argsort(fit.records.places)[people], len(hidden)) for fit in file.fits]
    columns, findings = np.tile(np.repeat(hidden, len(people)), len(file.fits)), []
    for place, model in enumerate(MODELS):
        guesses = Outcomes.pooled(
            fit.records.outcomes(own[place].ravel(), asked)
            for fit, own, asked in zip(file.fits, recalls, rows, strict=True)
        )
        found = pooled_finding(file, "learnt_inference", guesses, mean_difference, model, len(MODELS))
        findings.append(or_leaking_column(file, found, guesses, columns, mean_difference))
    worst = worst_of(findings, file.z)
    yield worst._replace(estimate=worst.estimate.as_share())


class _Attacker:
    def __init__(self, file: FileUnderTest, people: Matrix, hidden: list[int], rng: np.random.Generator) -> None:
        self._records, self._people, self._hidden, self._rng = file.records, people, hidden, rng
        self._keys, self._cells = file.records.keys, file.records.table_cells
        self._others = [j for j in rng.permutation(people.shape[1]).tolist() if j not in self._keys][:MOST_COLUMNS]
        self._known = {j: self._cells.of(people, j) for j in self._keys + self._others}

    def recalls(self, table: Matrix) -> np.ndarray:
        """(models, hidden columns, people). Their mean is the mean recall of the classes."""
        cells, count = {j: self._cells.of(table, j) for j in self._known}, len(self._people)
        levels = [
            self._records.cells([self._people, table], j, SENSITIVE_GROUPS).clip(max=CLASSES - 1) for j in self._hidden
        ]
        leaves = self._leaves(cells, [own[count:] for own in levels])
        found = np.empty((len(MODELS), len(self._hidden), count))
        for place, (j, own) in enumerate(zip(self._hidden, levels, strict=True)):
            truth, classes = own[:count], own[count:]
            by_keys, by_others = (
                sum(
                    np.log(_likelihoods(cells[k], classes, self._cells.sizes[k]))[self._known[k]]
                    for k in known
                    if k != j
                )
                for known in (self._keys, self._others)
            )
            votes = sum(_votes(ours, theirs, classes) for ours, theirs in leaves)
            shares, is_seen = np.bincount(truth) / count, np.bincount(classes, minlength=CLASSES) > 0
            weights = 1 / np.maximum(shares, RAREST_CLASS)
            for model, evidence in enumerate([by_keys, by_keys + by_others, votes]):
                guess = np.where(is_seen, evidence, -np.inf).argmax(axis=-1)
                found[model, place] = (guess == truth) * weights[truth] / (weights @ shares)
        return found

    def _leaves(self, cells: dict[int, Indices], classes: list[Indices]) -> list[tuple[Indices, Indices]]:
        """For each tree, the people's leaves and the table's."""
        if not self._keys:
            return []
        ours, theirs = (np.column_stack([known[j] for j in self._keys]) for known in (self._known, cells))
        forest = ExtraTreesRegressor(TREES, min_samples_leaf=LEAF_ROWS, random_state=self._rng.integers(2**31))
        forest.fit(theirs, sum(self._rng.normal(size=(CLASSES, PROJECTIONS))[own] for own in classes))
        return list(zip(forest.apply(ours).T, forest.apply(theirs).T, strict=True))


def _counts(cells: Indices, classes: Indices, size: int) -> Indices:
    """(cells, classes)"""
    return np.bincount(cells * CLASSES + classes, minlength=size * CLASSES).reshape(size, CLASSES)


def _likelihoods(cells: Indices, classes: Indices, size: int) -> Matrix:
    table = _counts(cells, classes, size)
    smoothed = table + PRIOR_ROWS * (table.sum(axis=0) + 1) / len(cells)
    return smoothed / smoothed.sum(axis=0)


def _votes(asked: Indices, leaves: Indices, classes: Indices) -> Matrix:
    """The classes' shares in each asked leaf, over their shares in the table."""
    table = _counts(leaves, classes, leaves.max() + 1)
    return (own := table[asked]) / own.sum(axis=1, keepdims=True) / np.maximum(table.sum(axis=0), 1)
