"""A multivariate normal, fitted to incomplete rows by the EM algorithm (Dempster, Laird and Rubin 1977).

Its conditional means carry linear relations, such as totals and near-copies, that trees only approach in steps.
"""

from collections.abc import Iterator

import numpy as np

from ...core.encoding import Indices, Mask, Matrix

EM_ITERATIONS = 12  # EM need not converge, since trees correct what is left
MOST_ROWS = 10_000  # bounds the time: a covariance matrix gains little from more
PRIOR_ROWS = 0.5  # the weight of a ridge prior, which keeps the covariance invertible
FOLDS = 5  # for cross-fitting: each costs a fit, and sees four fifths of the rows
CROSS_FIT_BELOW = 40  # rows for each column; with more, in-sample errors are close to out-of-sample ones
BLOCK_CELLS = 2_000_000  # solved at once, which bounds the memory


class Gaussian:
    def __init__(self, rows: Matrix, rng: np.random.Generator) -> None:
        self._whole = _Normal(rows, rng)
        self._fold = rng.permutation(len(rows)) % FOLDS
        folds = FOLDS if len(rows) < CROSS_FIT_BELOW * rows.shape[1] else 0
        parts = [rows[self._fold != fold] for fold in range(folds)]
        can_split = all((~np.isnan(part)).any(axis=0).all() for part in parts)
        self._without_fold = [_Normal(part, rng) for part in parts if can_split]

    def fill(self, rows: Matrix, positions: Indices | None = None) -> Matrix:
        """Each blank becomes its mean, given the rest of its row.

        Give the `positions` of training rows. In a short, wide table they are then cross-fitted, so that their errors
        are as large as those of a missing cell.
        """
        if positions is None or not self._without_fold:
            return self._whole.fill(rows)
        filled = np.empty_like(rows)
        for fold, normal in enumerate(self._without_fold):
            filled[self._fold[positions] == fold] = normal.fill(rows[self._fold[positions] == fold])
        return filled


class _Normal:
    def __init__(self, rows: Matrix, rng: np.random.Generator) -> None:
        self._centre, deviation = np.nanmean(rows, axis=0), np.nanstd(rows, axis=0)
        self._scale = np.where(deviation > 0, deviation, 1.0)
        sample = (rows[rng.permutation(len(rows))[:MOST_ROWS]] - self._centre) / self._scale
        count, width = sample.shape
        self._mean, self._precision = np.zeros(width), np.eye(width)
        for _ in range(EM_ITERATIONS):
            filled = self._conditional_mean(sample)
            self._mean = filled.mean(axis=0)
            scatter = (filled - self._mean).T @ (filled - self._mean) + self._conditional_covariance(np.isnan(sample))
            self._precision = np.linalg.inv((scatter + PRIOR_ROWS * np.eye(width)) / (count + PRIOR_ROWS))

    def fill(self, rows: Matrix) -> Matrix:
        filled = self._conditional_mean((rows - self._centre) / self._scale) * self._scale + self._centre
        return np.where(np.isnan(rows), filled, rows)

    def _conditional_mean(self, rows: Matrix) -> Matrix:
        # With precision K, blanks m and known cells o: x_m = -inv(K_mm) K_mo x_o, about the mean.
        centred = np.nan_to_num(rows - self._mean)
        weighted = centred @ self._precision
        for which, blanks in _blocks(np.isnan(rows)):
            block = self._precision[blanks[:, :, None], blanks[:, None, :]]
            centred[which, blanks] = -np.linalg.solve(block, weighted[which, blanks, None])[..., 0]
        return centred + self._mean

    def _conditional_covariance(self, unknown: Mask) -> Matrix:
        """The conditional covariance of the blanks, inv(K_mm), summed over rows."""
        width = unknown.shape[1]
        total = np.zeros(width * width)
        for _, blanks in _blocks(unknown):
            cells = blanks[:, :, None] * width + blanks[:, None, :]
            total += np.bincount(cells.ravel(), np.linalg.inv(self._precision.ravel()[cells]).ravel(), len(total))
        return total.reshape(width, width)


def _blocks(unknown: Mask) -> Iterator[tuple[Indices, Indices]]:
    """Rows with equally many blanks can be solved as one batch. Yields (rows, 1) and (rows, blanks)."""
    counts = unknown.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        rows = np.flatnonzero(counts == count)
        for part in np.array_split(rows, 1 + len(rows) * count**2 // BLOCK_CELLS):
            yield part[:, None], np.nonzero(unknown[part])[1].reshape(-1, count)
