"""A second opinion on best guesses, from similar rows. It pays where rows lie in tight clusters that trees cut across.

A row's observed cells are rebuilt as a weighted sum of its neighbours', as in locally linear embedding (Roweis and
Saul, 2000), and the same weights are applied to its holes. Held-out cells decide how far each column follows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.encoding import Field, Indices, Matrix, Vector
from ...core.neighbours.search import Space
from .blending import best_share
from .scaling import Scaling

NEIGHBOURS = 16
RIDGE = 2.0
MOST_REFERENCES = 30_000
MOST_CHECKS = 8000
LEAST_GAIN = 0.002
CHUNK = 1000


class HeldOut(NamedTuple):
    positions: Indices
    guesses: Vector


class SecondPass:
    def __init__(
        self,
        rows: Matrix,
        filled: Matrix,
        fields: Sequence[Field],
        held_out: dict[int, HeldOut],
        rng: np.random.Generator,
    ) -> None:
        """`filled` is `rows` after the first pass."""
        self.helps = False
        if len(rows) <= 2 * NEIGHBOURS:
            return
        kept = rng.permutation(len(rows))[:MOST_REFERENCES]
        self._references, self._space = filled[kept], Space(rows[kept], fields)
        self._own = {fingerprint: place for place, fingerprint in enumerate(_fingerprints(rows[kept]))}
        self._scaling = Scaling(rows, fields)
        deviation = np.nanstd(self._scaling.expand(rows), axis=0)
        is_number = ~np.isin(self._scaling.owner, list(self._scaling.classes))
        self._scale = np.where(is_number & (deviation > 0), deviation, 1)
        self._shares = np.zeros(len(fields))
        self._choose_shares(rows, held_out)
        # Where the neighbours are trusted most, it pays to improve their own holes first.
        if self.helps and self._shares[list(held_out)].mean() > 0.5:
            self._references = self.improve(rows[kept], self._references)

    def improve(self, rows: Matrix, filled: Matrix) -> Matrix:
        asked = (np.isnan(rows) & ~np.isnan(filled)).any(axis=1)
        improved, first = filled.copy(), filled[asked]
        advice = self._advise(rows[asked], first, self._themselves(rows[asked]))
        improved[asked] = np.where(np.isnan(rows[asked]), first + self._shares * (advice - first), first)
        return improved

    def _choose_shares(self, rows: Matrix, held_out: dict[int, HeldOut]) -> None:
        checks = [(j, *(part[: 1 + MOST_CHECKS // len(held_out)] for part in held)) for j, held in held_out.items()]
        columns = np.concatenate([np.full(len(positions), j) for j, positions, _ in checks])
        queries, cells = rows[np.concatenate([check[1] for check in checks])], (np.arange(len(columns)), columns)
        truth, own, first = queries[cells], self._themselves(queries), queries.copy()
        queries[cells], first[cells] = np.nan, np.concatenate([check[2] for check in checks])
        scale = np.nanstd(rows, axis=0)[columns]
        errors, steps = (truth - first[cells]) / scale, (self._advise(queries, first, own) - first)[cells] / scale
        common = best_share(errors, steps, prior=0, doubt=1)
        for j in held_out:
            self._shares[j] = best_share(errors[columns == j], steps[columns == j], prior=common)
        self.helps = np.square(errors - self._shares[columns] * steps).sum() < (1 - LEAST_GAIN) * errors @ errors

    def _themselves(self, rows: Matrix) -> Indices:
        """Each row's place among the references, or -1. A row is not its own neighbour."""
        return np.array([self._own.get(fingerprint, -1) for fingerprint in _fingerprints(rows)], dtype=np.intp)

    def _advise(self, rows: Matrix, first: Matrix, own: Indices) -> Matrix:
        nearest = self._space.nearest(rows, self._references, NEIGHBOURS, own).indices
        points, advice = self._scaling.expand(self._references) / self._scale, np.empty_like(rows)
        for part in (slice(start, start + CHUNK) for start in range(0, len(rows), CHUNK)):
            gaps = np.nan_to_num(points[nearest[part]] - (self._scaling.expand(rows[part]) / self._scale)[:, None])
            gram = gaps @ gaps.transpose(0, 2, 1)  # (rows, k, k)
            distances = np.einsum("nkk->nk", gram)  # a view, so this adds a ridge that is stiffer for far neighbours
            distances += RIDGE * distances**2 / (distances.mean(axis=1, keepdims=True) + 1e-9) + 1e-3
            weights = np.linalg.solve(gram, np.ones((*distances.shape, 1)))
            values = self._references[nearest[part]]
            values = np.where(np.isnan(values), first[part, None], values)
            advice[part] = ((weights * values).sum(axis=1) / weights.sum(axis=1)).clip(values.min(1), values.max(1))
        return advice


def _fingerprints(rows: Matrix) -> list[bytes]:
    return [row.tobytes() for row in np.nan_to_num(rows, nan=np.inf)]
