"""Real values in their real places: a column that was never shuffled, or a file that was made row by row.

The attacker knows how the source was sorted, so who stood in which row, and reads their values off that row of the
file. Rows a little further on are the control, since two tables that are sorted alike agree there too. So are those
where the column repeats itself, as the waves of a panel do.
"""

from collections.abc import Iterator

import numpy as np

from ...core.encoding import Indices
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import CLEAR_Z, Estimate, bonferroni, variance_of_mean

LAGS = 11, 17, 23  # rows either way: beyond a household
LONGEST_PERIOD, PERIOD_ROWS = 400, 4_000
MOST_ROWS = 200_000


def row_order(file: FileUnderTest) -> Iterator[Finding]:
    records, cells = file.records, file.records.table_cells
    size = min(len(records.training), len(file.synthetic), MOST_ROWS)
    as_written, z = file.synthetic[np.argsort(file.order)[:size]], bonferroni(CLEAR_Z, len(records.fields))
    worst = Finding("row_order", Estimate.exactly(0), note="no column follows the training part's order")
    for j, field in enumerate(records.fields):
        real, made = cells.of(records.training[:size], j), cells.of(as_written, j)
        in_place = real == made
        controls = (
            np.mean([real == np.roll(made, way * lag) for lag in lags for way in (1, -1)], axis=0)
            for lags in (LAGS, [_period(real[:PERIOD_ROWS])])
        )
        nearby = max(controls, key=np.mean)
        # Neighbouring rows may be alike, so a run of them is one piece of evidence.
        error = np.sqrt(variance_of_mean(in_place - nearby, np.arange(size) // max(LAGS)) + 1 / size**2)
        if (shown := in_place.mean() - nearby.mean() - z * error) > worst.estimate.value:
            note = f"{field.name} follows the training part's order"
            worst = Finding("row_order", Estimate.exactly(float(shown)), in_place.mean(), nearby.mean(), note)
    yield worst


def _period(cells: Indices) -> int:
    lags = range(min(LAGS), max(min(LONGEST_PERIOD, len(cells) // 2), max(LAGS)))
    return max(lags, key=lambda lag: np.count_nonzero(cells[lag:] == cells[:-lag]) / max(1, len(cells) - lag))
