"""Tells identifiers from classifications and amounts by how they behave, for the draft and before every release.

An id has many values, and determines attributes that are crossed, as a firm does its region and industry. A
classification determines at most its own hierarchy, and a few of its levels hold much of the file. Where neither
shows, the column is withheld until the spec says which it is. A name can only tip such a case.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ...core.columns import Columns
from ...core.dataset import Dataset
from ...core.encoding import Indices
from ...core.errors import InputError
from ...core.units import FEWEST_UNITS
from ..spec.columns import Column
from . import names
from .groups import Behaviour, Cells, Groups, behaviour_of, effective_levels
from .numbering import Shape, are_years, as_numbers, as_short_codes, is_decimal_tree, shape_of, starts_midway

FEWEST_LEVELS = 20
"""With fewer, one column determines another by coincidence too easily, and nearly all are answers to a question."""
MANY_LEVELS = 60
"""Up to here, withholding needs evidence of an id: states, divisions and weeks lie below. Above, release needs it."""
MOST_EVEN_LEVELS = 500
"""Classifications with more levels exist, but no population is spread evenly over them."""
EVEN = 0.45
"""Effective over actual levels. Equal groups give 1, and a geometric number of visits a half."""
UNEVEN = 0.3
"""Zipf's law gives 0.22 on 60 levels, and less on more."""
MOST_EFFECTIVE_LEVELS = 100
"""Firms are uneven too, but in a classification the common levels hold some per cent of the file each."""
ONE_EACH = 0.8
"""The share of rows, or of units, with a value of their own from which a column stands for them."""


@dataclass(frozen=True)
class Finding:
    """Why a column's values are withheld. It names columns and counts, and never a cell."""

    is_sure: bool
    seen: str
    levels: int
    has_attributes: bool = False


def refuse_undeclared_identifiers(table: pl.DataFrame, columns: Columns) -> None:
    if problems := undeclared_identifiers(table, columns):
        raise InputError(*problems)


def undeclared_identifiers(table: pl.DataFrame, columns: Columns) -> list[str]:
    """A problem for each column that would be released although it is an id, or may be one.

    One that is dropped is a problem too if it should be the unit: its people would fall on both sides of the split.
    """
    return [
        f"{name}: {'behaves like an identifier' if finding.is_sure else 'may be an identifier'}: {finding.seen}. "
        "If it stands for people, households or firms, give it `role: identifier`. "
        "If its values are a public classification or plain amounts, give it `identifier: false`."
        for name, finding in find_identifiers(table, columns).items()
        if not columns[name].drop
        or (finding.is_sure and FEWEST_UNITS <= finding.levels < ONE_EACH * Dataset.flat(table, columns).unit_count)
    ]


def withholding_notes(table: pl.DataFrame, drafted: Columns) -> list[str]:
    """For the columns of a draft that a user may have expected to be released."""
    return [
        f"{name} is {'left out' if drafted[name].drop else 'replaced by serial numbers'}, as it may be an identifier: "
        f"{finding.seen}. If it is a public classification or an amount, give it `identifier: false` instead."
        for name, finding in withheld_identifiers(table, drafted).items()
        if drafted[name].drop or not finding.is_sure
    ]


def withheld_identifiers(table: pl.DataFrame, columns: Columns) -> dict[str, Finding]:
    """Of drafted columns, what was seen in those with repeated values that are withheld for their behaviour."""
    undone = {
        name: column.model_copy(update={"role": None, "drop": False})
        for name, column in columns.items()
        if column.type != "text" and (column.role == "identifier" or column.drop) and _repeats(table[name])
    }
    found = find_identifiers(table, {**columns, **undone}) if undone else {}
    return {name: finding for name, finding in found.items() if name in undone}


