"""Nearest-neighbour refinement of predictions. It pays where rows lie in tight clusters that trees cut across.

A row's observed cells are reconstructed as a weighted sum of its neighbours', as in locally linear embedding (Roweis
and Saul 2000), and the same weights give its missing cells. Each column's blending weight is fitted on held-out cells.
"""

from collections.abc import Sequence

import numpy as np

from ...core.encoding import Field, Indices, Mask, Matrix, Vector
from ...core.neighbours.search import Space
from .blending import blend_weight
from .dense import DenseEncoding

NEIGHBOURS = 16  # a row's system of equations costs the cube of this
RIDGE = 2.0  # the Gram matrix is singular where neighbours outnumber a row's observed cells
MOST_REFERENCES = 30_000  # bounds the time of the neighbour search
MOST_HELD_OUT = 8000  # held-out cells, each of which costs a neighbour search
LEAST_GAIN = 0.002  # in squared error; fitted weights always gain a little on their own cells
CHUNK = 1000  # rows solved at once, which bounds the memory

HeldOut = tuple[Indices, Vector, Mask]
"""A column's held-out rows, their out-of-fold predictions, and the cells of those rows that the model did not see."""


class NeighbourRefinement:
    def __init__(
        self,
        rows: Matrix,
        filled: Matrix,
        fields: Sequence[Field],
        held_out: dict[int, HeldOut],
        rng: np.random.Generator,
    ) -> None:
        """`filled` is `rows` with the predictions to refine."""
        self.helps = False
        if len(rows) <= 2 * NEIGHBOURS:
            return
        kept = rng.permutation(len(rows))[:MOST_REFERENCES]
        self._references, self._space = filled[kept], Space(rows[kept], fields)
        self._own = {fingerprint: place for place, fingerprint in enumerate(_fingerprints(rows[kept]))}
        self._dense = DenseEncoding(rows, fields)
        self._scale = self._dense.deviations(self._dense.expand(rows))
        self._weights = np.zeros(len(fields))
        self._fit_weights(rows, held_out)
        # Where the neighbours get most of the weight, it pays to refine their own imputations first.
        if self.helps and self._weights[list(held_out)].mean() > 0.5:
            self._references = self.refine(rows[kept], self._references)

    def refine(self, rows: Matrix, filled: Matrix) -> Matrix:
        asked = (np.isnan(rows) & ~np.isnan(filled)).any(axis=1)
        refined, initial = filled.copy(), filled[asked]
        local = self._reconstruct(rows[asked], initial, self._own_places(rows[asked]))
        refined[asked] = np.where(np.isnan(rows[asked]), initial + self._weights * (local - initial), initial)
        return refined

    def _fit_weights(self, rows: Matrix, held_out: dict[int, HeldOut]) -> None:
        samples = [(j, *(part[: 1 + MOST_HELD_OUT // len(held_out)] for part in held)) for j, held in held_out.items()]
        columns = np.concatenate([np.full(len(positions), j) for j, positions, _, _ in samples])
        queries, cells = rows[np.concatenate([sample[1] for sample in samples])], (np.arange(len(columns)), columns)
        truth, own = queries[cells], self._own_places(queries)
        # Neighbours that were found by a cell which the recipients lack would earn too much weight.
        queries[np.concatenate([sample[3] for sample in samples])] = np.nan
        initial = queries.copy()
        queries[cells], initial[cells] = np.nan, np.concatenate([sample[2] for sample in samples])
        scale = np.nanstd(rows, axis=0)[columns]
        errors = (truth - initial[cells]) / scale
        steps = (self._reconstruct(queries, initial, own) - initial)[cells] / scale
        pooled = blend_weight(errors, steps, prior=0, prior_sd=1)
        for j in held_out:
            self._weights[j] = blend_weight(errors[columns == j], steps[columns == j], prior=pooled)
        self.helps = np.square(errors - self._weights[columns] * steps).sum() < (1 - LEAST_GAIN) * errors @ errors

    def _own_places(self, rows: Matrix) -> Indices:
        """Each row's place among the references, or -1. A row is not its own neighbour."""
        return np.array([self._own.get(fingerprint, -1) for fingerprint in _fingerprints(rows)], dtype=np.intp)

    def _reconstruct(self, rows: Matrix, initial: Matrix, own: Indices) -> Matrix:
        nearest = self._space.nearest(rows, self._references, NEIGHBOURS, own).indices
        points, local = self._dense.expand(self._references) / self._scale, np.empty_like(rows)
        for part in (slice(start, start + CHUNK) for start in range(0, len(rows), CHUNK)):
            offsets = np.nan_to_num(points[nearest[part]] - (self._dense.expand(rows[part]) / self._scale)[:, None])
            gram = offsets @ offsets.transpose(0, 2, 1)  # (rows, k, k)
            distances = np.einsum("nkk->nk", gram)  # a view, so this adds a ridge that is stiffer for far neighbours
            distances += RIDGE * distances**2 / (distances.mean(axis=1, keepdims=True) + 1e-9) + 1e-3
            weights = np.linalg.solve(gram, np.ones((*distances.shape, 1)))
            values = self._references[nearest[part]]
            values = np.where(np.isnan(values), initial[part, None], values)
            local[part] = ((weights * values).sum(axis=1) / weights.sum(axis=1)).clip(values.min(1), values.max(1))
        return local


def _fingerprints(rows: Matrix) -> list[bytes]:
    return [row.tobytes() for row in np.nan_to_num(rows, nan=np.inf)]
