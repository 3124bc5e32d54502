"""What a column of text holds: numbers, dates or labels, and how they are spelt. Where that is open, it asks."""

from typing import Any

import polars as pl

from ...core.errors import InputError
from ..parsing.cells import tidy_text
from ..parsing.dates import read_temporal
from ..parsing.numbers import narrow, plain_numbers
from ..spec.source import Source
from . import names
from .codes import is_coded, is_numbered_list

NO_VALUE = (
    r"(?i)^(?:[-.?*_/:…‥－―—–・＊]+|n|x|na|n/a|n\.a\.?|(?:[0-9]+[.,])?nan|nat|null|nil|none|missing|\\n|\.[a-z]"
    r"|#(?:n/a|null!|div/0!|value!|ref!|num!|name\?))$"
)
"""Spellings of an empty cell among numbers or dates. Among labels only ? is one: NA may be Namibia."""
PADDED_CODE = r"^[+-]?0[0-9]|^[0-9]{16,}$|^\+[0-9]{8,}$"
CODE_LIKE_A_NUMBER = r"^(?:[0-9]{1,3}-|\([0-9]{1,3}\)|[0-9]+E[0-9]+)$"
"""Among few values, 85- is the top age band, (1) an answer and 1E5 a code."""
SHORT_DATE = r"^[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{2}"
LIKE_A_MOMENT = r"^(?:[0-9]{1,4}[-/.:年][0-9 ]|[0-9]{1,2}[-/. ]*[A-Za-z]{3}|[A-Za-z]{3,9}\.? [0-9])"


class Ambiguous(InputError):
    """The cells seen can be read in two ways."""


def spellings(cells: pl.Series) -> pl.Series:
    """The distinct cells that are neither empty nor a sign for empty."""
    distinct = narrow(tidy_text(cells.unique()).drop_nulls())
    return distinct.filter(~distinct.str.contains(NO_VALUE))


def settle_decimal(columns: list[pl.Series], source: Source) -> Source:
    """Finds the decimal mark from the spellings in columns that may hold numbers."""
    if source.decimal:
        return source
    votes, open_columns = {"point": 0.0, "comma": 0.0}, []
    for cells in columns:
        marked = cells.filter(cells.str.contains("[.,]")).head(5000)
        point, comma = plain_numbers(marked, "point").is_not_null(), plain_numbers(marked, "comma").is_not_null()
        if marked.is_empty() or (point | comma).sum() < 0.9 * len(marked):
            continue
        if point.sum() != comma.sum():
            votes["point" if point.sum() > comma.sum() else "comma"] += 1
        elif source.delimiter == ";" or marked.str.contains(",").any():
            open_columns.append(cells.name)
        else:
            votes["point"] += 1e-5  # 1.234 among commas or tabs is a decimal, unless any column shows otherwise
    if open_columns and max(votes.values()) < 1:
        raise Ambiguous(
            f"{', '.join(open_columns)}: numbers such as 1,234 or 1.234 can be read with a decimal mark or with a "
            "thousands separator, and no other cell settles it. Set source.decimal to point or comma."
        )
    if not any(votes.values()):
        return source
    is_comma = votes["comma"] > votes["point"] or (votes["comma"] == votes["point"] and source.delimiter == ";")
    return source.settled(decimal="comma" if is_comma else "point")


def settle_dates(columns: list[pl.Series], source: Source) -> Source:
    """Finds whether day or month comes first from the spellings in columns that may hold dates."""
    orders, open_columns = set(), []
    for cells in columns:
        short = cells.filter(cells.str.contains(SHORT_DATE))
        if len(short) <= len(cells) / 2:
            continue
        trial = source.settled(first_year=source.first_year or 1950)
        unread = {
            order: read_temporal(short, "datetime", trial.settled(date_order=order)).null_count()
            for order in ("day-first", "month-first")
        }
        if min(unread.values()) > len(short) / 10:
            continue
        if not source.first_year and not short.str.contains(SHORT_DATE + "[0-9]{2}").all():
            raise Ambiguous(
                f"{cells.name}: years have two digits, so their century is open. Set source.first_year to the earliest "
                "year that they can mean, such as 1930."
            )
        if len(set(unread.values())) == 1:
            open_columns.append(cells.name)
        else:
            orders.add(min(unread, key=unread.__getitem__))
    if source.date_order or not (orders or open_columns):
        return source
    if len(orders) == 1:
        return source.settled(date_order=orders.pop())
    if orders:
        raise InputError("Some columns have the day first and others the month. Give each its `format` in the spec.")
    raise Ambiguous(
        f"{', '.join(open_columns)}: dates such as 01/02/2020 can be read day first or month first, and no cell "
        "settles it. Set source.date_order to day-first or month-first."
    )


def draft_type(cells: pl.Series, source: Source) -> dict[str, Any]:
    """The `type`, `empty` and `decimals` of a column of text."""
    cells = tidy_text(cells).drop_nulls()
    tally = cells.alias("cell").value_counts().sort("count", "cell", descending=[True, False])
    is_sign = tally["cell"].str.contains(NO_VALUE)
    signs, filled = tally.filter(is_sign)["cell"].to_list(), tally.filter(~is_sign)
    as_labels = {"type": "category", "empty": [sign for sign in signs if sign == "?"]}
    if filled.is_empty():
        return as_labels
    text = narrow(filled["cell"])
    is_id = names.mentions(cells.name, names.IDENTIFIER + "|code|zip|postcode")

    def holds(values: pl.Series) -> bool:
        """A few strays among numbers are errors to report. They must not turn an income into a label."""
        strays = filled["count"].filter(values.is_null()).sum()
        is_varied = filled.height > len(cells) / 2
        is_few = strays <= max(len(cells) / 10, 1) and (
            filled.height > 2 if is_varied else strays < 5 and filled.height > 10
        )
        return strays == 0 or (is_few and not is_id)

    if holds(plain := plain_numbers(text, source.decimal)):
        is_answer = filled.height <= 10 and any(sign.lower() == "none" for sign in signs)
        if is_answer or (filled.height <= 150 and text.str.contains(CODE_LIKE_A_NUMBER).any()):
            return as_labels
        is_padded_amount = source.format == "fixed" and filled.height > 60 and not is_id
        is_padded = plain.str.contains(PADDED_CODE).any() and not plain.str.contains(".", literal=True).any()
        if is_padded and not is_padded_amount:
            return {"type": "category", "empty": [sign for sign in signs if not sign.isalpha() or sign == "N"]}
        return {"empty": signs} | _number_type(cells, text, plain.drop_nulls())
    if text.str.contains(LIKE_A_MOMENT).sum() >= 0.9 * len(text):
        for kind in ("date", "datetime", "time"):
            values = read_temporal(text, kind, source)
            if holds(values) and (kind != "date" or values.equals(read_temporal(text, "datetime", source).dt.date())):
                return {"type": kind, "empty": signs}
    return as_labels


def _number_type(cells: pl.Series, text: pl.Series, plain: pl.Series) -> dict[str, Any]:
    if not plain.cast(pl.Int64, strict=False).has_nulls():
        observed = cells.cast(pl.Int64, strict=False).drop_nulls()
        is_code = text.str.contains("^[0-9]+$").all() and (is_numbered_list(observed) or is_coded(observed))
        return {"type": "category" if is_code else "integer"}
    places = plain.str.extract(r"\.([0-9]*)$").str.len_bytes().fill_null(0)
    is_fixed = places.n_unique() == 1 and 0 < places[0] <= 15 and not plain.str.contains("[eE]").any()
    return {"type": "number", "decimals": places[0] if is_fixed else None}
