"""Post-processing: drawn rows are protected, turned back into the table's columns, edited, numbered and weighted.

It is given what pre-treatment learnt, and never the real table.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from ...core.columns import Columns, with_role
from ...core.encoding import Encoding, Indices, Mask, Matrix
from ...core.errors import InputError, SynthgateError
from ..editing.repair import Repair, Repaired
from ..survey.weights import WeightTargets, scale_weights
from .households import Layout
from .identifiers import Identifiers
from .protection import Protection
from .reparametrisation import Reparametrisation

RULES_LISTED = 5


class Processed(NamedTuple):
    table: pl.DataFrame
    is_sound: Mask
    """The rows of the units that meet the edit rules."""
    is_whole: Mask
    """Those of the units in which no relation between columns had to give way to a column's limits."""


@dataclass
class PostProcessing:
    encoding: Encoding
    columns: Columns
    working: Reparametrisation
    protection: Protection
    repair: Repair
    identifiers: Identifiers
    working_layout: Layout | None
    layout: Layout | None
    """The same households in the working columns, and in the table's."""
    _drawn = _needed = _failed = 0

    @property
    def notes(self) -> list[str]:
        if not self._drawn or not self.repair.has_rules:
            return []
        repaired = f"{self._needed:,} of {self._drawn:,} drawn rows needed repair to meet the edit rules"
        lost = f"; {self._failed:,} could not be repaired and were thrown away" if self._failed else ""
        return [f"{repaired}{lost}." + (f" Most often broken: {self._most_broken}." if self._needed else "")]

    def failure(self) -> InputError:
        return InputError(
            f"Too few drawn rows could be made to meet the rules ({self._most_broken}). "
            "Check that the rules can all hold at once, in every stratum."
        )

    def apply(self, rows: Matrix, units: Indices, free: Mask, rng: np.random.Generator) -> Processed:
        """`rows` has the working columns, and `free` the table's. Only free cells change. `units` is sorted."""
        if np.isinf(rows).any():
            raise SynthgateError("The synthesizer made infinite values, so no file was made. Try another method.")
        names, layout = self.encoding.names, self.layout
        # A real weight can single its unit out, so even one that is kept is smoothed.
        smoothed = self.working.working_cells(free | np.isin(names, with_role(self.columns, "weight")))
        rows = np.where(smoothed | self.protection.is_rare_level(rows), self.protection.apply(rows, rng), rows)
        rows = self.working_layout.restate(rows, units) if self.working_layout else rows
        rows, outside = self.working.invert(rows, rng)
        free = np.broadcast_to(free, rows.shape).copy()
        table = self.encoding.decode(layout.restate(rows, units) if layout else rows)
        needed = np.zeros(len(rows), dtype=bool)
        if layout:
            # The first member settles the shared columns, and the others must then fit them.
            free[:, layout.counted] = False
            heads = np.flatnonzero(np.r_[True, np.diff(units) != 0])
            first, needed[heads], _ = self._repaired(table[heads], free[heads], rng)
            own_head = np.searchsorted(units[heads], units)
            table = table.with_columns(first[names[j]].gather(own_head) for j in layout.shared)
            free[:, layout.shared] = False
        table, needed_now, failed = self._repaired(table, free, rng)
        self._drawn += len(rows)
        self._needed += int((needed | needed_now).sum())
        self._failed += int(failed.sum())
        return Processed(table, ~np.isin(units, units[failed]), ~np.isin(units, units[outside]))

    def finish(
        self, table: pl.DataFrame, targets: WeightTargets, rng: np.random.Generator
    ) -> tuple[list[pl.DataFrame], list[pl.DataFrame]]:
        """On the whole file: new identifiers and scaled weights. It is also given unscaled, if that differs."""
        table = self.identifiers.apply(table, dict.fromkeys(with_role(self.columns, "household"), targets.units))
        scaled = scale_weights(table, self.columns, self.encoding, targets, rng)
        return [scaled], [] if scaled is table else [table]

    def _repaired(self, table: pl.DataFrame, free: Mask, rng: np.random.Generator) -> Repaired:
        cells = dict(zip(self.encoding.names, free.T, strict=True))
        return self.repair.apply(table, cells, rng, None if self.working.changes_nothing else self.working.restate)

    @property
    def _most_broken(self) -> str:
        return "; ".join(f"{rule}, {count:,} rows" for rule, count in self.repair.breaks.most_common(RULES_LISTED))
