"""The workbench in Python. Each function takes a Polars or pandas frame, and gives back the same kind."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import polars as pl

from ..core.columns import Columns
from ..core.dataset import Dataset
from ..core.errors import InputError
from ..core.parallel import Progress, quietly
from ..core.streams import seed_or_random, stream
from ..schemas.drafting import refuse_undeclared_identifiers, withholding_notes
from ..schemas.frames import Described, Frame, as_polars, describe, like
from ..schemas.recoding.table import recode
from ..schemas.release.candidate import Candidate
from ..schemas.spec.columns import Column
from ..schemas.spec.imputation import Injection
from ..schemas.spec.policy import Policy
from ..schemas.spec.synthesis import DEFAULT_METHOD, Synthesis
from ..schemas.validation.set_aside import set_aside
from .imputation import amputation
from .imputation import tables as imputation
from .imputation.table_imputer import unfilled
from .imputation.tables import Named
from .release import synthesis_method
from .survey.strata import Population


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
    described = describe(real := as_polars(table), columns, table)
    for note in [] if columns else withholding_notes(real, described):
        warnings.warn(note, stacklevel=2)
    made = synthesize_table(real, described, checked, seed, most_set_aside if columns else None)[0]
    return like(table, made.tables[0], same_rows=False)


def synthesize_table(
    table: pl.DataFrame,
    columns: Columns,
    settings: Synthesis,
    seed: int | None,
    most_set_aside: float | None,
    progress: Callable[[str], AbstractContextManager[Progress]] = lambda _: nullcontext(quietly),
    regressions: Sequence[str] = (),
) -> tuple[Candidate, list[str], Columns]:
    """The first method's file, notes and columns, for the command too. Drafted columns need no `most_set_aside`."""
    count, notes, seed = settings.rows or table.height, [], seed_or_random(seed)
    if most_set_aside is not None:
        refuse_undeclared_identifiers(table, columns)
        sound, notes = set_aside(table, columns, most_set_aside)
        table = table.filter(sound)
    if problems := list(settings.mask_problems(columns)):
        raise InputError(*problems)
    table, columns, masked = recode(table, columns, settings.mask)
    synthesizer = next(iter(settings.methods), DEFAULT_METHOD)
    dataset, method = Dataset.flat(table, columns), synthesis_method(synthesizer, settings, regressions)
    with progress("Training") as advance:
        method.fit(dataset, stream(seed, "train"), advance)
    population = Population.of(dataset, settings.model_copy(update={"rows": count}))
    # At the table's own size, the drawn weights already add up to its total, but for sampling error.
    if method.kind.keeps or (count == table.height and not settings.stratum_rows):
        population = population._replace(weights=None)
    with progress("Synthesizing") as advance:
        return method.generate(stream(seed, "synthesize"), population, advance), notes + masked + method.notes, columns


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
    declared = _declared(real, columns, table)
    return like(table, _checked(imputation.impute(real, declared, method, point, seed), declared), same_rows=True)


def impute_multiple(
    table: Frame, draws: int, columns: Described | None = None, method: Named = "boosted", seed: int | None = None
) -> list[Any]:
    """Several completed tables. Analyse each, and combine the results with `measures.combining.pool`."""
    real = as_polars(table)
    declared = _declared(real, columns, table)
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
    declared = _declared(real, columns, table)
    emptied, _ = amputation.inject(real, declared, injection, stream(seed_or_random(seed), "inject"))
    return like(table, emptied, same_rows=True)


def _checked(filled: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    for note in unfilled(filled, columns):
        warnings.warn(note, stacklevel=3)
    return filled


def _declared(table: pl.DataFrame, given: Described | None, original: Frame) -> Columns:
    columns: dict[str, Column] = describe(table, given, original)
    is_declared = any(column.nonresponse for column in columns.values())
    return columns if is_declared else imputation.as_nonresponse(table, columns)
