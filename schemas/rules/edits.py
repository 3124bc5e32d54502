"""Edit rules: what every released row must meet. A skip is one of them."""

from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from ...core.columns import Columns, modelled
from .expressions import Node, Reader, Token, Types


@dataclass(frozen=True)
class Edit:
    column: str
    """The column that the rule is listed under. It gives way first when a row is repaired."""
    name: str
    """The rule's place in the spec. Its text is never shown, as it may name a level."""
    tree: Node
    reader: Reader

    @property
    def broken(self) -> pl.Expr:
        """A rule is broken only where it is known to be false."""
        return ~self.reader.truth(self.tree).fill_null(True)


def find_edits(columns: Columns, types: Types, answered: Collection[str] = ()) -> list[Edit]:
    """The rules that a table with these columns can be held to. An `answered` column is empty only where skipped."""
    codes = {name: column.non_amounts for name, column in columns.items()}
    edits = []
    for name, column in columns.items():
        decimals = 0 if column.type == "integer" else column.decimals
        reader = Reader(types, codes, 0.0 if decimals is None else 0.5 * 10.0**-decimals)
        edits += [Edit(name, f"rule {n}", rule.tree, reader) for n, rule in enumerate(column.edit_rules, 1)]
        if skip := column.skip_rule:
            is_empty = Node("empty", (Token("column", name, 0),))
            edits.append(Edit(name, "`skip_if`", Node("if", (skip.tree, is_empty)), Reader(types, codes)))
            if name in answered:
                asked = Node("if", (Node("not", (skip.tree,)), Node("not", (is_empty,))))
                edits.append(Edit(name, "a blank outside its skip", asked, Reader(types, codes)))
    return [edit for edit in edits if {edit.column, *edit.tree.columns} <= set(types)]


def nested_columns(columns: Columns) -> list[tuple[str, str]]:
    """The fine and the coarse column of each `within` rule on released columns."""
    trees = [rule.tree for column in columns.values() for rule in column.edit_rules if rule.tree.verb == "within"]
    return [
        (fine, coarse) for fine, coarse in (tree.columns for tree in trees) if {fine, coarse} <= {*modelled(columns)}
    ]
