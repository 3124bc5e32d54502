"""CSV, TSV and their kin, with every cell as text.

Python's strict parser decides what a file means and names the line at fault. A chunk that is provably regular, which
is nearly all of any large file, goes to Polars instead: it is far faster, but pads short lines in silence.
"""

import codecs
import csv
import io
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from ...core.errors import InputError
from ...schemas.spec.source import Source
from .header import ROWS_SAMPLED, Header, find_header
from .packed import open_text, settle_encoding
from .raw import LONGEST_CELL, LONGEST_LINE, RawTable
from .records import MOST_NOTES, NOTE, below_header
from .resemblance import Row
from .warnings import log

DELIMITERS = "\t;,|"
CHUNK = 8 << 20
"""Characters parsed at once, so that memory does not grow with the file."""
CELLS_AT_ONCE = 1_000_000
"""The strict parser holds each cell as a Python object, which takes far more memory."""
MAYBE_SHIFTED = "a separator is missing. Every named column has a cell, but check that the cells have not shifted."
DOS_END_OF_FILE = "\x1a"
QUOTE, NEWLINE = ord('"'), ord("\n")

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))


def read_delimited(path: Path, source: Source, expected: Collection[str]) -> RawTable:
    source = settle_encoding(path, source)
    with open_text(path, source) as text:
        lines, size = [], 0
        for line in islice(whole_lines(path, text), (source.skip_rows or 0) + ROWS_SAMPLED):
            lines.append(line)
            if (size := size + len(line)) > LONGEST_LINE and len(lines) > 3:
                break
    if sum(line.count("\0") for line in lines) > size / 10:
        raise InputError(
            f"{path}: not text in {source.encoding}. Set source.encoding, or source.format if it is binary."
        )
    delimiter = source.delimiter or _find_delimiter(lines)
    header = find_header(path, _sample(lines, delimiter), source.settled(delimiter=delimiter), expected)
    return below_header(path, header, _Body(path, header).batches)


def whole_lines(path: Path, text: IO[str]) -> Iterator[str]:
    while line := text.readline(LONGEST_LINE + 1):
        if len(line) > LONGEST_LINE:
            raise InputError(
                f"{path}: a line is over the limit of {LONGEST_LINE:,} characters. Check that it is a table."
            )
        yield line


def _parser(lines: Iterable[str], delimiter: str, strict: bool):  # noqa: ANN202  (the csv module hides the type)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _sample(lines: list[str], delimiter: str) -> list[Row]:
    rows = []
    with suppress(csv.Error):  # reading the body will meet it again, and name its line
        rows.extend(_parser(lines, delimiter, strict=False))
    return rows


def _find_delimiter(lines: list[str]) -> str:
    """The one that gives most lines the same number of cells, more than one."""
    if lines and lines[0].strip('"\n').lower()[:-1] == "sep=":
        return lines[0].strip('"\n')[-1]

    def merit(delimiter: str) -> tuple[float, int]:
        rows = [row for row in _sample(lines, delimiter) if any(cell.strip() for cell in row)]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths or widths.total() < len(rows) / 2:
            return 0, 0
        width, count = widths.most_common(1)[0]
        if delimiter == "," and width == 2 and len(rows[0]) == 1 and _is_one_column_of_numbers(rows[1:]):
            return -1, 0
        has_stray_quotes = any(cell.count('"') % 2 for row in rows for cell in row)
        return count / len(rows) - 0.01 * has_stray_quotes, 0 if delimiter == "," and width == 2 else width

    merits = {delimiter: merit(delimiter) for delimiter in DELIMITERS}
    best = max(DELIMITERS, key=merits.__getitem__)
    return best if merits[best][0] > 0 else ";" if merits[","][0] < 0 else ","


def _is_one_column_of_numbers(rows: list[Row]) -> bool:
    return all(cell.lstrip("-").replace(".", "").isdigit() for row in rows for cell in row)


