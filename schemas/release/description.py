"""The columns as a released file may describe itself. A label or a rule can name a level that was withheld."""

from collections.abc import Iterator

import polars as pl

from ...core.columns import Columns
from ...core.encoding import as_code
from ..rules.expressions import Node, Token, Tree, column_name
from ..rules.parser import Rule
from ..spec.columns import Column


def as_released(table: pl.DataFrame, columns: Columns) -> dict[str, Column]:
    """Only codes that are in the file keep their labels, and only rules that name no other are kept."""
    present = {
        series.name: set() if columns[series.name].identifies else set(as_code(series.drop_nulls().unique()))
        for series in table
        if columns[series.name].is_category or columns[series.name].labels
    }

    def is_safe(text: str) -> bool:
        return all(
            literal.text in present[name] or literal.text in {code.lstrip("0") or "0" for code in present[name]}
            for name, literal in _named_values(Rule(text).tree)
            if name in present and columns[name].is_category
        )

    def described(column: Column, codes: set[str]) -> Column:
        kept = {
            "labels": {code: label for code, label in column.labels.items() if code in codes},
            "levels": column.levels and [level for level in column.levels if level in codes],
            "missing_codes": [code for code in column.missing_codes if code in codes],
            "rules": list(filter(is_safe, column.rules)),
            "skip_if": column.skip_if if column.skip_if and is_safe(column.skip_if) else None,
        }
        return column.model_copy(update=kept)

    return {name: described(columns[name], present.get(name, set())) for name in table.columns}


def _named_values(tree: Tree) -> Iterator[tuple[str, Token]]:
    """Each column that is compared with a number or text, and that value."""
    if isinstance(tree, Node):
        names = [name for part in tree.parts if (name := column_name(part))]
        for part in tree.parts:
            yield from _named_values(part)
            if isinstance(part, Token) and part.kind != "column":
                yield from ((name, part) for name in names)
