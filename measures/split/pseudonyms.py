"""Each unit's pseudonym: a keyed hash, which decides whether it is held out.

So a unit keeps its side in a new edition or a reordered file, and nobody without the key can tell who was held out.
"""

import hashlib
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from ...core.dataset import Dataset
from ...core.encoding import Indices
from ...core.linkage import Linkage
from ...core.linkage.cells import plain_text
from .folds import Pseudonyms

CELLS_AT_ONCE = 2_000_000


def pseudonymise(dataset: Dataset, key: bytes, earlier: Iterable[tuple[Linkage, Pseudonyms]] = ()) -> Pseudonyms:
    """Each row's hash: of its unit's id, or else of its content and of how many equal rows came before it.

    A revised column or a new id would change those hashes. So `earlier` links the table to those behind earlier
    releases, each with its pseudonyms, and a unit that is found there keeps its pseudonym.
    """
    table, unit = dataset.rows, dataset.unit
    if unit.name:
        ids = table[unit.name]
        pseudonyms, has_id = np.empty(table.height, dtype=np.uint64), ids.is_not_null().to_numpy()
        pseudonyms[has_id] = _hashes(_row_texts(ids.drop_nulls().to_frame()), key)
        pseudonyms[~has_id] = _of_content(table.filter(~has_id), key)
    else:
        pseudonyms = _of_content(table, key)
    if len(unit.ids) > 1:
        # A unit may span several ids. Its pseudonym is picked by the low bits, which have no say in the side.
        rows = np.argsort(pseudonyms.astype(np.uint32), kind="stable")
        pseudonyms = _spread(pseudonyms, dataset.units, rows, pseudonyms[rows])
    for linkage, theirs in earlier:
        rows = np.flatnonzero(linkage.is_found)
        pseudonyms = _spread(pseudonyms, dataset.units, rows, theirs[linkage.places[rows]])
    return pseudonyms


def _spread(pseudonyms: Pseudonyms, units: Indices, rows: Indices, given: Pseudonyms) -> Pseudonyms:
    """A unit is never divided: it takes what is given for the first of its `rows`."""
    by_unit, (found, first) = np.empty(len(pseudonyms), dtype=np.uint64), np.unique(units[rows], return_index=True)
    by_unit[units] = pseudonyms
    by_unit[found] = given[first]
    return by_unit[units]


def content_digest(table: pl.DataFrame) -> str:
    """The same records, saved again in another order or format, have the same digest. Ledgers hold it."""
    rows = _hashes(_row_texts(table), b"")
    return hashlib.sha256(np.sort(rows).astype("<u8").tobytes()).hexdigest()


def _of_content(table: pl.DataFrame, key: bytes) -> Pseudonyms:
    pseudonyms = _hashes((texts + "\x1e0" for texts in _row_texts(table)), key)
    order = np.argsort(pseudonyms, kind="stable")
    before = np.empty(len(pseudonyms), dtype=np.intp)
    before[order] = np.arange(len(pseudonyms)) - np.searchsorted(pseudonyms[order], pseudonyms[order])
    again = np.flatnonzero(before)
    for start in range(0, len(again), step := _rows_at_once(table)):
        rows = again[start : start + step]
        [texts] = _row_texts(table.slice(rows[0], rows[-1] - rows[0] + 1)[rows - rows[0]])
        pseudonyms[rows] = _hashes([texts + "\x1e" + pl.Series(before[rows]).cast(pl.String)], key)
    return pseudonyms


def _hashes(parts: Iterable[pl.Series], key: bytes) -> Pseudonyms:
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
