"""A first description of a table's columns, for a person to correct: types, roles, special codes and skips."""

from .columns import draft_columns, with_unlisted
from .identifiers import refuse_undeclared_identifiers, withholding_notes

__all__ = ["draft_columns", "refuse_undeclared_identifiers", "with_unlisted", "withholding_notes"]
