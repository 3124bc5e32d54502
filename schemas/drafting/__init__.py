"""A first description of a table's columns, for a person to correct: types, roles, special codes and skips."""

from .columns import draft_columns
from .identifiers import doubtful_identifiers, undeclared_identifiers

__all__ = ["doubtful_identifiers", "draft_columns", "undeclared_identifiers"]
