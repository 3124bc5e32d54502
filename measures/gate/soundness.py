"""Whether a file keeps the rules of its own spec: the Pandera schema that the input met, applied on the way out."""

import polars as pl

from ...core.columns import Columns, modelled
from ...schemas.validation.pandera_schema import broken_edits, violations
from ..inference.intervals import Estimate
from .file_under_test import FileUnderTest
from .findings import Finding


def soundness(file: FileUnderTest) -> list[Finding]:
    return [rule_violations(file.candidate.stacked, file.real.columns)]


def rule_violations(table: pl.DataFrame, columns: Columns) -> Finding:
    released = pl.DataFrame([table[name] for name in modelled(columns)])
    broken = [problem.split(". ")[0] for problem in violations(released, columns)]
    broken += [f"{rule}: {len(rows):,} rows" for rule, rows in broken_edits(released, columns)]
    return Finding("rule_violations", Estimate.exactly(len(broken)), note="; ".join(broken[:3]))
