"""`keep`: the columns to release, named in place of all those to drop."""

from collections.abc import Collection, Iterator

from ...core.columns import Columns
from .columns import Column
from .section import did_you_mean

Keep = Collection[str] | None
"""None for a spec without the key, which must describe every column."""


def keep_problems(keep: Keep, columns: Columns) -> Iterator[str]:
    for name in (name for name in keep or [] if name not in columns):
        hint = did_you_mean(name, [other for other in columns if other not in (keep or [])])
        yield f"keep: {name} is not under columns.{hint or ' Describe it there, or draft it with `init --keep`.'}"


def with_unkept_dropped(columns: Columns, keep: Keep) -> dict[str, Column]:
    """A column that is not kept has only to be read, so no level, bound or rule of its own can stop a run."""

    def dropped(column: Column) -> Column:
        read = column.model_dump(include={"type", "role", "identifier", "label", "empty", "format"}, exclude_unset=True)
        return Column.model_validate(read | {"drop": True} | ({"type": "category"} if column.is_category else {}))

    return {name: column if keep is None or name in keep else dropped(column) for name, column in columns.items()}


def in_use(columns: Columns, keep: Keep) -> dict[str, Column]:
    """The kept columns, and the ids, which define the unit whether or not they are released."""
    return {name: column for name, column in columns.items() if keep is None or name in keep or column.identifies}
