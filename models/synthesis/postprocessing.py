"""From a model's rows to rows that may be released: protected, decoded, and repaired to meet the edit rules."""

from functools import cached_property

import numpy as np
import polars as pl

from ...core.columns import Columns, with_role
from ...core.encoding import Encoding, Indices, Mask, Matrix
from ...core.errors import InputError, SynthgateError
from ...core.streams import stream
from ...schemas.rules.skips import skipped
from ..editing.repair import Repair
from .households import Layout
from .pretreatment import Protection

RULES_LISTED = 5


class Finishing:
    def __init__(
        self, real: pl.DataFrame, encoding: Encoding, columns: Columns, protection: Protection, layout: Layout | None
    ) -> None:
        self._encoding, self._columns, self._protection, self._layout = encoding, columns, protection, layout
        self._answered = [name for name, rows in skipped(real, columns).items() if (real[name].is_null() == rows).all()]
        self._drawn = self._needed = self._failed = 0

    @property
    def notes(self) -> list[str]:
        if not self._drawn or not self._repair.has_rules:
            return []
        repaired = f"{self._needed:,} of {self._drawn:,} drawn rows needed repair to meet the edit rules"
        lost = f"; {self._failed:,} could not be repaired and were thrown away" if self._failed else ""
        return [f"{repaired}{lost}." + (f" Most often broken: {self._most_broken}." if self._needed else "")]

    def failure(self) -> InputError:
        return InputError(
            f"Too few drawn rows could be made to meet the rules ({self._most_broken}). "
            "Check that the rules can all hold at once, in every stratum."
        )

    def finish(self, rows: Matrix, units: Indices, free: Mask, rng: np.random.Generator) -> tuple[pl.DataFrame, Mask]:
        """The table, and the rows that still break a rule. Only `free` cells change. A unit's rows stand together."""
        if np.isinf(rows).any():
            raise SynthgateError("The synthesizer made infinite values, so no file was made. Try another method.")
        names, free = self._encoding.names, np.broadcast_to(free, rows.shape).copy()
        # A real weight can single its unit out, so even one that is kept is blurred.
        blurred = free | np.isin(names, with_role(self._columns, "weight"))
        protected = self._protection.apply(rows, rng)
        rows = np.where(blurred | self._protection.is_rare_level(rows), protected, rows)
        table = self._encoding.decode(self._layout.restate(rows, units) if self._layout else rows)
        needed = np.zeros(len(rows), dtype=bool)
        if self._layout:
            # The first member settles the shared columns, and the others must then fit them.
            free[:, self._layout.counted] = False
            heads = np.flatnonzero(np.r_[True, np.diff(units) != 0])
            first, needed[heads], _ = self._repair.apply(
                table[heads], dict(zip(names, free[heads].T, strict=True)), rng
            )
            own_head = np.searchsorted(units[heads], units)
            table = table.with_columns(first[names[j]].gather(own_head) for j in self._layout.shared)
            free[:, self._layout.shared] = False
        table, needed_now, failed = self._repair.apply(table, dict(zip(names, free.T, strict=True)), rng)
        self._drawn += len(rows)
        self._needed += int((needed | needed_now).sum())
        self._failed += int(failed.sum())
        return table, failed

    @property
    def _most_broken(self) -> str:
        return "; ".join(f"{rule}, {count:,} rows" for rule, count in self._repair.breaks.most_common(RULES_LISTED))

    @cached_property
    def _repair(self) -> Repair:
        """Nested codes are learnt from the rows as the model saw them, so that no rare level comes back that way."""
        nests = any(rule.tree.verb == "within" for column in self._columns.values() for rule in column.edit_rules)
        rows = self._protection.concealed(stream("nests")) if nests else np.empty((0, len(self._encoding.fields)))
        return Repair(self._encoding.decode(rows), self._columns, self._encoding, self._answered)
