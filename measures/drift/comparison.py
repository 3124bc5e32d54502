"""Drift detection: the new edition is validated against the suite of the last accepted one."""

from collections.abc import Iterator

import polars as pl
from pydantic import BaseModel

from ...core.columns import Columns
from ...schemas.spec.operations import Editions
from ...schemas.validation.expectations import sampled
from ...schemas.validation.suites import Suite, unmet
from .profile import ColumnProfile, EditionProfile, amounts, as_before
from .suite import batch
from .tolerances import Tolerance, for_amounts, for_levels, for_rows, for_shares, sampling_error

NOTABLE = 0.01
"""Shares are shown in whole percentages, so a smaller change would not show."""
YEARS = range(1900, 2101)


class Drift(BaseModel):
    column: str | None
    """None for the table as a whole."""
    problem: str

    def __str__(self) -> str:
        return f"{self.column}: {self.problem}" if self.column else self.problem


class EditionChanges(BaseModel):
    drifts: list[Drift] = []
    changes: list[str] = []
    """Differences that are shown, and do not block."""


def compare(
    suite: Suite, before: EditionProfile, now: EditionProfile, table: pl.DataFrame, columns: Columns, limits: Editions
) -> EditionChanges:
    """`suite` and `before` are the last edition's, and `now` is of `table`. A column's first failure is reported."""
    table, comparable = as_before(before, table, columns)
    if comparable != columns:
        now, columns = EditionProfile.of(table, comparable), comparable
    sample = sampled(table)
    tolerances: dict[tuple[str | None, str], Tolerance] = {(None, "rows"): for_rows(before.rows, now.rows, limits)}
    for name, new in (now if sample is table else EditionProfile.of(sample, columns)).columns.items():
        old = before.columns.get(name)
        if old is None or old.reading != new.reading or name in limits.may_change or _is_year(old) and _is_year(new):
            continue
        found = list(for_shares(old, new, before.rows, sample.height, limits))
        if old.levels and new.levels:
            found += for_levels(old, new, limits)
        if old.amounts and new.amounts:
            found += for_amounts(old, new, amounts(sample[name], columns[name]), limits)
        tolerances |= {(name, one.test): one for one in found}

    failed, expectations = set(), [one for one in suite.expectations if one.key in tolerances]
    for view in {one.meta["view"] for one in expectations}:
        chosen = [one for one in expectations if one.meta["view"] == view]
        parameters = {
            one.kwargs[key]["$PARAMETER"]: value
            for one in chosen
            for key, value in tolerances[one.key].parameters.items()
        }
        names = [name for name in dict.fromkeys(one.key[0] for one in chosen) if name]
        rows = batch(view, sample[names], columns) if names else table.drop(table.columns)
        failed |= {one.key for one in unmet(chosen, rows, parameters)}

    drifts: dict[str | None, Drift] = {}
    for (name, test), tolerance in tolerances.items():
        if (name, test) in failed:
            drifts.setdefault(name, Drift(column=name, problem=tolerance.problem))
    return EditionChanges(drifts=list(drifts.values()), changes=list(_changes(before, now)))


def _is_year(column: ColumnProfile) -> bool:
    """One year on every row names the edition."""
    values = set(column.levels) or {f"{amount:g}" for amount in column.percentiles}
    return len(values) == 1 and (value := values.pop()).isdecimal() and int(value) in YEARS


def _changes(before: EditionProfile, now: EditionProfile) -> Iterator[str]:
    if now.rows != before.rows:
        yield f"{now.rows:,} rows, against {before.rows:,}"
    shared = [name for name in now.order if name in before.order]
    yield from (f"{name} is new" for name in now.order if name not in shared)
    yield from (f"{name} is gone" for name in before.order if name not in shared)
    if shared != [name for name in before.order if name in now.order]:
        yield "the columns are in another order"
    for name, new in now.columns.items():
        old = before.columns.get(name, new)
        if old.reading != new.reading:
            yield f"{name} was not compared, as the spec now reads it differently"
        empty, was_empty = 1 - new.filled / now.rows, 1 - old.filled / before.rows
        margin = sampling_error(was_empty, before.rows, now.rows) + NOTABLE
        if name in before.columns and abs(empty - was_empty) > margin:
            yield f"{name} is {empty:.0%} empty, against {was_empty:.0%}"
        ours, theirs = set(new.levels), set(old.levels)
        if ours and theirs and ours != theirs:
            yield f"{name} has gained {len(ours - theirs):,} and lost {len(theirs - ours):,} of its levels"
