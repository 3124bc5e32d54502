"""What every reader returns, and the limits that all of them keep to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from ...core.errors import InputError
from ...schemas.spec.source import Source

# Far beyond any survey file, so that a damaged or mistaken one is refused before it fills the memory.
MOST_COLUMNS = 10_000
MOST_LEVELS = 200_000
LONGEST_CELL = 100_000
"""In characters."""
LONGEST_LINE = 4_000_000
MOST_UNPACKED_BYTES = 64 << 30
MOST_EXPANSION = 300
"""Unpacked over packed size. Sorted census records stay well below it; gzip itself stops near 1,000."""
FREE_EXPANSION_BYTES = 32 << 20
"""So small a file is harmless, however well it was packed."""


@dataclass
class RawTable:
    """A file's cells before the spec types them."""

    source: Source
    """With the keys filled in that were found from the file. The footer is known once the batches have been read."""
    names: list[str]
    batches: Callable[[], Iterator[pl.DataFrame]]
    """Reads the records from the start, a part at a time."""
    is_text: bool
    """The cells are as someone typed them. Otherwise the file has types of its own."""
    described: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The fields of Column that the file itself gives, such as labels."""


def check_width(path: Path, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{path}: {columns:,} columns, and the limit is {MOST_COLUMNS:,}. Keep those to be released.")


def check_unpacked(path: Path, unpacked: int, packed: int) -> None:
    if unpacked > min(MOST_UNPACKED_BYTES, max(FREE_EXPANSION_BYTES, MOST_EXPANSION * packed)):
        raise InputError(
            f"{path}: unpacks to more than the limit of {MOST_EXPANSION} times its size or "
            f"{MOST_UNPACKED_BYTES >> 30} GB. If it is sound, unpack it or save it as plain CSV."
        )


def damaged(path: Path, kind: str) -> InputError:
    return InputError(f"{path}: not a readable {kind} file. It may be truncated or damaged: export or copy it again.")