def find_identifiers(table: pl.DataFrame, columns: Columns) -> dict[str, Finding]:
    """The columns that are ids, or may be, among those that are not declared to be one thing or the other."""
    candidates = {
        series.name: candidate
        for series in table
        if series.name in columns and (candidate := _candidate(series, columns[series.name]))
    }
    if all(columns[name].identifies or columns[name].identifier is False for name in candidates):
        return {}
    cells = Cells(table, [groups for groups, _ in candidates.values()])
    found: dict[str, Finding] = {}
    units: list[tuple[Groups, frozenset[str]]] = []
    declared_public: set[str] = set()
    public: set[str] = set()

    def turn(name: str) -> tuple[bool, int, bool, str]:
        """What the spec declares comes first, and then the finest, since it may explain a coarser one."""
        is_open = not columns[name].identifies and columns[name].identifier is None
        return is_open, -len(candidates[name][0]), not names.suggests_id(name), name

    for name in sorted(candidates, key=turn):
        (groups, shape), column = candidates[name], columns[name]
        alone = behaviour_of(groups, cells, [])
        if column.identifier is False:
            declared_public |= alone.determined
            continue
        if not column.identifies:
            if name in declared_public:
                continue
            finer = [unit for unit, determined in units if name in determined]
            finding = _judge_within(groups, shape, finer, behaviour_of(groups, cells, finer) if finer else alone, found)
            if finding is None or (name in public and not finding.is_sure):
                public |= alone.determined if shape in (Shape.CODES, Shape.SERIAL) and not finer else set()
                continue
            found[name] = replace(finding, has_attributes=bool(alone.attributes))
        units.append((groups, alone.determined))
    return {name: found[name] for name in table.columns if name in found}


def _candidate(series: pl.Series, column: Column) -> tuple[Groups, Shape] | None:
    if column.type not in ("category", "text", "integer", "number") or column.role == "weight":
        return None
    if series.dtype.is_float():
        series = series.fill_nan(None)
        if not (series.head(1000) == series.head(1000).round()).all():
            return None
    if series.dtype.is_temporal() or series.dtype in (pl.Boolean, pl.Null):
        return None
    if column.identifies and not _repeats(series):
        return None
    if len(groups := Groups(series)) < FEWEST_LEVELS:
        return None
    if column.identifies:
        return groups, Shape.CODES
    shape = shape_of(groups.levels, groups.sizes)
    is_distinct = len(groups) > ONE_EACH * groups.sizes.sum()
    if shape in (Shape.AMOUNT, Shape.PEAKED) and _is_whole(groups):
        is_named = _is_named_id(groups) and (is_distinct or len(groups) > MANY_LEVELS)
        if is_named or (column.type == "category" and is_distinct):
            shape = Shape.CODES
    return None if shape is Shape.AMOUNT else (groups, shape)


def _repeats(series: pl.Series) -> bool:
    return series.drop_nulls().n_unique() < series.count()


def _is_whole(groups: Groups) -> bool:
    numbers = as_numbers(groups.levels)
    return numbers is not None and bool(np.all(numbers == numbers.round()))


def _is_named_id(groups: Groups) -> bool:
    """Many a name ends in "id". Counts, which start from nought, and years are not tipped by it."""
    numbers = as_numbers(groups.levels)
    is_count = numbers is not None and numbers[0] <= 0 and numbers[-1] < 1000 and groups.sizes[0] > 2 * groups.sizes[-1]
    return names.suggests_id(groups.name) and not is_count and not _holds_years(groups)


def _judge_within(
    groups: Groups, shape: Shape, finer: list[Groups], behaviour: Behaviour, found: dict[str, Finding]
) -> Finding | None:
    """Counts each of the `finer` units once."""
    unit = min(finer, key=len, default=None)
    sizes = groups.sizes if unit is None else groups.units_in_each(unit)
    if len(groups) <= ONE_EACH * sizes.sum():
        return _judge(groups, shape, sizes, behaviour)
    is_amount = _is_whole(groups) and names.suggests_amount(groups.name)
    if (is_amount and (shape is not Shape.SERIAL or len(groups) <= MOST_EVEN_LEVELS)) or shape is Shape.PEAKED:
        return None
    if unit is None:
        is_numbering = shape is not Shape.SCALE or (sizes.max() == 1 and not _holds_years(groups))
        return Finding(True, "nearly every row has a value of its own", len(groups)) if is_numbering else None
    if shape is Shape.SCALE and sizes.max() > 1:
        return None
    is_sure = shape is Shape.SERIAL or not _is_whole(groups)
    is_sure &= unit.name not in found or found[unit.name].is_sure
    return Finding(is_sure, f"nearly every {unit.name} has a value of its own", len(groups))


