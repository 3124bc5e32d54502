"""The rule language: conditions on one row. A rule is parsed into a tree, and never run as code.

rule       = "if" condition "then" condition | column "within" column | condition
condition  = tests joined by "and", "or", "not" and brackets
test       = value ("=" | "!=" | "<" | "<=" | ">" | ">=") value
           | value ["not"] "in" "[" value, ... "]"
           | "[" value, ... "]" ["not"] "in" "[" "[" value, ... "]", ... "]"
           | value "is" ["not"] "empty"
value      = number | 'text' | column | `column with spaces` | function "(" value, ... ")"
           | values joined by + - * / ^ and brackets
"""

import re
from collections.abc import Callable

import polars as pl

from .expressions import COMPARISONS, CONDITIONS, FUNCTIONS, Node, Reader, Token, Tree, Types

LONGEST_RULE = 20_000
DEEPEST_NESTING = 30
"""Both are far beyond a rule that a person writes. The parser recurses, and must stay within Python's limit."""
KEYWORDS = {"and", "or", "not", "in", "is", "empty", "if", "then", "within"}
BARE_NAME = r"[^\W\d][\w.]*"
TOKEN = re.compile(
    rf"""(?P<number>\d+(?:\.\d+)?)|(?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*")|(?P<quoted>`(?:[^`]|``)+`)"""
    rf"""|(?P<column>{BARE_NAME})|(?P<symbol>[=!<>]=|[-=<>()\[\],~+:*/^])|(?P<stray>\S)"""
)


class Rule:
    """A parsed rule. Bad text raises ValueError, which names the position and never repeats the text."""

    def __init__(self, text: str) -> None:
        if len(text) > LONGEST_RULE:
            raise ValueError(f"a rule may have at most {LONGEST_RULE:,} characters")
        self.tree = _Parser(tokenize(text)).whole_rule()
        self.columns = self.tree.columns

    def holds(self, types: Types) -> pl.Expr:
        """True on the rows where the rule is known to be true, in a table with these column types."""
        return Reader(types).truth(self.tree).fill_null(False)


def quote_name(name: str) -> str:
    """A column's name as a rule must spell it."""
    is_bare = re.fullmatch(BARE_NAME, name) and name not in KEYWORDS
    return name if is_bare else "`" + name.replace("`", "``") + "`"


def tokenize(text: str) -> list[Token]:
    tokens = []
    for match in TOKEN.finditer(text):
        kind, word = match.lastgroup or "stray", match.group()
        if kind in ("text", "quoted"):
            kind, word = "text" if kind == "text" else "column", word[1:-1].replace(word[0] * 2, word[0])
        elif word in KEYWORDS:
            kind = "symbol"
        tokens.append(Token(kind, word, match.start() + 1))
    return [*tokens, Token("end", "", len(text) + 1)]


