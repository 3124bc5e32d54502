"""Finds the header among the first rows of a sheet or a delimited file: below any titles, above the records."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import polars as pl

from ...core.errors import InputError
from ...schemas.parsing.cells import tidy_text
from ...schemas.spec.source import Source
from .raw import check_width
from .resemblance import FIGURE, NO_ANSWER, ColumnSample, Row, Sign, is_word, is_years, sample_columns, weigh
from .warnings import log

ROWS_SAMPLED = 300
"""Enough to get past any titles, and to show what each column's values look like."""
MOST_HEADER_ROWS = 5
"""Each further row that may be taken for names is a record that might be published."""
SURE_OF_LABELS = 8
"""The evidence that a second header row needs if a cell of it may identify somebody. Few files have such a row."""


@dataclass(frozen=True)
class Header:
    source: Source
    """With skip_rows, header_rows and names_row settled."""
    width: int
    names: dict[int, str]
    """By position. A column with neither a name nor a value is left out."""
    labels: dict[str, str]

    @property
    def rows_above_records(self) -> int:
        return (self.source.skip_rows or 0) + (self.source.header_rows or 0)


def find_header(path: Path, sample: list[Row], source: Source, expected: Collection[str]) -> Header:
    """`expected` are the names in the spec, if there is one."""
    rows = [[cell.strip() for cell in row] for row in sample]
    if not any(map(any, rows[source.skip_rows or 0 :])):
        raise InputError(f"{path}: the file is empty, or source.skip_rows passes its end. Export it again.")
    check_width(path, max(map(len, rows)))
    top = _count_titles(rows, expected) if source.skip_rows is None else source.skip_rows
    width = len(next(row for row in rows[top:] if any(row)))
    grid = [(row + [""] * width)[:width] for row in rows]
    height = source.header_rows
    if height is None:
        height = _count_header_rows(path, grid, top, expected, source.names_row)
    elif height == 1 and (columns := _columns_below(grid[top:])) and weigh(grid[top], columns, ()).is_record:
        log.warning("%s, row %d: read as names, but looks like a record. Check source.header_rows.", path, top + 1)
    bottom = top + height
    if source.skip_rows is None and source.header_rows is None:
        if top == bottom > 0 and 1 < len(rows[top - 1]) == width - 1 and all(rows[top - 1]):
            raise InputError(
                f"{path}, line {top + 1}: {width} cells under a header of {width - 1}. Name every column, or set "
                "source.skip_rows and source.header_rows if that line is no header."
            )
        top = _top_of_header(grid, top, bottom, expected) if bottom > top and not source.names_row else top
    if source.skip_rows is None and not height:
        top = bottom = _first_record(path, rows, grid, top)

    heading = [tidy_text(pl.Series(row, dtype=pl.String)).fill_null("").to_list() for row in grid[top:bottom]]
    names_row = source.names_row or _best_names(heading, expected) + 1
    given = heading.pop(names_row - 1) if names_row <= len(heading) else [""] * width
    used = [
        j for j in range(width) if given[j] or any(row[j] for row in grid[bottom:]) or (top == bottom and j < width - 1)
    ]
    names = {j: given[j] or f"column_{j + 1}" for j in used}
    if source.header_rows == 0 and len(expected) in (len(used), width):
        names = dict(enumerate(expected))
    if len(set(names.values())) < len(names):  # "men" and "women" under each of several groups
        groups = [_spread(row) for row in heading]
        names = {j: " ".join([*(row[j] for row in groups if row[j]), name]) for j, name in names.items()}
    _refuse_repeats(path, names)
    labels = {name: _label([row[j] for row in heading]) for j, name in names.items()}
    settled = source.settled(skip_rows=top, header_rows=bottom - top, names_row=names_row if heading else None)
    return Header(settled, width, names, {name: label for name, label in labels.items() if label})


def _top_of_header(grid: list[Row], top: int, bottom: int, expected: Collection[str]) -> int:
    """Names that stand on their own make prose of the rows above them. Repeated ones need the row of their groups."""
    best = top + _best_names(grid[top:bottom], expected)
    names = [name for name in grid[best] if name]
    if len(set(names)) < len(names):
        return top - 1 if best == top > 0 and any(grid[top - 1]) else top
    return best


