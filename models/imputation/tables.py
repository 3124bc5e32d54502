"""Imputation on tables: point predictions, single imputation, or multiple imputation for Rubin's rules."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from ...core.columns import Columns, modelled
from ...core.errors import InputError
from ...core.parallel import Progress, quietly
from ...core.streams import seed_or_random, stream
from ...core.units import number_units
from ...schemas.spec.section import Method
from ..imputers import IMPUTERS, find_imputer
from .nonresponse import answers, find_missing
from .table_imputer import TableImputer

Named = str | dict[str, Any] | Method
"""A method as a spec gives it: `"boosted"`, or `{"name": "knn", "neighbours": 10}`."""


def check_methods(methods: list[Method]) -> None:
    """Raises InputError for an unknown name or setting."""
    for method in methods:
        if method.settings or method.name not in IMPUTERS:  # otherwise there is no need to load its libraries
            find_imputer(method)


def complete(
    training: pl.DataFrame,
    others: list[pl.DataFrame],
    columns: Columns,
    method: Method,
    rng: np.random.Generator,
    progress: Progress = quietly,
) -> list[pl.DataFrame]:
    """`training` and each other table, with draws in place of nonresponse. Only `training` is learnt from."""
    tables = [training, *others]
    if not (wanted := _incomplete_columns(tables, columns)):
        return tables
    model = TableImputer(training, columns, method, rng, wanted=wanted, progress=progress)
    return [model.fill(table, child) for table, child in zip(tables, rng.spawn(len(tables)), strict=True)]


def impute(
    table: pl.DataFrame,
    columns: Columns,
    method: Named = "boosted",
    point: bool = False,
    seed: int | None = None,
    progress: Progress = quietly,
) -> pl.DataFrame:
    """The table with draws, or with predictions if `point`, in place of its nonresponse. It is still confidential."""
    table, method, rng = _prepare(table, method, seed)
    if not (wanted := _incomplete_columns([table], columns)):
        return table
    aim = "point" if point else "draw"
    return TableImputer(table, columns, method, rng, wanted=wanted, aim=aim, progress=progress).fill(table, rng)


def impute_multiple(
    table: pl.DataFrame,
    draws: int,
    columns: Columns,
    method: Named = "boosted",
    seed: int | None = None,
    progress: Progress = quietly,
) -> list[pl.DataFrame]:
    """Proper multiple imputation (Rubin 1987). Analyse each table, and combine with `measures.combining.pool`.

    The tables must differ by the model's own uncertainty too, so each has a model fitted on a random half of the
    units. A half-sample estimate varies as much as a bootstrap one, and has no duplicate rows for a model to memorise.
    """
    table, method, rng = _prepare(table, method, seed)
    if draws < 2:
        raise InputError("Multiple imputation needs at least 2 draws.")
    if not find_imputer(method)[0].can_draw:
        raise InputError(f"{method.name} cannot draw, so its intervals would be too narrow. Use boosted.")
    if not (wanted := _incomplete_columns([table], columns)):
        return [table] * draws
    completed = []
    for half, child in zip(_half_samples(table, columns, wanted, rng), rng.spawn(draws), strict=False):
        completed.append(TableImputer(half, columns, method, child, wanted=wanted, aim="proper").fill(table, child))
        progress(len(completed), draws)
    return completed


def as_nonresponse(table: pl.DataFrame, columns: Columns) -> Columns:
    """The columns, with nonresponse declared in every one that has values to learn from."""
    usable = [name for name in modelled(columns) if answers(table[name], columns[name]).any()]
    return {name: column.model_copy(update={"nonresponse": name in usable}) for name, column in columns.items()}


def _prepare(table: pl.DataFrame, method: Named, seed: int | None) -> tuple[pl.DataFrame, Method, np.random.Generator]:
    check_methods([method := Method.model_validate(method)])
    return table.fill_nan(None), method, stream(seed_or_random(seed), "impute")


def _incomplete_columns(tables: list[pl.DataFrame], columns: Columns) -> list[str]:
    return sorted({name for table in tables for name, rows in find_missing(table, columns).items() if rows.any()})


def _half_samples(
    table: pl.DataFrame, columns: Columns, wanted: list[str], rng: np.random.Generator
) -> Iterator[pl.DataFrame]:
    units = number_units(table, columns)
    answered = [answers(table[name], columns[name]) for name in wanted]
    while True:
        chosen = (rng.permutation(units.max() + 1) % 2 == 0)[units]
        for rows in answered:
            if rows.any() and not rows[chosen].any():
                chosen[rng.choice(np.flatnonzero(rows))] = True
        yield table.filter(pl.Series(chosen))