class _Parser:
    """Recursive descent, from the loosest operator to the tightest."""

    def __init__(self, tokens: list[Token]) -> None:
        self._ahead, self._depth = tokens[::-1], 0

    def whole_rule(self) -> Node:
        match self._ahead[::-1]:
            case [Token("column") as fine, Token("symbol", "within"), Token("column") as coarse, Token("end")]:
                return Node("within", (fine, coarse))
        if self._take("if"):
            condition = self._condition(self._any())
            self._require("then")
            rule = Node("if", (condition, self._condition(self._any())))
        else:
            rule = self._condition(self._any())
        if self._ahead[-1].kind != "end":
            raise self._expected("and, or, or the end of the rule")
        return rule

    def _any(self) -> Tree:
        return self._joined("or", lambda: self._joined("and", self._negation))

    def _joined(self, verb: str, part: Callable[[], Tree]) -> Tree:
        parts = [part()]
        while self._take(verb):
            parts.append(part())
        return Node(verb, tuple(map(self._condition, parts))) if len(parts) > 1 else parts[0]

    def _negation(self) -> Tree:
        return Node("not", (self._condition(self._deeper(self._negation)),)) if self._take("not") else self._test()

    def _test(self) -> Tree:
        if self._ahead[-1][:2] == ("symbol", "["):
            return self._among(self._values(), self._values)
        left = self._sum()
        if comparison := self._take(*COMPARISONS):
            return Node(comparison.replace("==", "="), (self._value(left), self._value(self._sum())))
        if self._take("is"):
            negated, test = self._take("not"), Node("empty", (self._value(left),))
            self._require("empty")
            return Node("not", (test,)) if negated else test
        if self._ahead[-1][:2] in (("symbol", "in"), ("symbol", "not")):
            return self._among([self._value(left)], lambda: [self._value(self._sum())])
        return left

    def _among(self, left: list[Tree], option: Callable[[], list[Tree]]) -> Node:
        negated, options = self._take("not"), []
        self._require("in", "[")
        while not options or self._take(","):
            if len(values := option()) != len(left):
                raise self._expected(f"{len(left)} values in each combination")
            options.append(Node("and", tuple(Node("=", pair) for pair in zip(left, values, strict=True))))
        self._require("]")
        return Node("not", (Node("or", tuple(options)),)) if negated else Node("or", tuple(options))

    def _values(self, opening: str = "[", closing: str = "]") -> list[Tree]:
        self._require(opening)
        values = []
        while not values or self._take(","):
            values.append(self._value(self._deeper(self._sum)))
        self._require(closing)
        return values

    def _sum(self) -> Tree:
        return self._chain("+", "-", lambda: self._chain("*", "/", self._power))

    def _chain(self, verb: str, inverse: str, part: Callable[[], Tree]) -> Tree:
        """A flat list, in which what is subtracted or divided by is wrapped in its own operator."""
        parts = [part()]
        while symbol := self._take(verb, inverse):
            parts.append(part() if symbol == verb else Node(inverse, (self._value(part()),)))
        return Node(verb, tuple(map(self._value, parts))) if len(parts) > 1 else parts[0]

    def _power(self) -> Tree:
        if self._take("-"):
            inner = self._value(self._deeper(self._power))
            if isinstance(inner, Token) and inner.kind == "number" and not inner.text.startswith("-"):
                return inner._replace(text="-" + inner.text)
            return Node("-", (inner,))
        base = self._atom()
        return Node("^", (self._value(base), self._value(self._deeper(self._power)))) if self._take("^") else base

    def _atom(self) -> Tree:
        if self._take("("):
            inner = self._deeper(self._any)
            self._require(")")
            return inner
        if self._ahead[-1].kind not in ("number", "text", "column"):
            raise self._expected("a column, a number or text in quotes")
        token = self._ahead.pop()
        if token.kind != "column" or self._ahead[-1][:2] != ("symbol", "("):
            return token
        if token.text not in FUNCTIONS or len(arguments := self._values("(", ")")) != FUNCTIONS[token.text]:
            raise self._expected("one of abs(x), floor(x), log(x), round(x), year(date) and years(from, to)")
        return Node(token.text, tuple(arguments))

    def _deeper(self, part: Callable[[], Tree]) -> Tree:
        self._depth += 1
        if self._depth > DEEPEST_NESTING:
            raise ValueError(f"a rule may nest at most {DEEPEST_NESTING} deep")
        inner = part()
        self._depth -= 1
        return inner

    def _condition(self, tree: Tree) -> Node:
        if not isinstance(tree, Node) or tree.verb not in CONDITIONS:
            raise self._expected("a comparison such as <, in [...] or is empty")
        return tree

    def _value(self, tree: Tree) -> Tree:
        if isinstance(tree, Node) and tree.verb in CONDITIONS:
            raise self._expected("a value before this, not a condition")
        return tree

    def _take(self, *symbols: str) -> str | None:
        token = self._ahead[-1]
        return self._ahead.pop().text if token.kind == "symbol" and token.text in symbols else None

    def _require(self, *symbols: str) -> None:
        for symbol in symbols:
            if not self._take(symbol):
                raise self._expected(symbol)

    def _expected(self, what: str) -> ValueError:
        return ValueError(f"the rule cannot be read at character {self._ahead[-1].position}: expected {what}")
