"""Reads a file into memory, for the commands that work without a vault."""

from pathlib import Path

import polars as pl

from ..core.columns import Columns
from ..core.errors import InputError
from ..schemas.drafting import with_unlisted
from ..schemas.spec.columns import Column
from ..schemas.spec.document import Spec, load_spec
from ..schemas.spec.keeping import Keep
from ..schemas.spec.source import Source
from .readers.drafts import Reading, read_and_draft
from .readers.formats import read_raw
from .readers.typed import TypedReading, too_many_levels


def open_table(path: Path | str, spec: Spec | Path | str | None = None) -> tuple[pl.DataFrame, dict[str, Column]]:
    """The typed, validated table and its columns. Without a spec they are drafted, as `init` would."""
    reading = open_whole(Path(path), load_spec(spec) if isinstance(spec, Path | str) else spec).narrowed()
    return reading.table, reading.columns


def open_whole(path: Path, spec: Spec | None) -> Reading:
    """With the columns that are not kept too, since an id shows in what it determines."""
    if spec:
        reading = read_described(spec.source.settled(path=path), spec.columns, keep=spec.keep)
    else:
        reading = read_and_draft(Source(path=path))
    if reading.problems:
        raise InputError(*reading.problems)
    return reading


def read_described(source: Source, columns: Columns, compact: bool = False, keep: list[str] | None = None) -> Reading:
    from ..schemas.validation.pandera_schema import violations  # Pandera takes a second to import

    raw = read_raw(source, list(columns))
    reading = TypedReading(raw, columns, keep)
    table = reading.table(compact)
    columns = with_unlisted(table, columns)
    problems = [*reading.absent(), *reading.undescribed(), *reading.problems]
    problems += violations(table, columns) + too_many_levels(table, columns)
    settled = reading.source.settled(footer_rows=raw.source.footer_rows)
    return Reading(table, settled, {name: columns[name] for name in table.columns}, problems, keep)


def read_like(path: Path, columns: Columns, strict: bool = False, keep: Keep = None) -> pl.DataFrame:
    """A file made anywhere, typed by these columns but not held to their levels, bounds or skips.

    Columns that are not released may be absent, and columns that are not described are ignored unless `strict`.
    With `keep` they are read, for `with_unlisted` to describe.
    """
    reading = TypedReading(read_raw(Source(path=path), list(columns)), columns, keep)
    table = reading.table()
    if problems := reading.absent(optional=True) + (reading.undescribed() if strict else []) + reading.problems:
        raise InputError(*(f"{path.name}: {problem}" for problem in problems))
    return table
