"""Regression formulas such as `log(income) ~ age + sex * region`. They are parsed here and never run as code."""

import re
from itertools import combinations, groupby
from typing import NamedTuple, Self

from .parser import Token, tokenize

FUNCTIONS = {"log", "C"}
MOST_CROSSED = 4
"""The number of terms doubles with each column that is crossed."""
USAGE = (
    "write a formula as y ~ a + b, with a:b or a * b for interactions, log(a), C(a), I(a**2), "
    "and `backticks` round odd names"
)


class Factor(NamedTuple):
    column: str
    function: str = ""
    """`log`, or `C` for a number taken as a category."""

    def __str__(self) -> str:
        return f"{self.function}({self.column})" if self.function else self.column


class Formula(NamedTuple):
    response: Factor
    terms: list[tuple[Factor, ...]]

    @classmethod
    def parse(cls, text: str) -> Self:
        sides = _split(tokenize(re.sub(r"\*\*(?=\s*\d\s*\))", "^", text))[:-1], "~")
        if len(sides) != 2:
            raise ValueError(USAGE)
        terms = []
        for part in _split(sides[1], "+"):
            crossed = [sum(map(_power, _split(product, ":")), ()) for product in _split(part, "*")]
            if len(crossed) > MOST_CROSSED:
                raise ValueError(f"a formula may cross at most {MOST_CROSSED} columns")
            terms += [sum(some, ()) for size in range(len(crossed)) for some in combinations(crossed, size + 1)]
        return cls(_factor(sides[0]), list(dict.fromkeys(terms)))

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([self.response.column, *(factor.column for term in self.terms for factor in term)]))


def _split(tokens: list[Token], symbol: str) -> list[list[Token]]:
    runs = [(cuts, list(run)) for cuts, run in groupby(tokens, lambda token: token[:2] == ("symbol", symbol))]
    if not runs or runs[0][0] or runs[-1][0] or any(cuts and len(run) > 1 for cuts, run in runs):
        raise ValueError(USAGE)
    return [run for cuts, run in runs if not cuts]


def _power(tokens: list[Token]) -> tuple[Factor, ...]:
    """A square or a cube is a factor crossed with itself."""
    match [token[:2] for token in tokens]:
        case [("column", "I"), ("symbol", "("), *_, ("symbol", "^"), ("number", "2" | "3" as power), ("symbol", ")")]:
            return (_factor(tokens[2:-3]),) * int(power)
    return (_factor(tokens),)


def _factor(tokens: list[Token]) -> Factor:
    match [token[:2] for token in tokens]:
        case [("column", name)]:
            return Factor(name)
        case [("column", function), ("symbol", "("), ("column", name), ("symbol", ")")] if function in FUNCTIONS:
            return Factor(name, function)
    raise ValueError(USAGE)
