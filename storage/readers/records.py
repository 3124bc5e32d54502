"""The records below a header, without the spacer rows between them and the notes and totals beneath them."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from ...core.errors import InputError
from .header import Header
from .raw import RawTable
from .resemblance import is_word

ROWS_HELD_BACK = 200
"""The last rows read may turn out to be a footer, so more than MOST_NOTES wait for the next batch."""
MOST_NOTES = 50
"""More lines than this under a table are taken for damaged records, not for a footer."""
NOTE = re.compile(r"(?i)[#*※（(`]|注|資料|出典|(?:sources?|notes?|quelle|fuente)\b")
TOTAL = re.compile(r"(?i)(?:(?:grand )?totals?|sum|summe|gesamt|insgesamt|合計|総計|総数|計):?")


def below_header(path: Path, header: Header, rows: Callable[[], Iterator[pl.DataFrame]]) -> RawTable:
    """`rows` gives the cells under the header as text, all columns of them, null where there is nothing."""

    def batches() -> Iterator[pl.DataFrame]:
        held = None
        for batch in rows():
            batch = _named(path, batch, header)
            held = batch if held is None else pl.concat([held, batch], rechunk=False)
            if (ready := _end_of_content(held) - ROWS_HELD_BACK) > 10 * ROWS_HELD_BACK:
                yield _without_spacers(held.head(ready))
                held = held.slice(ready)
        if held is not None:
            records, notes = _split_footer(path, held.head(_end_of_content(held)), header.source.footer_rows)
            table.source = table.source.settled(footer_rows=notes)
            yield _without_spacers(records)

    described = {name: {"label": label} for name, label in header.labels.items()}
    table = RawTable(header.source, list(header.names.values()), batches, is_text=True, described=described)
    return table


def _named(path: Path, batch: pl.DataFrame, header: Header) -> pl.DataFrame:
    for position, cells in enumerate(batch):
        if position not in header.names and (cells.str.strip_chars() != "").any():
            raise InputError(f"{path}: column {position + 1} has values but no name. Give it one in the header.")
    return pl.DataFrame([batch.to_series(position).alias(name) for position, name in header.names.items()])


def _is_blank(rows: pl.DataFrame) -> pl.Series:
    return rows.select(pl.all_horizontal(pl.all().is_null())).to_series()


def _end_of_content(rows: pl.DataFrame) -> int:
    if not all(cells.has_nulls() for cells in rows):
        return rows.height
    filled = (~_is_blank(rows)).arg_true()
    return filled[-1] + 1 if len(filled) else 0


def _without_spacers(rows: pl.DataFrame) -> pl.DataFrame:
    """A blank row is a spacer if some column is never blank otherwise. If not, it is a record with no answers."""
    fewest_blanks = min(cells.null_count() for cells in rows)
    if rows.width == 1 or not fewest_blanks:
        return rows
    blank = _is_blank(rows)
    return rows.filter(~blank) if blank.sum() == fewest_blanks else rows


def _split_footer(path: Path, rows: pl.DataFrame, stated: int | None) -> tuple[pl.DataFrame, int]:
    filled = (~_is_blank(rows)).arg_true().tail(MOST_NOTES + 1).to_list()
    notes = 0
    while notes < len(filled) - 1 and notes != stated:
        if not _is_note(rows, filled[-1 - notes], is_stated=stated is not None):
            break
        notes += 1
    if stated is not None and notes < stated:
        raise InputError(
            f"{path}: source.footer_rows is {stated}, but only {notes} rows at the end are not records. Lower it."
        )
    if notes == stated and filled and _is_total(rows, filled[-1 - notes]):
        raise InputError(f"{path}: the last record is a row of totals. Raise source.footer_rows to {notes + 1}.")
    return (rows.head(filled[-1 - notes] + 1) if notes else rows), notes


def _is_total(rows: pl.DataFrame, index: int) -> bool:
    row = [(cell or "").strip() for cell in rows.row(index)]
    first, *others = [cell for cell in row if cell] or [""]
    if not others or not TOTAL.fullmatch(first) or any(map(is_word, others)):
        return False
    return not (rows.to_series(row.index(first)).head(index) == first).any()


def _is_note(rows: pl.DataFrame, index: int, is_stated: bool) -> bool:
    row = [(cell or "").strip() for cell in rows.row(index)]
    cells = [cell for cell in row if cell]
    if not cells or rows.width == 1:
        return is_stated
    if _is_total(rows, index):
        return True
    above = rows.head(index).tail(2000)
    if (above.to_series(row.index(cells[0])).str.strip_chars() == cells[0]).any():
        return False
    if is_stated:
        return len(cells) < rows.width
    body = above.head(max(above.height - 10, (above.height + 1) // 2))
    body = body.filter(~_is_blank(body))
    always_filled = [position for position, column in enumerate(body) if not column.has_nulls()]
    gaps = sum(not row[position] for position in always_filled)
    is_prose = all(map(is_word, cells)) and len(cells) <= 2
    is_set_apart = bool(NOTE.match(cells[0])) or not any(above.row(-1))
    return is_prose and gaps > 0 and (is_set_apart or (gaps >= 3 and gaps > len(always_filled) / 2))
