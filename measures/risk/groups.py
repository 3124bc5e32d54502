"""The subgroups that one column defines: each level, the rarest levels together, and each tenth of a number."""

import numpy as np
from scipy import sparse

from ...core.encoding import Matrix
from ..cells import Binning
from .records import Records

QUANTILES, LEVELS_NAMED = 10, 10
RARE_SHARES = 0.005, 0.03  # a minority may be spread over several levels, which together hold so many of the people


class Groups:
    """Group 0 is everyone. Each other is a run of the cells of one column."""

    def __init__(self, records: Records) -> None:
        self._records, self._binning = records, Binning(records.rows[records.targets], records.fields, QUANTILES)
        self._runs = [(j, cell, cell) for j, size in enumerate(self._binning.sizes) for cell in range(size)]
        for j in (j for j, field in enumerate(records.fields) if field.is_category):
            # Levels are coded from the commonest down, after the blank.
            counts = np.bincount(self._binning.column(records.rows[:, j], j), minlength=2)[1:]
            commonest = {int((counts[::-1].cumsum() > share * len(records.rows)).sum()) for share in RARE_SHARES}
            self._runs += [(j, 1 + first, len(counts)) for first in sorted(commonest) if 0 < first < len(counts) - 1]

    def of(self, rows: Matrix) -> sparse.csr_array:
        """(rows, groups)"""
        starts = np.cumsum([0, *self._binning.sizes])
        cells = self._binning.of(rows) + starts[:-1]
        in_cell = sparse.csr_array(
            (np.ones(cells.size), cells.ravel(), np.arange(len(rows) + 1) * cells.shape[1]), (len(rows), starts[-1])
        )
        held = [np.arange(starts[1]), *(starts[j] + np.arange(first, last + 1) for j, first, last in self._runs)]
        ends = np.cumsum([0, *map(len, held)])
        return in_cell @ sparse.csc_array((np.ones(ends[-1]), np.concatenate(held), ends), (starts[-1], len(held)))

    def describe(self, group: int) -> tuple[str, str]:
        """Its column, and the condition in words, which quote levels or amounts."""
        if not group:
            return "no column", "everyone"
        j, first, last = self._runs[group - 1]
        values, encoding = self._records.rows[:, j], self._records.encoding.only([j])
        cells, name = self._binning.column(values, j), encoding.names[0]
        held = encoding.decode(np.unique(values[(cells >= first) & (cells <= last)])[:, None]).to_series()
        if held.null_count():
            return name, f"{name} is empty"
        if not encoding.fields[0].is_category and len(held) > 1:
            return name, f"{name} is from {held[0]} to {held[-1]}"
        levels = [*map(str, held[:LEVELS_NAMED]), *["a rarer level"] * (len(held) > LEVELS_NAMED)]
        return name, f"{name} is {' or '.join(levels)}"