def _judge(groups: Groups, shape: Shape, sizes: Indices, behaviour: Behaviour) -> Finding | None:
    """From the strongest evidence to the weakest: crossed attributes, the numbering, even sizes, the name, the rest."""
    count, name = len(groups), groups.name
    effective = effective_levels(sizes)
    is_many, is_even = count > MANY_LEVELS, effective >= EVEN * count
    attributes = " and ".join(behaviour.attributes[:2])
    seen = f"each of its {count:,} values has one {attributes}" if attributes else ""

    if behaviour.is_crossed and is_many and not (shape is Shape.SCALE and names.suggests_amount(name)):
        return Finding(True, seen, count)
    is_panel = behaviour.has_wave and is_even
    is_named_id = _is_named_id(groups)
    is_for_few = sizes.max() > sizes.sum() / 2  # a follow-up question, or a count that is mostly nought
    if shape in (Shape.SCALE, Shape.PEAKED) and (is_for_few or not attributes) and not is_named_id:
        is_numbered_in_turn = is_even and _starts_at_one(groups) and _is_contiguous(groups)
        if behaviour.is_smooth or not is_numbered_in_turn:
            return None

    if shape is Shape.SERIAL and not (attributes or is_panel or is_named_id or _is_contiguous(groups)):
        numbers = as_numbers(groups.levels)
        if numbers is not None and starts_midway(numbers):
            return None

    codes = as_short_codes(groups.levels)
    if not attributes and not is_panel and codes is not None and not is_named_id:
        is_serial = shape is not Shape.CODES or _is_consecutive(codes)
        if is_decimal_tree(codes) or (behaviour.has_prefix and not (is_serial and is_even)):
            return None

    is_amount = _is_whole(groups) and names.suggests_amount(name)
    if count > MOST_EVEN_LEVELS and is_even:
        if is_amount and shape is Shape.SERIAL and not attributes and not _starts_at_one(groups):
            return None
        seen = seen or f"its {count:,} values hold about as many rows each"
        return Finding(bool(attributes) or is_panel, seen, count)

    if is_amount or names.suggests_classification(name):
        return None
    if is_named_id:
        return Finding(is_many and bool(attributes), seen or f"it has {count:,} values and the name of an id", count)
    if not is_many:
        if not is_for_few and (behaviour.is_crossed or (is_even and attributes)):
            return Finding(False, seen, count)
        seen = f"its {count:,} values recur as a panel's units do"
        return Finding(False, seen, count) if is_panel and not is_for_few else None
    if not attributes and not is_panel:
        is_uneven = effective <= UNEVEN * count
        if is_uneven and (effective <= MOST_EFFECTIVE_LEVELS or behaviour.has_hierarchy):
            return None
        if behaviour.is_smooth and count <= MOST_EVEN_LEVELS and not _is_contiguous(groups):
            return None
    return Finding(False, seen or f"it has {count:,} values, and nothing marks them as a classification", count)


def _holds_years(groups: Groups) -> bool:
    numbers = as_numbers(groups.levels)
    return numbers is not None and are_years(numbers)


def _starts_at_one(groups: Groups) -> bool:
    numbers = as_numbers(groups.levels)
    return numbers is not None and numbers[0] == 1 and numbers[-1] <= len(numbers) / ONE_EACH


def _is_consecutive(codes: pl.Series) -> bool:
    numbers = codes.str.replace_all("[^0-9]", "").cast(pl.Int64, strict=False)
    return bool(np.mean(np.diff(numbers.to_numpy()) == 1) >= ONE_EACH)


def _is_contiguous(groups: Groups) -> bool:
    """The rows of a group stand together in the file."""
    return int(np.count_nonzero(np.diff(groups.codes[groups.codes >= 0]))) < len(groups) / ONE_EACH
