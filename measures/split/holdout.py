"""The split into a training part and a holdout, on which nothing is ever fitted.

A keyed hash of each unit decides its side. So a unit keeps its side in a new edition or a reordered file, and nobody
without the key can tell who was held out.
"""

import hashlib
import math
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...core.dataset import Dataset
from ...core.encoding import Indices
from ...core.linkage import Linkage
from ...core.linkage.cells import plain_text

USUAL_SHARE = 0.2
LARGEST_SHARE = 0.5
EVIDENCE_ROWS = 3_500
"""With fewer controls, the bounds of the gate's checks take up most of the room under their limits."""
CELLS_AT_ONCE = 2_000_000

Marks = NDArray[np.uint64]


def holdout_share(rows: int) -> float:
    """A fifth, or enough for the gate's intervals, up to half. In steps, so that it rarely moves between editions."""
    return min(LARGEST_SHARE, max(USUAL_SHARE, math.ceil(20 * EVIDENCE_ROWS / max(rows, 1)) / 20))


def mark_units(dataset: Dataset, key: bytes, earlier: Iterable[tuple[Linkage, Marks]] = ()) -> Marks:
    """Each row's hash: of its unit's id, or else of its content and of how many equal rows came before it.

    A revised column or a new id would change those hashes. So `earlier` links the table to those behind earlier
    releases, each with its marks, and a unit that is found there keeps its mark.
    """
    table, unit = dataset.rows, dataset.unit
    if unit.name:
        ids = table[unit.name]
        marks, has_id = np.empty(table.height, dtype=np.uint64), ids.is_not_null().to_numpy()
        marks[has_id] = _hashes(_row_texts(ids.drop_nulls().to_frame()), key)
        marks[~has_id] = _content_marks(table.filter(~has_id), key)
    else:
        marks = _content_marks(table, key)
    if len(unit.ids) > 1:
        # A unit may span several ids. Its mark is picked by the low bits, which have no say in the side.
        rows = np.argsort(marks.astype(np.uint32), kind="stable")
        marks = _spread(marks, dataset.units, rows, marks[rows])
    for linkage, theirs in earlier:
        rows = np.flatnonzero(linkage.is_found)
        marks = _spread(marks, dataset.units, rows, theirs[linkage.places[rows]])
    return marks


def is_held_out(marks: Marks, share: float | None = None) -> NDArray[np.bool_]:
    return marks < (share or holdout_share(len(marks))) * 2.0**64


def split_rows(marks: Marks, is_sound: NDArray[np.bool_], share: float | None) -> dict[str, Indices]:
    """The rows of each part, in the order of their marks, which owes nothing to the file's."""
    order = np.argsort(marks, kind="stable")
    order = order[is_sound[order]]
    is_control = is_held_out(marks, share)[order]
    return {"training": order[~is_control], "holdout": order[is_control]}


def _spread(marks: Marks, units: Indices, rows: Indices, given: Marks) -> Marks:
    """A unit is never divided: it takes what is given for the first of its `rows`."""
    by_unit, (found, first) = np.empty(len(marks), dtype=np.uint64), np.unique(units[rows], return_index=True)
    by_unit[units] = marks
    by_unit[found] = given[first]
    return by_unit[units]


def content_digest(table: pl.DataFrame) -> str:
    """The same records, saved again in another order or format, have the same digest. Ledgers hold it."""
    rows = _hashes(_row_texts(table), b"")
    return hashlib.sha256(np.sort(rows).astype("<u8").tobytes()).hexdigest()


def _content_marks(table: pl.DataFrame, key: bytes) -> Marks:
    marks = _hashes((texts + "\x1e0" for texts in _row_texts(table)), key)
    order = np.argsort(marks, kind="stable")
    before = np.empty(len(marks), dtype=np.intp)
    before[order] = np.arange(len(marks)) - np.searchsorted(marks[order], marks[order])
    again = np.flatnonzero(before)
    for start in range(0, len(again), step := _rows_at_once(table)):
        rows = again[start : start + step]
        [texts] = _row_texts(table.slice(rows[0], rows[-1] - rows[0] + 1)[rows - rows[0]])
        marks[rows] = _hashes([texts + "\x1e" + pl.Series(before[rows]).cast(pl.String)], key)
    return marks


def _hashes(parts: Iterable[pl.Series], key: bytes) -> Marks:
    keyed, digests = hashlib.blake2b(digest_size=8, key=key), bytearray()
    for texts in parts:
        for text in texts.cast(pl.Binary).to_list():
            hashed = keyed.copy()
            hashed.update(text)
            digests += hashed.digest()
    return np.frombuffer(digests, dtype="<u8")


def _row_texts(table: pl.DataFrame) -> Iterator[pl.Series]:
    """Each row as one text, whatever the order of the columns, a part of the table at a time."""
    for part in table.iter_slices(_rows_at_once(table)):
        cells = [plain_text(part[name]).fill_null("\x00").alias(str(j)) for j, name in enumerate(sorted(part.columns))]
        yield pl.DataFrame(cells).select(pl.concat_str(pl.all(), separator="\x1f")).to_series()


def _rows_at_once(table: pl.DataFrame) -> int:
    return 1 + CELLS_AT_ONCE // table.width
