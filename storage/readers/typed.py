"""Turns a reader's cells into a typed table, a batch at a time, and keeps a list of what does not fit."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import polars as pl

from ...core.columns import Columns, folded
from ...core.errors import ROWS_LISTED, InputError, name_rows
from ...core.parallel import in_parallel
from ...schemas.drafting.columns import type_of
from ...schemas.drafting.text import draft_type, settle_dates, settle_decimal, spellings
from ...schemas.parsing.cells import MISFITS, convert
from ...schemas.spec.columns import Column
from ...schemas.spec.keeping import Keep, in_use
from ...schemas.spec.section import did_you_mean
from ..portable import portable_names
from .raw import LONGEST_CELL, MOST_LEVELS, RawTable

MOST_NAMES_LISTED = 20
"""A wrong file would otherwise bury the other problems under its columns."""


class TypedReading:
    """One pass over a file. `problems` and `source` are complete once `batches` is exhausted."""

    def __init__(self, raw: RawTable, columns: Columns, keep: Keep = None) -> None:
        """With `keep`, the columns that are not in use are read as well as they can be, and cause no problem."""
        self._raw, self.columns, self._keep = raw, dict(columns), keep
        self._strict = in_use(columns, keep)
        self.source = raw.source
        self.found = _match_names(raw, columns)
        """The spec's name for each column of the file that has one, in the file's order."""
        self.misfits: dict[str, int] = defaultdict(int)
        self._misfit_rows: dict[str, list[int]] = defaultdict(list)

    def table(self, compact: bool = False) -> pl.DataFrame:
        """`compact` holds repeated text as Categorical, in a quarter of the memory."""
        parts, repeated = [], None
        for batch in self.batches():
            if repeated is None:
                text = [series for series in batch if compact and series.dtype == pl.String]
                repeated = [series.name for series in text if series.n_unique() < len(series) / 10]
            parts.append(batch.with_columns(batch[name].cast(pl.Categorical) for name in repeated))
        return pl.concat(parts, how="vertical_relaxed", rechunk=False)

    def batches(self) -> Iterator[pl.DataFrame]:
        if self.columns and not self.found:
            raise InputError(
                f"{self._raw.source.paths[0]}: has none of the spec's columns. Check that it is the right file, and "
                "source.delimiter, source.skip_rows and source.header_rows."
            )
        offset = 0
        for batch in read_ahead(with_records(self._raw)):
            self._settle([batch[name].alias(ours) for name, ours in self.found.items() if ours in self._strict])
            if self._keep is not None and not offset:
                self._take_in_unlisted(batch)
            converted = in_parallel(self._convert, [batch[name].alias(ours) for name, ours in self.found.items()])
            for values, rows in converted:
                if len(rows) and values.name in self._strict:
                    self.misfits[values.name] += len(rows)
                    self._misfit_rows[values.name] += [offset + row for row in rows.head(ROWS_LISTED)]
            offset += batch.height
            yield pl.DataFrame([values for values, _ in converted])

    @property
    def problems(self) -> list[str]:
        return [
            f"{name}, {name_rows(self._misfit_rows[name], count)}: {MISFITS[self.columns[name].type]}"
            for name, count in self.misfits.items()
        ]

    def absent(self, optional: bool = False) -> list[str]:
        """The spec's columns that the file lacks. With `optional`, those that are not released may be absent."""
        return [
            f"{name}: in the spec but not in the file. Add it to the file, or correct or remove it in the spec."
            for name, column in self._strict.items()
            if name not in self.found.values() and not (optional and (column.identifies or column.drop))
        ]

    def undescribed(self) -> list[str]:
        """The file's columns that the spec lacks. Unless most names match, the header may be a record."""
        if self._keep is not None:
            return []
        is_header = len(self.found) > len(self._raw.names) / 2
        unmatched = [name for name in self.columns if name not in self.found.values()]
        extra = [(position, name) for position, name in enumerate(self._raw.names, 1) if name not in self.found]
        problems = [
            f"{name if is_header else f'column {position}'}: in the file but not in the spec."
            + (is_header and did_you_mean(name, unmatched) or " Describe it under columns; `drop: true` leaves it out.")
            for position, name in extra[:MOST_NAMES_LISTED]
        ]
        return problems + ([f"... and {len(extra) - len(problems):,} more."] if len(extra) > len(problems) else [])

    def _take_in_unlisted(self, batch: pl.DataFrame) -> None:
        """They may hold ids, and they link people to earlier releases. They get the types that a draft would give."""

        def drafted(cells: pl.Series) -> Column:
            return Column(**draft_type(cells, self.source)) if self._raw.is_text else Column(type=type_of(cells))

        plain = [name for name, dtype in batch.schema.items() if _is_plain(dtype)]
        unlisted = [name for name in plain if name not in self.found]
        self.columns |= zip(unlisted, in_parallel(drafted, [batch[name] for name in unlisted]), strict=True)
        names = {name: self.found.get(name, name) for name in self._raw.names}
        self.found = {name: ours for name, ours in names.items() if name in plain or ours in self._strict}

    def _settle(self, cells: list[pl.Series]) -> None:
        """Where the spec leaves the decimal mark or the order of dates open, the first cells to show it decide."""
        text = [(series, self.columns[series.name]) for series in cells if series.dtype == pl.String]
        if not self.source.decimal:
            numbers = [series for series, column in text if column.is_number]
            marked = [series.filter(series.str.contains_any([".", ",", "．", "，"])) for series in numbers]
            self.source = settle_decimal([spellings(series.head(50_000)) for series in marked], self.source)
        if not self.source.date_order:
            dates = [series for series, column in text if column.type in ("date", "datetime") and not column.format]
            short = [series.filter(~series.str.contains("^[0-9]{4}")) for series in dates]
            self.source = settle_dates([spellings(series) for series in short], self.source)

    def _convert(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        column = self.columns[cells.name]
        type_of(cells)  # refuses lists, binary data and the like
        if cells.dtype == pl.String and not column.is_number and cells.name in self._strict:
            is_long = cells.str.len_bytes() > LONGEST_CELL
            if is_long.any() and (cells.str.len_chars() > LONGEST_CELL).any():
                raise InputError(f"{cells.name}: a cell is over the limit of {LONGEST_CELL:,} characters. Shorten it.")
        try:
            return convert(cells, column, self.source, self._raw.is_text)
        except pl.exceptions.PolarsError:
            if column.format is None:
                raise
            raise InputError(f"columns.{cells.name}.format: not a whole date or time. Write it like %d%m%Y.") from None


def with_records(raw: RawTable) -> Iterator[pl.DataFrame]:
    batches = (batch for batch in raw.batches() if batch.height)
    if (first := next(batches, None)) is None:
        raise InputError(f"{raw.source.paths[0]}: has no records. Export it again, or check source.header_rows.")
    return chain([first], batches)


def read_ahead(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Prepares the next batch while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch


def too_many_levels(table: pl.DataFrame, columns: Columns) -> list[str]:
    return [
        f"{series.name}: more than the limit of {MOST_LEVELS:,} levels. Set type: text, or group the levels."
        for series in table
        if columns[series.name].is_category and not columns[series.name].identifies
        if not columns[series.name].drop and len(series) > MOST_LEVELS and series.n_unique() > MOST_LEVELS
    ]


def _is_plain(dtype: pl.DataType) -> bool:
    try:
        return bool(type_of(pl.Series(dtype=dtype)))
    except InputError:
        return False


def _match_names(raw: RawTable, columns: Columns) -> dict[str, str]:
    """By name; failing that by name in any case; failing that by label, as a name may carry the edition's year."""
    found = {name: name for name in raw.names if name in columns}
    if raw.source.format in ("spss", "stata"):  # perhaps one of ours, whose names had to change
        portable = {new: old for old, new in portable_names(columns, raw.source.format).items() if old not in found}
        found |= {name: portable[name] for name in raw.names if name in portable and name not in found}
    for theirs, ours in (
        (folded, folded),
        (lambda name: raw.described.get(name, {}).get("label"), lambda name: columns[name].label),
    ):
        left: dict[str | None, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for name in set(raw.names) - set(found):
            left[theirs(name)][0].append(name)
        for name in set(columns) - set(found.values()):
            left[ours(name)][1].append(name)
        found |= {file[0]: spec[0] for key, (file, spec) in left.items() if key and len(file) == len(spec) == 1}
    return {name: found[name] for name in raw.names if name in found}
