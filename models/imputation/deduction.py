"""Deductive imputation: a cell that an equation and the rest of its row determine is solved for, and not modelled."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from ...core.columns import Columns
from ...core.encoding import Encoding, Mask, Vector, as_code
from ...core.scales import as_numbers
from ...schemas.rules.edits import Edit, find_edits
from ...schemas.rules.expressions import Node, Token, Tree, ticks_in_a_day
from ...schemas.spec.columns import Column
from ..editing.solving import solved_for
from .nonresponse import answers


def deduce(table: pl.DataFrame, missing: Mapping[str, Mask], columns: Columns, encoding: Encoding) -> pl.DataFrame:
    """Fills those of the blank `missing` cells that follow from the rules. One solution may lead to the next."""
    edits, left = find_edits(columns, table.schema), {name: cells.copy() for name, cells in missing.items()}
    own = {name: encoding.only([j]) for j, name in enumerate(encoding.names) if name in left}
    solutions = [
        (name, solution)
        for edit in edits
        for name in edit.tree.columns
        if name in own and (solution := _solution(edit, name)) is not None
    ]
    while True:
        before = table
        for name, solution in solutions:
            if len(rows := np.flatnonzero(left[name])):
                values = _solve(table[rows], solution, own[name], columns[name], edits)
                if (is_found := values.is_not_null().to_numpy()).any():
                    table = table.with_columns(_put(table[name], rows[is_found], values.drop_nulls()))
                    left[name][rows[is_found]] = False
        if table is before:
            return table


def _solution(edit: Edit, name: str) -> list[pl.Expr] | None:
    """The values of the column that may meet the rule: one, or both roots of an even power."""
    is_conditional = edit.tree.verb == "if"
    claim = edit.tree.parts[1] if is_conditional else edit.tree
    if not isinstance(claim, Node) or claim.verb not in ("=", "=="):
        return None
    side, other = claim.parts if _holds(claim.parts[0], name) else claim.parts[::-1]
    if _holds(other, name) or (isinstance(other, Token) and other.kind == "text"):
        return None
    roots = dict.fromkeys(solved_for(name, side, other, negative_root) for negative_root in (False, True))
    applies = edit.reader.truth(edit.tree.parts[0]) if is_conditional else pl.lit(True)
    return [pl.when(applies).then(edit.reader.amount(root)) for root in roots if root is not None] or None


def _solve(rows: pl.DataFrame, roots: list[pl.Expr], own: Encoding, column: Column, edits: list[Edit]) -> pl.Series:
    """Null unless exactly one root, rounded and bounded as the column is, is an answer and breaks no rule."""
    [name] = own.names
    broken = pl.any_horizontal(edit.broken for edit in edits if name in edit.tree.columns)
    found = []
    for root in roots:
        values = _as_cells(rows.with_columns(root.alias(name))[name].to_numpy(), own)
        fits = ~rows.with_columns(values).select(broken).to_series().to_numpy() & answers(values, column)
        found.append(np.where(fits, own.encode(values.to_frame())[:, 0], np.nan))
    low, high = np.fmin.reduce(found), np.fmax.reduce(found)
    return own.decode(np.where(low == high, low, np.nan)[:, None]).to_series()


def _as_cells(amounts: Vector, own: Encoding) -> pl.Series:
    """In a category, such as an item of a total score, the level with the nearest number."""
    [field], [levels] = own.fields, own.levels
    encoded = amounts * ticks_in_a_day(levels.dtype)
    if field.is_category:
        numbers = as_numbers(as_code(levels).to_list())
        order = np.argsort(numbers)[: max(1, np.isfinite(numbers).sum())]
        encoded = order[np.searchsorted((numbers[order][1:] + numbers[order][:-1]) / 2, amounts)]
        encoded = np.where(np.isnan(numbers[encoded]), np.nan, encoded)
    return own.decode(np.where(np.isfinite(amounts), encoded, np.nan)[:, None]).to_series()


def _holds(tree: Tree, name: str) -> bool:
    return name in Node("", (tree,)).columns


def _put(series: pl.Series, rows: np.ndarray, values: pl.Series) -> pl.Series:
    order = np.arange(len(series))
    order[rows] = len(series) + np.arange(len(rows))
    return pl.concat([series, values.cast(series.dtype)]).gather(order)
