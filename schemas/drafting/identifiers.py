"""Tells identifiers from classifications and amounts by how they behave, for the draft and before every release.

An id has many values, and determines attributes that are crossed, as a firm does its region and industry. A
classification determines at most its own hierarchy, and a few of its levels hold much of the file. Where neither
shows, the column is withheld until the spec says which it is. A name can only tip such a case, or mark a territory.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ...core.columns import Columns
from ...core.dataset import Dataset
from ...core.encoding import Indices
from ...core.errors import InputError
from ...core.units import FEWEST_UNITS
from ..parsing.numbers import is_whole
from ..spec.columns import Column
from ..spec.keeping import Keep
from .groups import Behaviour, Groups, SampledCells, behaviour_of, effective_levels
from .names import TERRITORY, mentions, suggests_amount, suggests_classification, suggests_cluster, suggests_id
from .numbering import SHARED, Shape, are_years, as_short_codes, is_decimal_tree, shape_of, starts_midway, thins_out

JUDGED = ("category", "ordinal", "text", "integer", "number")
FEWEST_LEVELS = 20
"""With fewer, one column determines another by coincidence too easily, and nearly all are answers to a question."""
MANY_LEVELS = 60
"""Up to here, withholding needs evidence of an id: states, divisions and weeks lie below. Above, release needs it."""
MOST_EVEN_LEVELS = 500
"""Classifications with more levels exist, but no population is spread evenly over them."""
MOST_TERRITORIES = 260
"""About as many as there are countries, which have crossed attributes as firms do."""
EVEN = 0.45
"""Effective over actual levels. Equal groups give 1, and a geometric number of visits a half."""
UNEVEN = 0.3
"""Zipf's law gives 0.22 on 60 levels, and less on more."""
MOST_EFFECTIVE_LEVELS = 100
"""Firms are uneven too, but in a classification the common levels hold some per cent of the file each."""
ONE_EACH = 0.8
"""The share of rows, or of units, with a value of their own from which a column stands for them."""

Dependencies = dict[Groups, frozenset[str]]
"""Functional dependencies: for each id, the columns that it determines."""


@dataclass(frozen=True)
class Suspicion:
    """Why a column's values are withheld. It names columns and counts, and never a cell."""

    is_sure: bool
    evidence: str
    levels: int
    has_attributes: bool = False


def refuse_undeclared_identifiers(table: pl.DataFrame, columns: Columns) -> None:
    """Refuses each column that would be released although it is an id, or may be one.

    One that is dropped is refused too if it should be the unit: its people would fall on both sides of the split.
    """
    problems = [
        f"{name}: {'behaves like an identifier' if one.is_sure else 'may be an identifier'}: {one.evidence}. "
        "If it stands for people, households or firms, give it `role: identifier`. "
        "If its values are a public classification or plain amounts, give it `identifier: false`."
        for name, one in find_identifiers(table, columns).items()
        if not columns[name].drop
        or (one.is_sure and FEWEST_UNITS <= one.levels < ONE_EACH * Dataset.flat(table, columns).unit_count)
    ]
    if problems:
        raise InputError(*problems)


def withholding_notes(table: pl.DataFrame, drafted: Columns, keep: Keep = None) -> list[str]:
    """For the columns of a draft that a user may have expected to be released."""
    return [
        f"{name} is {'left out' if drafted[name].drop else 'replaced by serial numbers'}, "
        f"as it {'is' if suspicion.is_sure else 'may be'} an identifier: {suspicion.evidence}. "
        "If it is a public classification or an amount, give it `identifier: false` instead."
        for name, suspicion in withheld_identifiers(table, drafted, keep).items()
        if drafted[name].drop or not suspicion.is_sure
    ]


def withheld_identifiers(table: pl.DataFrame, columns: Columns, keep: Keep = None) -> dict[str, Suspicion]:
    """Of drafted columns, what was seen in those with repeated values that are withheld for their behaviour."""
    undone = {
        name: column.model_copy(update={"role": None})
        for name, column in columns.items()
        if keep is None or name in keep
        if column.type != "text" and (column.role == "identifier" or column.drop) and _repeats(table[name])
    }
    found = find_identifiers(table, {**columns, **undone}) if undone else {}
    return {name: suspicion for name, suspicion in found.items() if name in undone}