def _count_titles(rows: list[Row], expected: Collection[str]) -> int:
    """A title is shorter than the records or mostly blank, and has no figure in the place of a record's."""
    filled = [row for row in rows if any(row)]
    width = Counter(map(len, filled[len(filled) // 2 :])).most_common(1)[0][0]
    in_use = sum(any(row[j] for row in filled if len(row) == width) for j in range(width))
    for index, row in enumerate(rows[:100]):
        cells = [cell for cell in row if cell]
        if not cells or (cells[0].startswith("# ") and len(row) != width):
            continue
        is_followed_by_gap = index + 1 < len(rows) and not any(rows[index + 1]) and len(cells) < in_use
        is_full = len(cells) > in_use / 2 and (len(cells) > 2 or len(cells) == in_use or not row[0])
        if _has_names(cells, expected) or (
            is_full and not is_followed_by_gap and (len(row) >= width or len(cells) > 2)
        ):
            return index
        if len(row) == width and not any(map(is_word, cells)) and (len(cells) > 1 or not row[0]):
            return index  # a sparse record in a file with no header
    return next(index for index, row in enumerate(rows) if any(row))


def _first_record(path: Path, rows: list[Row], grid: list[Row], top: int) -> int:
    """With no header to part them, a record with few answers passes for a title."""
    columns = sample_columns([row for row in grid[top:] if any(row)]) if top else []
    for index in reversed([index for index in range(top) if any(grid[index])]):
        evidence, is_alone = weigh(grid[index], columns, ()), sum(map(bool, grid[index])) == 1
        is_in_line = index + 1 == top and len(rows[index]) == len(grid[index])
        recurs = evidence[Sign.VALUE] > 0
        is_set_apart = is_alone and not is_in_line and not recurs
        if is_in_line and evidence.is_record and (recurs or not is_alone):
            top = index
        elif is_set_apart or evidence.is_names or not (evidence.may_identify or recurs):
            break
        else:
            raise InputError(
                f"{path}, row {index + 1}: cannot tell a title from a record. Set source.skip_rows to the number of "
                "rows above the records, and source.header_rows to 0."
            )
    return top


def _columns_below(table: list[Row]) -> list[ColumnSample]:
    """The records under the first row. Those that might still be header rows count only if they look like the rest."""
    start = min(MOST_HEADER_ROWS, (len(table) + 1) // 2)
    body = [row for row in table[start:] if any(row)] or [row for row in table[1:] if any(row)]
    if not (columns := sample_columns(body)):
        return []
    early = [row for row in table[1:start] if not is_years(list(filter(FIGURE.fullmatch, row)))]
    for row in early:
        evidence = weigh(row, columns, ())
        continues_a_run = any(cell and cell == above for cell, above in zip(row, table[0], strict=True))  # if sorted
        if evidence.is_record or (continues_a_run and not evidence[Sign.WORD_OVER_FIGURES]):
            body.append(row)
    if any(column.holds_figures and is_word(cell) for cell, column in zip(table[0], columns, strict=True)):
        body = [row for row in body if row != table[0]]  # files that were joined end to end repeat their header
    return sample_columns(body)


def _count_header_rows(path: Path, grid: list[Row], top: int, expected: Collection[str], names_row: int | None) -> int:
    table = grid[top:]
    if not (columns := _columns_below(table)):
        return names_row or 1
    figures = [j for j, column in enumerate(columns) if column.holds_figures]

    def undecided(index: int) -> InputError:
        return InputError(
            f"{path}, row {top + index + 1}: cannot tell whether it is a record or belongs to the header. "
            f"Set source.header_rows to {height} if it is a record, or to {index + 1} if it is not."
        )

    def recurs(row: Row) -> bool:
        return any(cell in column.counts for cell, column in zip(row, columns, strict=True) if is_word(cell))

    def is_heading(row: Row) -> bool:
        """Words over the figures. One word alone, in a full row, is more likely a bad cell."""
        if set(row) == {"", "-"}:  # units, of which some columns have none
            return any(not cell and not column.has_blanks for cell, column in zip(row, columns, strict=True))
        words = [row[j] for j in figures if is_word(row[j])]
        numbers = sum(bool(FIGURE.fullmatch(row[j])) for j in figures)
        is_new = not recurs(row) and not any(map(NO_ANSWER.fullmatch, words))
        return len(words) > 4 * numbers and is_new and (len(words) > 1 or 1 == sum(map(bool, row)) < len(row))

    height, first = names_row or 0, weigh(table[0], columns, expected)
    if not (height or first.is_names or _has_names(table[0], expected)):
        below = weigh(table[1], columns, expected)
        if not (is_heading(table[1]) and below.is_names and not first.may_identify):  # as under a row of years
            if first.is_record or (expected and all(re.fullmatch(r"column_\d+", name) for name in expected)):
                return 0
            raise undecided(0)
    height, may_identify = height or 1, False
    for index, row in enumerate(table[height : min(MOST_HEADER_ROWS, len(table) - 1)], height):
        evidence = weigh(row, columns, expected)
        may_identify |= evidence.may_identify  # a heading further down would take this row into the header too
        cells = [row[j] for j in figures]
        if is_heading(row):
            if may_identify and evidence.for_names < SURE_OF_LABELS and not _has_names(row, expected):
                raise undecided(index)
            height = index + 1
        elif recurs(row) or (any(map(FIGURE.fullmatch, cells)) and not is_years(cells)):
            break
    return height


def _best_names(heading: list[Row], expected: Collection[str]) -> int:
    def merit(index: int) -> tuple[int, int, int]:
        names = set(heading[index]) - {""}
        is_comment = heading[index][0].startswith("# ")
        return sum(name in expected for name in names), 0 if is_comment else len(names), -index

    return max(range(len(heading)), key=merit, default=0)


def _has_names(row: Row, expected: Collection[str]) -> bool:
    return sum(cell in expected for cell in row) > len(expected) / 2


def _spread(row: Row) -> Row:
    """A merged cell leaves its text in its first column only."""
    return list(accumulate(row, lambda left, cell: cell or left))


def _label(cells: list[str]) -> str:
    cells = [cell for cell in cells if cell.strip("-")]
    return cells[-1] + (f" ({', '.join(cells[:-1])})" if len(cells) > 1 else "") if cells else ""


def _refuse_repeats(path: Path, names: dict[int, str]) -> None:
    first: dict[str, int] = {}
    for position, name in names.items():
        if first.setdefault(name, position) != position:
            raise InputError(
                f"{path}: columns {first[name] + 1} and {position + 1} have the same name. Rename one, or set "
                "source.skip_rows and source.header_rows if that row is not the header."
            )
