"""Picking columns by what the spec says of them."""

import unicodedata
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

from .errors import InputError

if TYPE_CHECKING:
    from ..schemas.spec.columns import Column, Role

Columns: TypeAlias = Mapping[str, "Column"]


def modelled(columns: Columns) -> list[str]:
    """The columns that models learn and measures compare."""
    return [name for name, column in columns.items() if not column.identifies and not column.drop]


def with_role(columns: Columns, role: "Role") -> list[str]:
    return [name for name, column in columns.items() if column.role == role]


def folded(name: str) -> str:
    """Equal for names that differ only in case, in character width or in the space around them."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def check_names(names: list[str]) -> None:
    """Polars takes these for patterns."""
    for position, name in enumerate(names, 1):
        if name in ("", "*") or (name.startswith("^") and name.endswith("$")):
            raise InputError(f"column {position}: its name is empty, *, or of the form ^...$. Rename it.")