def find_identifiers(table: pl.DataFrame, columns: Columns) -> dict[str, Suspicion]:
    """The columns that are ids, or may be, among those that are not declared to be one thing or the other."""
    usable = table.select(~pl.selectors.by_dtype(pl.Boolean, pl.Null) & ~pl.selectors.temporal()).fill_nan(None)
    wanted = {name for name, column in columns.items() if column.type in JUDGED and column.role != "weight"}
    judged = [series for series in usable if series.name in wanted]
    shapes = dict(filter(None, (_candidate(series, columns[series.name]) for series in judged)))
    if not shapes:
        return {}
    cells = SampledCells(table, list(shapes))
    declared = {name for name, column in columns.items() if column.identifies or column.identifier is False}
    found: dict[str, Suspicion] = {}
    ids: Dependencies = {}
    # A function of a public column is public: surely where the spec declares that column, and otherwise probably.
    surely_public: set[str] = set()
    probably_public: set[str] = set()

    # What the spec declares comes first, and then the finest, since it may explain a coarser one.
    turns = sorted(shapes, key=lambda one: (one.name not in declared, -len(one), not suggests_id(one.name), one.name))
    for groups in turns:
        name, shape, behaviour = groups.name, shapes[groups], behaviour_of(groups, cells, [])
        if columns[name].identifier is False:
            surely_public |= behaviour.determined
        elif columns[name].identifies:
            ids[groups] = behaviour.determined
        elif name not in surely_public:
            finer = [unit for unit in ids if name in ids[unit]]
            across_units = behaviour_of(groups, cells, finer) if finer else behaviour
            suspicion = _judge(groups, shape, min(finer, key=len, default=None), across_units, found)
            if suspicion and (suspicion.is_sure or name not in probably_public):
                found[name] = replace(suspicion, has_attributes=bool(behaviour.attributes))
                ids[groups] = behaviour.determined
            elif shape in (Shape.CODES, Shape.SERIAL) and not finer:
                probably_public |= behaviour.determined
    for series in judged if ids else []:
        is_open = series.name not in {*found, *declared, *surely_public}
        if is_open and (suspicion := _judge_proxy(series, columns, ids)):
            found[series.name] = suspicion
    return {name: found[name] for name in table.columns if name in found}


def _judge_proxy(series: pl.Series, columns: Columns, ids: Dependencies) -> Suspicion | None:
    """Shared values that each point to one value of an id: codes of its parts, or whatever restores a dropped id."""
    name, count = series.name, series.drop_nulls().n_unique()
    if not FEWEST_LEVELS <= count <= len(series) / SHARED:
        return None
    groups, finer = Groups(series), [unit for unit in ids if name in ids[unit] and not columns[unit.name].drop]
    if np.median(groups.units_in_each(min(finer, key=len)) if finer else groups.sizes) < (2 if finer else SHARED):
        return None
    is_code = groups.numbers is None or (groups.is_whole and not thins_out(groups.numbers))
    is_code &= not suggests_amount(name) and not suggests_classification(name)
    for unit in ids:
        is_copy = columns[unit.name].drop and ONE_EACH <= count / len(unit) <= 1 / ONE_EACH
        if (is_copy or (is_code and count > len(unit))) and np.mean(groups.units_in_each(unit) == 1) >= ONE_EACH:
            return Suspicion(False, f"nearly all its {count:,} values point to one {unit.name}", count)
    return None


def _candidate(series: pl.Series, column: Column) -> tuple[Groups, Shape] | None:
    if series.dtype.is_float() and not is_whole(series.head(1000)):
        return None
    if (column.identifies and not _repeats(series)) or len(groups := Groups(series)) < FEWEST_LEVELS:
        return None
    shape = Shape.CODES if column.identifies else shape_of(groups.levels, groups.sizes, groups.is_sorted)
    is_label = column.is_category and len(groups) > ONE_EACH * groups.sizes.sum()
    if shape in (Shape.AMOUNT, Shape.PEAKED) and groups.is_whole and (is_label or _is_named_id(groups)):
        shape = Shape.CODES
    return None if shape is Shape.AMOUNT else (groups, shape)


def _repeats(series: pl.Series) -> bool:
    return series.drop_nulls().n_unique() < series.count()


def _is_named_id(groups: Groups) -> bool:
    """Counts, which start from nought, and years are not tipped by a name. Nor are years of `school`, or a `class`."""
    name, numbers, sizes = groups.name, groups.numbers, groups.sizes
    is_count = numbers is not None and numbers[0] <= 0 and numbers[-1] < 1000 and sizes[0] > 2 * sizes[-1]
    is_cluster = suggests_cluster(name) and (groups.is_whole or not suggests_classification(name))
    is_cluster &= len(groups) > MANY_LEVELS or effective_levels(sizes) >= EVEN * len(groups)
    return (is_cluster or suggests_id(name)) and not is_count and not are_years(numbers)


