"""The gate for an imputed release. Its rows are real people, so what counts is how many the keys single out."""

import polars as pl

from ...core.columns import Columns
from ...schemas.spec.policy import Policy
from ..inference.intervals import Estimate
from ..risk.key_uniques import singled_out_share
from .findings import Finding
from .soundness import rule_violations
from .verdict import Assessment, hold_to


def judge_real_records(table: pl.DataFrame, columns: Columns, policy: Policy) -> Assessment:
    findings = [
        Finding("key_uniques", Estimate.exactly(singled_out_share(table, columns))),
        rule_violations(table, columns),
    ]
    checks = [hold_to(policy, finding) for finding in findings]
    return Assessment(kind="imputed", checks=checks, loosened=policy.loosened)
