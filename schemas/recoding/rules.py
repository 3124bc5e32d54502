"""The source's skips and edit rules, restated for a recoded table: `age < 15` becomes `age = 'under 15'`."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from ...core.columns import Columns
from ...core.errors import InputError
from ..rules.edits import find_edits
from ..rules.expressions import COMPARISONS, Node, Reader, Token, Tree
from ..rules.parser import LONGEST_RULE, Rule
from ..rules.skips import skipped
from ..rules.spelling import spell_rule
from ..spec.columns import Column
from ..spec.masking import Masks


@dataclass(frozen=True)
class Restatement:
    """Both tables have the same rows, all of which meet the source's rules."""

    source: pl.DataFrame
    source_columns: Columns
    recoded: pl.DataFrame
    columns: Columns
    mask: Masks

    def of(self, name: str) -> tuple[Column, list[str]]:
        """The column with the rules that hold after recoding, and notes on the others."""
        column = self.columns[name]
        rules = [new for text in column.rules if (new := self._holding(name, text, is_skip=False))]
        skip = column.skip_if and self._holding(name, column.skip_if, is_skip=True)
        restated, notes = column.model_copy(update={"rules": rules, "skip_if": skip}), []
        if lost := len(column.rules) - len(rules):
            notes.append(f"{name}: {lost} of its edit rules held in the source, but cannot once it is masked.")
        masked = [other for other in column.skip_rule.columns if other in self.mask] if column.skip_rule else []
        if masked and not self._skips_the_same(name, restated):
            problem = f"{name}: the mask of {', '.join(masked)} hides where its `skip_if` applies"
            if column.imputes_blanks:
                raise InputError(
                    f"{problem}, so skipped cells would be imputed. Let a band or a group end where the skip does, "
                    f"or remove `nonresponse` from {name}."
                )
            notes.append(f"{problem}, so some skipped cells are synthesized as ordinary blanks.")
        return restated, notes

    def _holding(self, name: str, text: str, is_skip: bool) -> str | None:
        """The rule in the new levels, if it can be put so and no recoded row breaks it."""
        rule = Rule(text)
        if not self.mask.keys() & rule.columns:
            return text
        if (tree := self._in_new_levels(rule.tree, is_skip)) is None:
            return None
        text = text if tree == rule.tree else spell_rule(tree)
        alone = {"skip_if": text} if is_skip else {"rules": [text]}
        if len(text) > LONGEST_RULE:
            return None
        [edit] = find_edits(_only(self.columns, name, alone), self.recoded.schema)
        return None if self.recoded.select(edit.broken.any()).item() else text

    def _in_new_levels(self, tree: Tree, is_skip: bool = False) -> Tree | None:
        """A skip may lose some of its alternatives: it then covers fewer rows, and is still true."""
        assert isinstance(tree, Node)
        levelled = [name for name in tree.columns if name in self.mask and self.mask[name].makes_levels]
        if not levelled or tree.verb in ("empty", "within"):
            return tree
        if len(tree.columns) == 1 and not _asks_for_blanks(tree):
            return self._levels_where(tree, levelled[0])
        if tree.verb in COMPARISONS:
            return None
        parts = [self._in_new_levels(part) for part in tree.parts]
        known = tuple(part for part in parts if part is not None)
        is_enough = len(known) == len(parts) or (known and is_skip and tree.verb == "or")
        return Node(tree.verb, known) if is_enough else None

    def _levels_where(self, test: Node, name: str) -> Node | None:
        """The new levels in all of whose rows the test holds."""
        reader = Reader(self.source.schema, {name: self.source_columns[name].non_amounts})
        rows = self.source.select(holds=reader.truth(test).fill_null(False)).with_columns(level=self.recoded[name])
        always = set(rows.drop_nulls().group_by("level").agg(pl.col("holds").all()).filter("holds")["level"])
        levels = [level for level in self.columns[name].allowed_codes or sorted(always) if level in always]
        tests = tuple(Node("=", (Token("column", name, 0), Token("text", level, 0))) for level in levels)
        return Node("or", tests) if tests else None

    def _skips_the_same(self, name: str, restated: Column) -> bool:
        def rows(table: pl.DataFrame, columns: Columns, skip: str | None) -> pl.Series:
            return skipped(table, _only(columns, name, {"skip_if": skip}))[name]

        before = rows(self.source, self.source_columns, self.source_columns[name].skip_if)
        return (
            before.equals(rows(self.recoded, self.columns, restated.skip_if)) if restated.skip_if else not before.any()
        )


def _only(columns: Columns, name: str, rules: Mapping[str, object]) -> Columns:
    """With these rules on one column, and no others."""
    none = {"rules": [], "skip_if": None}
    return {other: one.model_copy(update=none | dict(rules if other == name else {})) for other, one in columns.items()}


def _asks_for_blanks(tree: Tree) -> bool:
    return isinstance(tree, Node) and (tree.verb == "empty" or any(map(_asks_for_blanks, tree.parts)))
