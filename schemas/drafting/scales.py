"""Finds the ordinal columns, and their codes for no answer.

Numbers alone do not show a scale, as 1 to 5 may be regions or children. A column without further evidence stays a
category or an integer, and its values keep their order in the models all the same.
"""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from ...core.columns import Columns, modelled
from ...core.encoding import as_code
from ...core.scales import FEWEST_POINTS, MOST_READ, as_numbers, labelled_order, numbered, scale_of
from ...core.wordings import is_no_answer
from ..spec.columns import Column
from . import names
from .batteries import Item, find_batteries
from .holders import FEWEST_HOLDERS, holders
from .names import mentions

ROWS_JUDGED = 5_000
MOST_NUMBERS = 25  # eleven points, and every code that a survey puts beside them
TOPS = {0: (3, 4, 5, 6, 10), 1: (3, 4, 5, 6, 7, 9, 10, 11), 2: (5, 6, 7, 10)}
"""Where a scale ends, by the lowest answer given. 0 to 7 is the days of a week."""
THIN_TAIL = 0.005
OPEN_END = re.compile(r"[0-9] ?(?:\+|or more|and (?:over|more|above))", re.IGNORECASE)
"""The label of a top-coded count."""


def find_scales(table: pl.DataFrame, columns: Columns) -> dict[str, Column]:
    """The columns that become ordinal, or that are and gain codes for no answer."""
    sample = table.sample(ROWS_JUDGED, seed=0) if table.height > ROWS_JUDGED else table
    computed = _in_arithmetic(columns)
    found, unsure, items = {}, {}, {}
    for name in modelled(columns):
        column = columns[name]
        if column.role == "weight" or name in computed or not (codes := _codes(table[name], sample[name], column)):
            continue
        column = _as_category(column)
        points = [codes[place] for place in scale_of(codes, column)]
        beside = [code for code in codes if code not in points and code not in column.missing_codes]
        if not points or (column.type == "ordinal" and column.levels):
            continue
        if np.isnan(as_numbers(codes)).any():
            if _are_worded(points, beside, column) and not _rare(table, columns, name) - {*column.missing_codes}:
                found[name] = _as_ordinal(column, points, beside)
            continue
        item = _item(sample[name], points)
        is_sure = column.type == "ordinal" or _are_labelled(points, column)
        if is_sure or (item and _may_be_a_scale(name)):
            # A code that few hold is not quoted. `scale_of` keeps it off the scale by its spelling or its label.
            rare = _rare(table, columns, name) if beside else set()
            unsure[name] = _as_ordinal(column, None, [code for code in beside if code not in rare])
            has_list = all(column.labels.get(code, code) != code for code in points)  # in words that are no scale's
            if is_sure or (item and not has_list and _speaks_for_itself(name, item)):
                found[name] = unsure[name]
            items |= {name: item} if item else {}
    return found | {name: unsure[name] for name in find_batteries(table.columns, items)}


def _in_arithmetic(columns: Columns) -> set[str]:
    """The items of a total score stay numbers, so that they go on adding up."""
    rules = (rule for column in columns.values() for rule in column.edit_rules if rule.tree.verb != "within")
    return {name for rule in rules for name in rule.columns if columns[name].is_number}


def _codes(series: pl.Series, sample: pl.Series, column: Column) -> list[str]:
    """All of a column's values, if they are few. The sample turns most columns down cheaply."""
    most = MOST_NUMBERS if column.is_number else MOST_READ
    if not (column.is_number or column.is_category) or sample.n_unique() > most:
        return []
    codes = as_code(series.drop_nulls().unique()).sort().to_list()
    is_whole = not column.is_number or not (as_numbers(codes) % 1).any()
    return codes if len(codes) <= most and is_whole else []


def _rare(table: pl.DataFrame, columns: Columns, name: str) -> set[str]:
    return set(as_code(holders(table, columns, name).filter(pl.col("units") < FEWEST_HOLDERS)["value"]))


def _as_category(column: Column) -> Column:
    if column.is_category:
        return column
    codes = [f"{code:.15g}" for code in column.special_codes]
    return column.model_copy(update={"type": "category", "missing_codes": codes, "special_codes": [], "decimals": None})


def _as_ordinal(column: Column, levels: list[str] | None, codes: list[str]) -> Column:
    missing = [*column.missing_codes, *codes]
    missing = [missing[place] for place in np.argsort(as_numbers(missing), kind="stable")]
    return column.model_copy(update={"type": "ordinal", "levels": levels, "missing_codes": missing})


def _are_worded(points: list[str], beside: list[str], column: Column) -> bool:
    """Text whose every level is on the scale, or says that there is no answer. `1. White` is numbered, but no scale."""
    if words := numbered([*points, *beside]):
        labels = list(words.values())
        if all(map(is_no_answer, labels[len(points) :])) and _read_as_scale(labels[: len(points)]):
            return True
    labels = [column.labels.get(code, code) for code in [*points, *beside]]
    return len(labelled_order(labels[: len(points)])) == len(points) and all(map(is_no_answer, labels[len(points) :]))


def _are_labelled(points: list[str], column: Column) -> bool:
    labels = [column.labels.get(code, "") for code in points]
    is_count = bool(OPEN_END.search(labels[-1])) and not any(labels[1:-1])
    return not is_count and _read_as_scale(labels)


def _read_as_scale(labels: Sequence[str]) -> bool:
    """In the order of their codes: the labels rise or fall, or they anchor the ends and leave most points bare."""
    order = labelled_order(labels)
    if order and order in (sorted(order), sorted(order, reverse=True)) and {0, len(labels) - 1} <= set(order):
        return True
    has_words = [any(map(str.isalpha, label)) for label in labels]
    return has_words[0] and has_words[-1] and sum(has_words[1:-1]) <= 1 and len(labels) > FEWEST_POINTS + 1


def _item(sample: pl.Series, points: list[str]) -> Item | None:
    """None unless the points are whole steps over one of the usual ranges. One may have gone unused."""
    values = as_numbers(points)
    low, high = int(values[0]), int(values[-1])
    is_usual = high in TOPS.get(low, ()) or (low == -high and 2 <= high <= 5)
    if not is_usual or (values % 1).any() or len(values) < high - low:
        return None
    places = dict(zip(points, (values - low).astype(int).tolist(), strict=True))
    answers = as_code(sample).replace_strict(places, default=-1, return_dtype=pl.Int64).fill_null(-1).to_numpy()
    shares = np.bincount(answers[answers >= 0], minlength=high - low + 1) / max(1, (answers >= 0).sum())
    is_low = shares[: len(shares) // 2].sum() > 0.5
    # The last value is left out of the fall, since a count may be top-coded.
    falls = (np.diff(shares[shares.argmax() : -1]) < THIN_TAIL).all() and shares.argmax() < len(shares) / 4
    return Item(low, high, answers, bool(low == 0 and is_low and (falls or shares[-1] < THIN_TAIL)))


def _may_be_a_scale(name: str) -> bool:
    is_item_number = re.fullmatch(r"[A-Za-z][0-9]+", name)  # N1 is no number of anything
    is_count = not is_item_number and mentions(name, f"{names.COUNT}|{names.TALLY}")
    is_list = mentions(name, f"{names.CLASSIFICATION}|{names.NOMINAL}") and not mentions(name, names.ATTITUDE)
    return not is_count and not is_list


def _speaks_for_itself(name: str, item: Item) -> bool:
    """Nobody numbers a list from -3 to 3, and few do from 0 to 10."""
    if item.is_like_a_count:
        return False
    return item.low < 0 or (item.low, item.high) == (0, 10) or mentions(name, names.ATTITUDE)