def _judge(
    groups: Groups, shape: Shape, unit: Groups | None, behaviour: Behaviour, found: dict[str, Suspicion]
) -> Suspicion | None:
    """Has nearly every row, or every `unit` of a finer id, a value of its own? If not, the values are shared."""
    sizes = groups.sizes if unit is None else groups.units_in_each(unit)
    if len(groups) <= ONE_EACH * sizes.sum():
        return _judge_shared(groups, shape, sizes, behaviour)
    is_amount = groups.is_whole and suggests_amount(groups.name)
    if (is_amount and (shape is not Shape.SERIAL or len(groups) <= MOST_EVEN_LEVELS)) or shape is Shape.PEAKED:
        return None
    if unit is None:
        is_numbering = shape is not Shape.SCALE or (sizes.max() == 1 and not are_years(groups.numbers))
        return Suspicion(True, "nearly every row has a value of its own", len(groups)) if is_numbering else None
    if shape is Shape.SCALE and sizes.max() > 1:
        return None
    is_sure = shape is Shape.SERIAL or not groups.is_whole
    is_sure &= unit.name not in found or found[unit.name].is_sure
    return Suspicion(is_sure, f"nearly every {unit.name} has a value of its own", len(groups))


def _judge_shared(groups: Groups, shape: Shape, sizes: Indices, behaviour: Behaviour) -> Suspicion | None:
    """From the strongest evidence to the weakest: crossed attributes, the values, even sizes, the name, the rest."""
    count, name, numbers, effective = len(groups), groups.name, groups.numbers, effective_levels(sizes)
    is_many, is_even = count > MANY_LEVELS, effective >= EVEN * count
    is_named_id, is_named_amount = _is_named_id(groups), groups.is_whole and suggests_amount(name)
    attributes = " and ".join(behaviour.attributes[:2])

    def suspect(is_sure: bool, otherwise: str = "") -> Suspicion:
        evidence = f"each of its {count:,} values has one {attributes}" if attributes else otherwise
        return Suspicion(is_sure, evidence, count)

    is_territory = count < MOST_TERRITORIES and mentions(name, TERRITORY)
    if behaviour.is_crossed and is_many and not is_territory and not (shape is Shape.SCALE and is_named_amount):
        return suspect(True)

    acts_as_unit = bool(attributes) or (behaviour.has_wave and is_even)
    is_dominated = sizes.max() > sizes.sum() / 2  # a follow-up question, or a count that is mostly nought
    is_from_one = numbers is not None and numbers[0] == 1 and numbers[-1] <= count / ONE_EACH
    is_in_runs = np.count_nonzero(np.diff(groups.codes[groups.codes >= 0])) < count / ONE_EACH
    is_numbering = is_even and ((is_many and is_from_one) or (shape is Shape.CODES and groups.is_sorted))
    is_cluster = is_numbering and behaviour.is_clustered
    if shape in (Shape.SCALE, Shape.PEAKED):
        is_numbered_in_turn = is_even and is_from_one and is_in_runs and not behaviour.is_smooth
        is_amount = (is_dominated or not attributes) and not is_numbered_in_turn
    else:
        is_midway = numbers is not None and not acts_as_unit and not is_in_runs and starts_midway(numbers)
        is_amount = shape is Shape.SERIAL and (is_midway or (is_named_amount and not attributes and not is_from_one))
    codes, few = as_short_codes(groups.levels), min(UNEVEN * count, MOST_EFFECTIVE_LEVELS)
    is_hierarchy = codes is not None and (is_decimal_tree(codes) or (behaviour.has_prefix and not is_even))
    is_ordinal = behaviour.is_smooth and count <= MOST_EVEN_LEVELS and not is_in_runs
    # Breeds lie within species, but so do firms within regions: only words, and very uneven ones, pass for a taxonomy.
    is_taxonomy = numbers is None and codes is None and not behaviour.is_crossed and effective <= few / 2
    is_classification = is_taxonomy or (not acts_as_unit and (is_hierarchy or is_ordinal or effective <= few))
    if (is_amount or is_classification) and not (is_named_id or is_cluster):
        return None

    if count > MOST_EVEN_LEVELS and is_even:
        return suspect(acts_as_unit, f"its {count:,} values hold about as many rows each")
    if is_named_id:
        return suspect(is_many and bool(attributes), f"it has {count:,} values and the name of an id")
    if is_named_amount or suggests_classification(name):
        return None
    if is_cluster or (not is_dominated and (behaviour.is_crossed or (is_even and acts_as_unit))):
        return suspect(False, f"its {count:,} values group the rows as clusters or a panel's units do")
    return suspect(False, f"it has {count:,} values, and nothing marks them as a classification") if is_many else None
