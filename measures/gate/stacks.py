"""Stacking a file with earlier releases, some of which may be updates of others."""

from typing import NamedTuple

import polars as pl

from ...core.encoding import Mask
from ...schemas.release.candidate import Candidate
from ...schemas.release.earlier import EarlierRelease


class Layer(NamedTuple):
    """One file of a stack."""

    rows: pl.DataFrame
    carried: Mask | None
    line: list[str]
    """The files of the stack that it descends from, the latest first."""
    run: str = ""


def line_of(run: str, releases: list[EarlierRelease]) -> list[str]:
    """The run, the one that it updated, and so on, for as long as they are among these releases."""
    updated, line = {one.run: one.updates for one in releases}, []
    while run in updated:
        line.append(run)
        run = updated[run]
    return line


def each_row_once(stack: list[Layer]) -> Candidate:
    """A file and its updates make one part: the rows that an update added were never a file on their own."""
    parts: dict[str, list[pl.DataFrame]] = {}
    for rows, carried, line, run in stack:
        added = rows.filter(~carried) if line and carried is not None else rows
        parts.setdefault(line[-1] if line else run, []).append(added)
    return Candidate([pl.concat(tables, how="vertical_relaxed") for tables in parts.values()])
