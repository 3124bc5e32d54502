"""A parsed rule as a Polars expression.

A comparison with an empty cell is unknown, as in SQL. So is arithmetic on a special code, or its place in an order.
In arithmetic, dates and times count in days.
"""

import math
import operator
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import reduce
from typing import NamedTuple

import polars as pl

COMPARISONS = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
CONDITIONS = {*COMPARISONS, "and", "or", "not", "empty"}
FUNCTIONS = {"abs": 1, "floor": 1, "log": 1, "round": 1, "year": 1, "years": 2}
"""Each with its number of arguments."""
SECONDS_IN_A_DAY = 86_400
EPOCH = datetime(1970, 1, 1)

Types = Mapping[str, pl.DataType]


class Token(NamedTuple):
    kind: str
    text: str
    position: int


@dataclass(frozen=True)
class Node:
    verb: str
    parts: tuple["Node | Token", ...]

    @property
    def columns(self) -> list[str]:
        found = (
            part.columns if isinstance(part, Node) else [part.text] * (part.kind == "column") for part in self.parts
        )
        return list(dict.fromkeys(name for names in found for name in names))


Tree = Node | Token


def column_name(tree: Tree) -> str | None:
    return tree.text if isinstance(tree, Token) and tree.kind == "column" else None


def ticks_in_a_day(dtype: pl.DataType) -> float:
    """How many of a type's stored steps make one of the units that arithmetic counts in."""
    unit = "ns" if dtype == pl.Time else getattr(dtype, "time_unit", None)
    return SECONDS_IN_A_DAY * {"ms": 1e3, "us": 1e6, "ns": 1e9}[unit] if unit else 1.0


@dataclass(frozen=True)
class Reader:
    types: Types
    special_codes: Mapping[str, Sequence[float]] = field(default_factory=dict)
    rounding: float = 0.0
    """How far a stored value may lie from a computed one that it equals."""

    def truth(self, node: Tree) -> pl.Expr:
        """True, false, or null where it is unknown."""
        assert isinstance(node, Node)
        match node.verb:
            case "or":
                return pl.any_horizontal(map(self.truth, node.parts))
            case "and":
                return pl.all_horizontal(map(self.truth, node.parts))
            case "not":
                return ~self.truth(node.parts[0])
            case "empty":
                return self.stored(node.parts[0]).is_null()
            case "if":
                return ~self.truth(node.parts[0]).fill_null(False) | self.truth(node.parts[1])
            case "within":
                fine, coarse = map(self.stored, node.parts)
                return pl.when(fine.is_not_null()).then(coarse == coarse.drop_nulls().mode().sort().first().over(fine))
        return self._compared(node.verb, *node.parts)

    def stored(self, tree: Tree) -> pl.Expr:
        """A column or text as it is, and anything else as an amount."""
        if name := column_name(tree):
            return pl.nth(list(self.types).index(name))  # pl.col would take some names for patterns
        return pl.lit(tree.text) if isinstance(tree, Token) and tree.kind == "text" else self.amount(tree)

    def amount(self, tree: Tree) -> pl.Expr:
        if isinstance(tree, Token):
            number, codes = self._number(tree), self.special_codes.get(column_name(tree) or "")
            return pl.when(~number.is_in(list(codes))).then(number) if codes else number
        parts = [self.amount(part) for part in tree.parts]
        match tree.verb:
            case "+" | "*" | "^":
                value = reduce({"+": operator.add, "*": operator.mul, "^": operator.pow}[tree.verb], parts)
            case "-":
                value = -parts[0]
            case "/":
                value = 1 / parts[0]
            case "abs":
                value = parts[0].abs()
            case "log":
                value = parts[0].log()
            case "floor" | "round":
                value = (parts[0] + (0.5 if tree.verb == "round" else 0) + 1e-9).floor()
            case "year":
                value = _date(parts[0]).dt.year()
            case _:  # whole years from one date to another
                start, end = (_date(part).dt for part in parts)
                early = (end.month() < start.month()) | ((end.month() == start.month()) & (end.day() < start.day()))
                value = end.year() - start.year() - early.cast(pl.Int32)
        value = value.cast(pl.Float64)
        return value.replace([math.inf, -math.inf], None).fill_nan(None) if tree.verb in ("/", "^", "log") else value

    def _compared(self, verb: str, left: Tree, right: Tree) -> pl.Expr:
        compare = COMPARISONS[verb]
        if isinstance(left, Token) and isinstance(right, Token):
            if not any(map(self._is_numeric, (left, right))):
                return compare(self.stored(left).cast(pl.String), self.stored(right).cast(pl.String))
            side = self._number if verb in ("=", "!=") else self.amount
            return compare(side(left), side(right))
        ours, theirs = self.amount(left), self.amount(right)
        is_single = any(self.types[name] == pl.Float32 for name in Node(verb, (left, right)).columns)
        slack = (1e-6 if is_single else 1e-12) * (ours.abs() + theirs.abs()) + 1e-9
        is_level = (ours - theirs).abs() <= slack + (self.rounding if verb in ("=", "!=") else 0)
        return compare(pl.when(is_level).then(0.0).otherwise(ours - theirs), 0)

    def _is_numeric(self, token: Token) -> bool:
        """Dates are ordered as numbers, and text that meets one is read as a date."""
        dtype = self.types[token.text] if token.kind == "column" else pl.String()
        return token.kind == "number" or dtype.is_numeric() or dtype.is_temporal()

    def _number(self, token: Token) -> pl.Expr:
        """A code such as "01" is the number 1."""
        if token.kind != "column":
            return pl.lit(_literal(token.text), pl.Float64)
        cell, dtype = self.stored(token), self.types[token.text]
        if dtype.is_temporal():
            return cell.to_physical().cast(pl.Float64) / ticks_in_a_day(dtype)
        is_exact = dtype.is_integer() or dtype in (pl.Float64, pl.Boolean)
        return (cell if is_exact else cell.cast(pl.String)).cast(pl.Float64, strict=False)


def _date(days: pl.Expr) -> pl.Expr:
    return days.floor().cast(pl.Int32, strict=False).cast(pl.Date)


def _literal(text: str) -> float | None:
    """A number, or an ISO date or time in days."""
    with suppress(ValueError):
        return float(text)
    with suppress(ValueError):
        return (datetime.fromisoformat(text).replace(tzinfo=None) - EPOCH) / timedelta(days=1)
    with suppress(ValueError, TypeError):
        return (datetime.fromisoformat(f"1970-01-01 {text}") - EPOCH) / timedelta(days=1)
    return None
