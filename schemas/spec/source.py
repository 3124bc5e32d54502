"""Where the confidential table is, and how its file is laid out. A key that is left out is found from the file."""

import codecs
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from ...core.errors import InputError
from .section import Section

Format = Literal["csv", "fixed", "excel", "parquet", "duckdb", "spss", "stata", "sas", "xport"]


class Position(Section):
    """Where a column stands in each line of a fixed-width file."""

    start: int = Field(ge=1)
    """The first position in a line is 1."""
    width: int = Field(ge=1)
    decimals: int = Field(default=0, ge=0, le=15)
    """Implied decimals: with 2, 01250 reads as 12.50."""


class Source(Section):
    path: Path | list[Path]
    """Relative to the spec's folder. A list, or a pattern such as wave-*.csv, reads several files as one table."""
    format: Format | None = None
    """By default the extension tells. `csv` is any delimited text."""
    member: str | None = None
    """The file to read inside a zip archive."""
    encoding: str | None = None
    """Such as utf-8, cp932, cp1252 or utf-16."""
    delimiter: str | None = Field(default=None, min_length=1, max_length=1)
    """One character, or the word tab."""
    sheet: str | None = None
    """The name of an Excel sheet."""
    table: str | None = None
    """A table or view in a DuckDB file."""
    query: str | None = None
    """A SELECT on a DuckDB file. It cannot reach other files."""
    layout: dict[str, Position] | Path | None = None
    """The columns of a fixed-width file, or the path of a DDI codebook that gives them."""
    layout_counts: Literal["characters", "bytes"] = "characters"
    """What the layout's positions count. Japanese layouts mostly count bytes."""
    skip_rows: int | None = Field(default=None, ge=0, le=1000)
    """Rows of titles and notes above the header, blank ones included."""
    header_rows: int | None = Field(default=None, ge=0, le=20)
    """With 0, the columns take their names from the spec, in its order."""
    names_row: int | None = Field(default=None, ge=1)
    """Which header row holds the names. The others become labels."""
    footer_rows: int | None = Field(default=None, ge=0, le=50)
    """Rows of notes or totals below the records, blank ones not counted."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark. The other mark, a space or an apostrophe may separate thousands."""
    date_order: Literal["day-first", "month-first"] | None = None
    """How to read 01/02/2020."""
    first_year: int | None = Field(default=None, ge=1000, le=9000)
    """The earliest year that two digits can mean: with 1930, 30 is 1930 and 29 is 2029."""

    @field_validator("delimiter", mode="before")
    @classmethod
    def _spells_a_tab(cls, text: object) -> object:
        if text in ('"', "\n", "\r"):
            raise ValueError("a quote or a line end cannot separate cells")
        return "\t" if text in ("tab", "\\t") else text

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str | None) -> str | None:
        try:
            return codecs.lookup(name).name if name is not None and "a".encode(name) else None
        except (LookupError, UnicodeError):
            raise ValueError("not a known encoding; try utf-8, cp932, cp1252 or utf-16") from None

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if self.path == []:
            raise ValueError("path lists no file; add one")
        if self.table and self.query:
            raise ValueError("table and query are both given; keep one")
        if self.names_row and self.header_rows is not None and self.names_row > self.header_rows:
            raise ValueError("names_row is beyond header_rows; it counts from the first row of the header")
        return self

    @property
    def paths(self) -> list[Path]:
        return self.path if isinstance(self.path, list) else [self.path]

    def files(self) -> list[Path]:
        """The files to read, in order, with patterns expanded."""
        found = []
        for path in self.paths:
            matches = [path] if path.exists() or not path.name else sorted(path.parent.glob(path.name))
            if not matches:
                raise InputError(
                    f"{path}: no such file. Check the path; in a spec it is relative to the spec's folder."
                )
            if not all(match.is_file() for match in matches):
                raise InputError(f"{path}: not a file. Name a file, or several with a pattern such as wave-*.csv.")
            found += matches
        return found

    def all_files(self) -> list[Path]:
        """Every file whose bytes decide the table. DuckDB keeps committed changes in a log beside its file."""
        files = self.files()
        beside = [*(Path(f"{file}.wal") for file in files), *([self.layout] if isinstance(self.layout, Path) else [])]
        return files + [file for file in beside if file.is_file()]

    def relative_to(self, folder: Path) -> "Source":
        paths = [folder / path.expanduser() for path in self.paths]
        layout = folder / self.layout.expanduser() if isinstance(self.layout, Path) else self.layout
        return self.settled(path=paths if isinstance(self.path, list) else paths[0], layout=layout)

    def settled(self, **keys: object) -> "Source":
        return self.model_copy(update=keys)
