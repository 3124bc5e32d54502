"""Finds the edit rules that hold on every row of a table: sums, products, squares, nested codes and bounds."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ...core.columns import Columns, modelled
from ...core.combinations import EVIDENCE, MOST_FACTORS, whole_combinations
from ...core.encoding import Encoding, Field, Indices, Matrix, Vector
from ...core.units import number_units
from ..rules.edits import find_edits
from ..rules.parser import quote_name
from ..spec.columns import Column

MOST_ROWS = 2_000
SCREENED_ROWS = 200  # most pairs of columns fail on these
FEWEST_TIES = 5  # distinct values at which a number reaches its bound
UNITS_PER_CODE = 5
"""With fewer, a code stands for a unit, and every column lies within it."""

Proposals = Iterator[tuple[str, str]]
"""A column, and a rule to be listed under it."""


def find_relations(table: pl.DataFrame, columns: Columns) -> dict[str, Column]:
    """The columns that get rules. Proposals come from a sample, and are kept if no row of the table breaks them."""
    # Weights are scaled after the rules are met, so no rule may lean on one.
    names = [name for name in modelled(columns) if columns[name].role != "weight"]
    sample = table.sample(MOST_ROWS, seed=0) if table.height > MOST_ROWS else table
    encoding = Encoding.fit(pl.DataFrame([sample[name] for name in names]), columns)
    if not names or table.height < EVIDENCE:
        return {}
    rows = encoding.encode(sample)
    numbers = {
        field.name: np.where(field.is_amount(values), values, np.nan)
        for field, values in zip(encoding.fields, rows.T, strict=True)
        if columns[field.name].is_number and field.is_amount(values).mean() > 0.5 and len(np.unique(values)) > 2
    }
    units = number_units(sample, columns)
    found: dict[str, Column] = {}
    for name, rule in [
        *_sums(numbers),
        *_products(numbers),
        *_squares(numbers),
        *_nestings(rows, encoding.fields, units),
        *_bounds(numbers),
    ]:
        column = found.get(name, columns[name])
        if column.type == "number" and column.decimals is None:  # a derived value is compared at its own precision
            column = column.model_copy(update={"decimals": encoding.fields[encoding.names.index(name)].decimals})
        alone = column.model_copy(update={"rules": [rule], "skip_if": None})
        [edit] = [edit for edit in find_edits({**columns, name: alone}, table.schema) if edit.column == name]
        if (name not in found or " + " in rule) and not table.select(edit.broken.any()).item():
            found[name] = column.model_copy(update={"rules": [*column.rules, rule]})
    return found


def _sums(numbers: dict[str, Vector]) -> Proposals:
    """With the smallest columns first, a total is a combination of its parts, and not the other way round."""
    ordered = dict(sorted(numbers.items(), key=lambda item: np.nanmean(np.abs(item[1]))))
    totals: dict[frozenset[str], str] = {}
    second_ways = []
    for name, coefficients in whole_combinations(ordered, 1e-7):
        added, taken = ([part for part in numbers if coefficients.get(part) == sign] for sign in (1, -1))
        if added and len(added) == len(coefficients):
            yield name, _sum(name, added)
        elif added and len(added) + len(taken) == len(coefficients):
            second_ways.append((added, [part for part in numbers if part in (name, *taken)]))
        totals.setdefault(frozenset(added if not taken else ()), name)
    for added, others in second_ways:  # a + b = c + d, where a + b is a known total
        if total := totals.get(frozenset(added)) or (added[0] if len(added) == 1 else None):
            yield total, _sum(total, others)


def _sum(total: str, parts: list[str]) -> str:
    return f"{quote_name(total)} = {' + '.join(map(quote_name, parts))}"


def _products(numbers: dict[str, Vector]) -> Proposals:
    """A product is a sum in logs. The column with the most different values is taken as the derived one."""
    positive = {name: np.log(values) for name, values in numbers.items() if np.nanmin(values) > 0}
    ordered = sorted(positive, key=lambda name: len(np.unique(positive[name])))
    complete = np.isfinite(np.sum([*positive.values()], axis=0))
    if not np.any(complete):
        return
    centred = {name: positive[name] - positive[name][complete].mean() for name in ordered}
    for name, powers in whole_combinations(centred, 0.02):
        if 2 <= len(powers) <= MOST_FACTORS:
            constant = np.exp(np.nanmean(positive[name] - sum(k * positive[part] for part, k in powers.items())))
            text = np.format_float_positional(constant, precision=3, fractional=False, trim="-")
            for part, k in sorted(powers.items(), key=lambda item: -item[1]):
                text += f" {'*' if k > 0 else '/'} {quote_name(part)}" + (f" ^ {abs(k):g}" if abs(k) > 1 else "")
            yield name, f"{quote_name(name)} = {text.removeprefix('1 * ')}"


def _squares(numbers: dict[str, Vector]) -> Proposals:
    first = np.array([values[:SCREENED_ROWS] for values in numbers.values()])
    for name, values in zip(numbers, first, strict=True):
        is_known = ~np.isnan(first + values) & (np.abs(values) > 1)
        is_square = (first == values**2).all(axis=1, where=is_known) & (is_known.sum(axis=1) >= EVIDENCE)
        for j in np.flatnonzero(is_square):
            yield (square := list(numbers)[j]), f"{quote_name(square)} = {quote_name(name)} ^ 2"


def _bounds(numbers: dict[str, Vector]) -> Proposals:
    """A whole number that often reaches another and never passes it, as the age at a first birth does one's age."""
    numbers = {name: values for name, values in numbers.items() if not np.nansum(values % 1)}
    names, columns = list(numbers), np.array(list(numbers.values()))
    for name, values in numbers.items():
        above = np.flatnonzero(~(values[:SCREENED_ROWS] > columns[:, :SCREENED_ROWS]).any(axis=1))
        ties = {j: len(np.unique(values[values == columns[j]])) for j in above if names[j] != name}
        for j in sorted(ties, key=lambda j: -ties[j]):
            # Pairing each row with another's shows how often chance would pass it.
            below, by_chance = values < columns[j], np.roll(values, len(values) // 3) > columns[j]
            if ties[j] >= FEWEST_TIES and min(below.sum(), by_chance.sum()) >= EVIDENCE:
                yield name, f"{quote_name(name)} <= {quote_name(names[j])}"


def _nestings(rows: Matrix, fields: list[Field], units: Indices) -> Proposals:
    """The coarsest column that settles another comes first. Of two that settle each other, the earlier leads."""
    distinct = np.array([len(np.unique(values[~np.isnan(values)])) for values in rows.T])
    rank = np.argsort(np.argsort(-distinct, kind="stable"))
    rows = rows[np.unique(units, return_index=True)[1]]
    for fine in np.argsort(-rank):
        known = rows[~np.isnan(rows[:, fine])]
        is_code = fields[fine].is_category or fields[fine].decimals == 0
        if not is_code or not 1 < distinct[fine] <= len(known) / UNITS_PER_CODE:
            continue
        known = known[np.argsort(known[:, fine], kind="stable")]
        starts = np.flatnonzero(np.r_[True, np.diff(known[:, fine]) != 0])
        low, high = np.fmin.reduceat(known, starts), np.fmax.reduceat(known, starts)
        repeats = np.maximum(np.add.reduceat(~np.isnan(known), starts, dtype=np.intp) - 1, 0)
        for coarse in np.flatnonzero(~(low < high).any(axis=0) & (rank > rank[fine])):
            seen = ~np.isnan(low[:, coarse])
            by_code = np.bincount(np.unique(low[seen, coarse], return_inverse=True)[1], repeats[seen, coarse])
            # A nearly constant column lies within anything, so the evidence must come from its other values.
            if by_code.sum() - by_code.max(initial=0) >= EVIDENCE and seen.mean() > 0.5:
                yield fields[coarse].name, f"{quote_name(fields[fine].name)} within {quote_name(fields[coarse].name)}"
