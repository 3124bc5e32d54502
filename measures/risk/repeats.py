"""The search for exact copies: a join on hashes, so that it covers every row of a table of any length."""

import numpy as np

from ...core.encoding import Indices, Mask, Matrix

CELLS_AT_ONCE = 100_000  # keeps the temporary arrays small
FEW_PAIRS = 2_000  # so few are compared outright, to save dividing the rows again


def repeated(real: Matrix, synthetic: Matrix) -> Mask:
    """Which real rows some synthetic row equals on all the cells that the real row has.

    Most rows already differ on the columns that are never blank. The rest are divided by whether they have the next
    column, and so on, until few enough pairs are left to compare outright.
    """
    observed, found = ~np.isnan(real), np.zeros(len(real), dtype=bool)
    waiting = [(_HashedRows.of(real), _HashedRows.of(synthetic), np.arange(real.shape[1]))]
    while waiting:
        ours, theirs, columns = waiting.pop()
        filled = observed[ours.places].sum(axis=0)[columns]
        is_full, is_open = filled == len(ours.places), (filled > 0) & (filled < len(ours.places))
        ours, theirs = ours.adding(columns[is_full]), theirs.adding(columns[is_full])
        first, last = (np.searchsorted(theirs.keys, ours.keys, side) for side in ("left", "right"))
        ours, first, partners = ours.only(last > first), first[last > first], (last - first)[last > first]
        if not is_open.any():
            found[ours.places] = True
        elif partners.sum() <= FEW_PAIRS + 2 * len(partners):
            paired = np.repeat(first - np.cumsum(partners) + partners, partners) + np.arange(partners.sum())
            _compare(real, ours.places.repeat(partners), synthetic, theirs.places[paired], found)
        else:
            theirs = theirs.only(ours.keys[np.searchsorted(ours.keys[:-1], theirs.keys)] == theirs.keys)
            has_it = observed[ours.places, columns[is_open][filled[is_open].argmax()]]
            waiting += [(ours.only(part), theirs, columns[is_open]) for part in (has_it, ~has_it) if part.any()]
    return found


class _HashedRows:
    """Some rows of a table, in the order of their hashes over the columns so far."""

    def __init__(self, rows: Matrix, places: Indices, keys: np.ndarray) -> None:
        self._rows, self.places, self.keys = rows, places, keys

    @classmethod
    def of(cls, rows: Matrix) -> "_HashedRows":
        return cls(rows, np.arange(len(rows)), np.zeros(len(rows), dtype=np.uint64))

    def only(self, kept: Mask) -> "_HashedRows":
        return _HashedRows(self._rows, self.places[kept], self.keys[kept])

    def adding(self, columns: Indices) -> "_HashedRows":
        if not len(columns):
            return self
        keys, salts = self.keys.copy(), _scrambled(columns.astype(np.uint64) + np.uint64(1))
        for part in _parts(len(keys), len(columns)):
            cells = rounded(self._rows[self.places[part], columns[:, None]])
            keys[part] += _scrambled(cells.view(np.uint64) ^ salts[:, None]).sum(axis=0)
        order = np.argsort(keys)
        return _HashedRows(self._rows, self.places[order], keys[order])


def _compare(real: Matrix, ours: Indices, synthetic: Matrix, theirs: Indices, found: Mask) -> None:
    for part in _parts(len(ours), real.shape[1]):
        cells = rounded(real[ours[part]])
        found[ours[part][((cells == rounded(synthetic[theirs[part]])) | np.isnan(cells)).all(axis=1)]] = True


def _parts(rows: int, width: int) -> list[slice]:
    step = 1 + CELLS_AT_ONCE // width
    return [slice(start, start + step) for start in range(0, rows, step)]


def rounded(cells: Matrix) -> Matrix:
    """Without the last bits, so that a copy that went through text or single precision is still a copy."""
    return np.where(cells == np.round(cells), cells, cells.clip(-3e38, 3e38).astype(np.float32)) + 0.0


def _scrambled(words: np.ndarray) -> np.ndarray:
    """The SplitMix64 finalizer."""
    words = (words ^ (words >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> 27)) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> 31)
