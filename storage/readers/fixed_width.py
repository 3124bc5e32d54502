"""Fixed-width text, cut by a layout that is in the spec, in a DDI codebook or in a small CSV file."""

from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import polars as pl

from ...core.errors import InputError
from ...schemas.spec.source import Position, Source
from .delimited import read_delimited, whole_lines
from .packed import open_text, settle_encoding
from .raw import RawTable, check_width

CELLS_AT_ONCE = 2_000_000
"""So that memory does not grow with the file."""

Layout = dict[str, Position]
Described = dict[str, dict[str, Any]]


def read_fixed_width(path: Path, source: Source, expected: Collection[str]) -> RawTable:
    layout, described = _read_layout(source.layout) if isinstance(source.layout, Path) else (source.layout, {})
    if not layout:
        raise InputError("source.layout: a fixed-width file needs one. Give each column's start and width.")
    check_width(path, len(layout))
    source = settle_encoding(path, source)

    def batches() -> Iterator[pl.DataFrame]:
        with open_text(path, source) as text:
            numbered = islice(enumerate(whole_lines(path, text), 1), source.skip_rows or 0, None)
            records = ((number, line) for number, line in numbered if line.strip(" \n\x1a"))
            while part := list(islice(records, CELLS_AT_ONCE // len(layout))):
                yield _cut(path, part, layout, source)

    return RawTable(source, list(layout), batches, is_text=True, described=described)


def _cut(path: Path, part: list[tuple[int, str]], layout: Layout, source: Source) -> pl.DataFrame:
    encoding = (source.encoding or "utf-8").removesuffix("-sig") if source.layout_counts == "bytes" else None
    lines = [line.removesuffix("\n") for _, line in part]
    records = [line.encode(encoding) for line in lines] if encoding else lines
    ends = {at.start + at.width - 1 for at in layout.values()}
    full = max(ends)
    for (number, line), record in zip(part, records, strict=True):
        # Editors trim trailing blanks, so a short line is sound if it stops after a field or after a word.
        if len(record) < full and (line[-1] != "\n" or (len(record) not in ends and line[-2].isdigit())):
            raise InputError(
                f"{path}, line {number}: {len(record)} {source.layout_counts} where the layout has {full}. The file is "
                "truncated, or source.layout or source.layout_counts is wrong."
            )
    text, cells = pl.Series(lines, dtype=pl.String), []
    for name, at in layout.items():
        if encoding:
            pieces = (record[at.start - 1 : at.start - 1 + at.width] for record in records)
            cut = pl.Series([str(piece, encoding) for piece in pieces if isinstance(piece, bytes)], dtype=pl.String)
        else:
            cut = text.str.slice(at.start - 1, at.width)
        cells.append(_with_decimals(cut.str.strip_chars(), at.decimals, source).replace("", None).alias(name))
    return pl.DataFrame(cells)


def _with_decimals(cells: pl.Series, decimals: int, source: Source) -> pl.Series:
    if not decimals:
        return cells
    mark = "," if source.decimal == "comma" else "."
    padded = cells.str.replace(r"^([+-]?)([0-9]+)$", "${1}" + "0" * decimals + "${2}")
    return padded.str.replace(rf"^([+-]?)0*([0-9]+)([0-9]{{{decimals}}})$", "${1}${2}" + mark + "${3}")


def _read_layout(path: Path) -> tuple[Layout, Described]:
    if not path.is_file():
        raise InputError(f"{path}: no such file. source.layout must name a DDI codebook or a CSV file.")
    if path.suffix.lower() == ".xml":
        return _read_ddi(path)
    raw = read_delimited(path, Source(path=path), ["name", "start", "width"])
    if not {"name", "start", "width"} <= set(raw.names):
        raise InputError(f"{path}: a layout needs the columns name, start and width, and may have decimals and label.")
    rows = [row for batch in raw.batches() for row in batch.to_dicts()]
    positions = ({key: row[key] for key in Position.model_fields if row.get(key)} for row in rows)
    layout = {str(row["name"]): Position.parse(at, str(path)) for row, at in zip(rows, positions, strict=True)}
    return layout, {row["name"]: {"label": row.get("label")} for row in rows}


def _read_ddi(path: Path) -> tuple[Layout, Described]:
    try:
        codebook = ElementTree.parse(path)
    except ElementTree.ParseError as error:
        raise InputError(f"{path}, line {error.position[0]}: not valid XML. Download the codebook again.") from None
    layout, described = {}, {}
    for variable in codebook.iterfind(".//{*}var"):
        name, location = variable.get("name"), variable.find("{*}location")
        if name is None or location is None:
            raise InputError(f"{path}: a variable has no name or no location. Give the layout in the spec instead.")
        start, end = location.get("StartPos", ""), location.get("EndPos", "")
        width = int(end) - int(start) + 1 if start.isdigit() and end.isdigit() else location.get("width")
        layout[name] = Position.parse({"start": start, "width": width, "decimals": variable.get("dcml", 0)}, name)
        described[name] = _describe(variable, layout[name])
    return layout, described


def _describe(variable: ElementTree.Element, at: Position) -> dict[str, Any]:
    labels = {
        level.findtext("{*}catValu", "").strip(): level.findtext("{*}labl", "").strip()
        for level in variable.iterfind("{*}catgry")
    }
    words = {code: label for code, label in labels.items() if not label.isdigit()}
    fields: dict[str, Any] = {"label": variable.findtext("{*}labl")}
    is_text = variable.find("{*}varFormat[@type='character']") is not None
    if is_text or (variable.get("intrvl") != "contin" and len(words) > len(labels) / 2):
        return fields | {"type": "category", "labels": labels}
    words = {code.lstrip("0") or "0": label for code, label in words.items()}
    return fields | {"type": "number" if at.decimals else "integer", "labels": words}