class _Body:
    def __init__(self, path: Path, header: Header) -> None:
        self._path, self._header, self._width = path, header, header.width
        self._delimiter = header.source.delimiter or ","
        self._schema = {str(position): pl.String for position in range(header.width)}
        self._lines_read, self._has_warned = 0, False

    def batches(self) -> Iterator[pl.DataFrame]:
        with open_text(self._path, self._header.source) as text:
            lines = whole_lines(self._path, text)
            above = _parser(lines, self._delimiter, strict=False)
            with suppress(csv.Error):
                list(islice(above, self._header.rows_above_records))
            self._lines_read = above.line_num
            while chunk := text.read(CHUNK) + next(lines, ""):
                if (cells := self._quickly(chunk.encode())) is not None:
                    yield cells
                else:
                    yield from self._carefully(chunk, lines)

    def _quickly(self, chunk: bytes) -> pl.DataFrame | None:
        """None unless every quote opens or closes a cell and every line has all its cells."""
        is_plain = self._width > 1 and self._delimiter.isascii() and self._delimiter != " "
        if not is_plain or chunk.startswith(codecs.BOM_UTF8):
            return None
        characters, delimiter = np.frombuffer(chunk, np.uint8), ord(self._delimiter)
        separates = characters == delimiter
        if b'"' in chunk:
            is_quote = characters == QUOTE
            quotes = np.flatnonzero(is_quote)
            before, after = quotes[::2] - 1, quotes[1::2] + 1
            neighbours = characters[np.concatenate([before[before >= 0], after[after < len(characters)]])]
            if len(quotes) % 2 or not np.isin(neighbours, (delimiter, NEWLINE, QUOTE), kind="sort").all():
                return None
            separates &= ~np.logical_xor.accumulate(is_quote)
        try:
            cells = pl.read_csv(chunk, has_header=False, separator=self._delimiter, schema=self._schema)
        except pl.exceptions.PolarsError:
            return None
        # Polars refuses a long line, so the right number in all means that none is short.
        if np.count_nonzero(separates) != cells.height * (self._width - 1):
            return None
        self._lines_read += int(np.count_nonzero(characters == NEWLINE))
        return cells

    def _carefully(self, chunk: str, later: Iterator[str]) -> Iterator[pl.DataFrame]:
        """Reads the chunk, and beyond it as far as its last record reaches."""
        own = io.StringIO(chunk)
        line = ""

        def lines() -> Iterator[str]:
            nonlocal line
            for line in chain(own, later):  # noqa: UP028  (keeps the line last read)
                yield line

        parser, rows, start = _parser(lines(), self._delimiter, strict=True), [], self._lines_read
        follows_blank = False
        try:
            while own.tell() < len(chunk):
                row = next(parser)
                cells: list[str | None] = [cell or None for cell in row]
                is_blank = row == [DOS_END_OF_FILE] or not any(cell.strip() for cell in row)
                if is_blank and (len(row) > 1 or self._width == 1):
                    # A quoted empty cell marks a record with no answers, as opposed to a spacer.
                    rows.append(["" if line.startswith('""') else None] + [None] * (self._width - 1))
                elif len(row) >= self._width and not any(cell.strip() for cell in row[self._width :]):
                    rows.append(cells[: self._width])
                elif max(self._header.names) < len(row) < self._width and not is_blank:
                    rows.append(cells + [None] * (self._width - len(row)))
                    if cells[-1] is None and not self._has_warned:
                        self._has_warned = True
                        log.warning("%s", self._at_line(MAYBE_SHIFTED))
                elif not is_blank:
                    self._pass_notes(row, parser, follows_blank)
                    break
                follows_blank, self._lines_read = is_blank, start + parser.line_num
                if len(rows) * self._width > CELLS_AT_ONCE:
                    yield pl.DataFrame(rows, self._schema, orient="row")
                    rows = []
        except csv.Error as error:
            cause = (
                f"a cell is over the limit of {LONGEST_CELL:,} characters, or a quote is never closed"
                if "limit" in str(error)
                else "a quote is never closed, or text follows a closing quote"
            )
            raise self._at_line(f"{cause}. Correct it; if the file is truncated, export it again.") from None
        yield pl.DataFrame(rows, self._schema, orient="row")

    def _pass_notes(self, row: Row, rest: Iterator[Row], follows_blank: bool) -> None:
        """A line of the wrong length is an error, unless it opens the notes that end the file."""
        looks_like_a_note = NOTE.match(row[0]) or (follows_blank and len(row) == 1 and not row[0][:1].isdigit())
        if looks_like_a_note:
            below = list(islice(rest, MOST_NOTES))
            if len(below) < MOST_NOTES and all(len(other) != self._width or not any(other) for other in below):
                return
        raise self._at_line(
            f"{len(row)} cells where the table has {self._width}. The file is ragged or truncated. Correct the line, "
            "put quotes around cells that hold the delimiter, or set source.delimiter and source.skip_rows."
        )

    def _at_line(self, problem: str) -> InputError:
        return InputError(f"{self._path}, line {self._lines_read + 1}: {problem}")
