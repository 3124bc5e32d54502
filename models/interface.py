"""The workbench in Python. Each function takes a Polars or pandas frame, and gives back the same kind."""

import warnings
from typing import Any

import polars as pl

from ..core.columns import Columns
from ..core.errors import InputError
from ..core.streams import seed_or_random, stream
from ..schemas.drafting import withholding_notes
from ..schemas.frames import Described, Frame, as_polars, describe, like
from ..schemas.spec.columns import Column
from ..schemas.spec.imputation import Injection
from ..schemas.spec.policy import Policy
from ..schemas.spec.synthesis import Synthesis
from .imputation import amputation
from .imputation import tables as imputation
from .imputation.table_imputer import unfilled
from .imputation.tables import Named
from .workbench import synthesize_table


def synthesize(
    table: Frame,
    columns: Described | None = None,
    method: Named = "boosted",
    rows: int | None = None,
    seed: int | None = None,
    most_set_aside: float = Policy().most_set_aside,
    **settings: Any,
) -> Any:
    """A protected synthetic table that has NOT been through the gate. `settings` are keys of a spec's `synthesis`."""
    checked = Synthesis.parse({"methods": [method], "rows": rows, **settings}, "synthesis")
    if checked.copies > 1:
        raise InputError("synthesize makes one table. Call it once for each copy, or use a release flow.")
    described = describe(real := as_polars(table), columns)
    for note in [] if columns else withholding_notes(real, described):
        warnings.warn(note, stacklevel=2)
    made, _ = synthesize_table(real, described, checked, seed, most_set_aside if columns else None)
    return like(table, made.tables[0], same_rows=False)


def impute(
    table: Frame,
    columns: Described | None = None,
    method: Named = "boosted",
    point: bool = False,
    seed: int | None = None,
) -> Any:
    """The table with draws, or with best guesses if `point`, in place of its nonresponse. It is still confidential.

    Unless `columns` declares nonresponse somewhere, every blank but a skip counts as nonresponse.
    """
    real = as_polars(table)
    declared = _declared(real, columns)
    return like(table, _checked(imputation.impute(real, declared, method, point, seed), declared), same_rows=True)


def impute_multiple(
    table: Frame, draws: int, columns: Described | None = None, method: Named = "boosted", seed: int | None = None
) -> list[Any]:
    """Several completed tables. Analyse each, and combine the results with `measures.combining.pool`."""
    real = as_polars(table)
    declared = _declared(real, columns)
    tables = imputation.impute_multiple(real, draws, declared, method, seed)
    return [like(table, _checked(one, declared), same_rows=True) for one in tables]


def inject(
    table: Frame,
    mechanism: str,
    rate: float,
    columns: Described | None = None,
    seed: int | None = None,
    only: str | list[str] | None = None,
    **settings: Any,
) -> Any:
    """The table with known cells hidden, in the columns under `only` or in all. `settings`: drivers, tail, patterns."""
    real = as_polars(table)
    chosen = [only] if isinstance(only, str) else only or []
    injection = Injection.parse({"mechanism": mechanism.lower(), "rate": rate, "columns": chosen, **settings})
    emptied, _ = amputation.inject(real, _declared(real, columns), injection, stream(seed_or_random(seed), "inject"))
    return like(table, emptied, same_rows=True)


def _checked(filled: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    for note in unfilled(filled, columns):
        warnings.warn(note, stacklevel=3)
    return filled


def _declared(table: pl.DataFrame, given: Described | None) -> Columns:
    columns: dict[str, Column] = describe(table, given)
    is_declared = any(column.nonresponse for column in columns.values())
    return columns if is_declared else imputation.as_nonresponse(table, columns)
