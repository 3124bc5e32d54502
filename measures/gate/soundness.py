"""Whether a file keeps the rules of its own spec: the Pandera schema that the input met, applied on the way out."""

import polars as pl

from ...core.columns import Columns, modelled
from ...schemas.validation.pandera_schema import broken_edits, broken_rules
from ..inference.chance import most_by_chance
from ..inference.intervals import Estimate
from .file_under_test import FileUnderTest
from .findings import Finding

FALSE_POSITIVE_RATE = 0.0005  # of one rule; small, as any of them can block
MOST_TOLERATED = 0.02  # of the rows, as by default in a source


def soundness(file: FileUnderTest) -> list[Finding]:
    return [rule_violations(file.candidate.stacked, file.real.columns, file.real.unedited_holdout)]


def rule_violations(table: pl.DataFrame, columns: Columns, unedited: pl.DataFrame | None = None) -> Finding:
    """A rule that was read off the training part has exceptions that it did not show.

    Given `unedited` real rows that the rules were not read from, the file may have as many as a real sample might.
    """
    broken, tolerated = _rows_by_rule(table, columns), {}
    if broken and unedited is not None:
        real = _rows_by_rule(unedited, columns)
        for rule, rows in list(broken.items()):
            most = most_by_chance(table.height, real.get(rule, 0), unedited.height, FALSE_POSITIVE_RATE)
            if rows <= min(most, MOST_TOLERATED * table.height):
                tolerated[rule] = broken.pop(rule)
    note = "; ".join(f"{rule}: {rows:,} rows" for rule, rows in list((broken or tolerated).items())[:3])
    if tolerated and not broken:
        note = f"no more than in a real sample: {note}"
    return Finding("rule_violations", Estimate.exactly(len(broken)), note=note)


def _rows_by_rule(table: pl.DataFrame, columns: Columns) -> dict[str, int]:
    released = pl.DataFrame([table[name] for name in modelled(columns)])
    broken = {f"{one.column}, {one.rule.split('. ')[0]}": one.rows for one in broken_rules(released, columns)}
    return broken | {rule: len(rows) for rule, rows in broken_edits(released, columns)}
