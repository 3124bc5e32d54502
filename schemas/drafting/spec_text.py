"""Writes a drafted spec as commented YAML. It goes into version control, so it quotes no value that few units hold."""

import json
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from textwrap import wrap
from typing import Any

import polars as pl
import yaml

from ...core.columns import Columns
from ...core.dataset import Dataset
from ...core.encoding import as_code
from ...core.errors import printable
from ...core.scales import in_order
from ..rules.skips import skipped
from ..spec.columns import Column
from ..spec.document import Spec
from ..spec.section import Section
from ..spec.source import Source
from .holders import FEWEST_HOLDERS, holders
from .identifiers import Suspicion, withheld_identifiers

MOST_LEVELS_LISTED = 30
MOST_KEYS_SHOWN = 6
COMMENT_WIDTH = 114
GUESSED = "   # A guess, which fits almost any bytes. If letters look wrong, try cp1250, cp1251 or another."
OPENING = """\
# Drafted by `synthgate init`. It runs as it is, but types, roles and rules are proposals: read and correct them.
# For completion in an editor: synthgate schema > spec.schema.json
"""
ABOUT_COLUMNS = """\
# type: integer, number, category, ordinal, text, date, datetime or time. Text is never released.
# role: identifier, household, weight, key (what an outsider may know) or sensitive (what they must not learn).
# A value outside levels, min or max stops the run. Rows that break skip_if or rules are set aside, if they are few.
# An ordinal column is a category in order: that of its levels, or of its numbers. Its missing_codes are off the scale.
# `nonresponse: true` imputes blanks, and `nonresponse: [77, 88]` those codes. `drop: true` leaves a column out.\
"""


def spec_text(table: pl.DataFrame, source: Source, columns: Columns, folder: Path) -> str:
    """The spec of a table as it was read. Paths are made relative to `folder`, where the spec will be."""
    stem = source.paths[0].name.split(".")[0]
    name = re.sub(r"[^\w-]+", "-", stem).strip("-")[:80] or "release"
    lines = [
        OPENING,
        f"name: {_flow(name)}",
        "",
        "source:",
        *_source_lines(source, folder),
        "",
        ABOUT_COLUMNS,
        *(f"# {line}" for line in wrap(printable(Dataset.flat(table, columns).describe_unit()), COMMENT_WIDTH)),
        "columns:",
    ]
    suspicions = withheld_identifiers(table, columns)
    skips = skipped(table, columns)
    for series in table:
        unexplained = series.null_count() - (int(skips[series.name].sum()) if series.name in skips else 0)
        comments = _comments(columns[series.name], suspicions.get(series.name))
        lines.append(f"  {_flow(series.name)}:")
        lines += [f"    # {line}" for comment in comments for line in wrap(comment, COMMENT_WIDTH)]
        lines += [f"    {line}" for line in _column_lines(table, columns, series.name, unexplained)]
    return "\n".join([*lines, "", *_other_sections()]) + "\n"


def _source_lines(source: Source, folder: Path) -> Iterator[str]:
    def relative(path: Path) -> str:
        whole, base = path.parent.resolve() / path.name, folder.resolve()
        # A spec and its data that share only the root will not be moved together.
        return (whole if whole.parts[:2] != base.parts[:2] else Path(os.path.relpath(whole, base))).as_posix()

    paths = [relative(path) for path in source.paths]
    keys = source.model_dump(exclude_defaults=True) | {"path": paths if len(paths) > 1 else paths[0]}
    if isinstance(source.layout, Path):
        keys["layout"] = relative(source.layout)
    for key, value in keys.items():
        yield f"  {key}: {_flow('tab' if value == chr(9) else value)}" + GUESSED * (value == "cp1252")


def _comments(column: Column, suspicion: Suspicion | None) -> Iterator[str]:
    """What stands above a column's keys."""
    if suspicion is None or (suspicion.is_sure and not column.drop):
        return
    answer = "An identifier" if suspicion.is_sure else "Withheld, as it may be an identifier"
    yield f"{answer}: {printable(suspicion.evidence)}."
    line = "drop: true" if column.drop else "role: identifier"
    yield f"If it is a public classification or an amount, put `identifier: false` in place of `{line}`."
    if column.drop:
        yield "If it stands for the people to be protected, put `role: identifier` there."


def _column_lines(table: pl.DataFrame, columns: Columns, name: str, unexplained: int) -> Iterator[str]:
    series, column = table[name], columns[name]
    is_released = not column.identifies and not column.drop
    held: dict[str, int] = {}
    if is_released and (column.is_category or column.labels):
        values, units = holders(table, columns, name)
        held = dict(zip(as_code(values), units, strict=True))
    # Codes for no answer are the file's metadata, however few hold them.
    declared = {*column.missing_codes, *map(_flow, column.special_codes)}
    rare = {level for level, count in held.items() if count < FEWEST_HOLDERS} - declared
    labels = {code: label for code, label in column.labels.items() if code not in rare}
    fields = column.model_dump(exclude_defaults=True) | {"labels": labels}
    if rare & set(column.levels or []):
        fields |= {"type": "category", "levels": None}
        yield "# Ordered in the file, but few hold one of its levels. To keep the order, make it ordinal and list them."
    for key in Column.model_fields:
        value = fields.get(key)
        if key == "labels" and value:
            yield "labels:"
            yield from (f"  {_flow(code)}: {_flow(label)}" for code, label in value.items())
        elif key == "rules" and value:
            yield "rules:"
            yield from (f"  - {_flow(rule)}" for rule in value)
        elif value not in (None, [], {}):
            yield f"{key}: {_flow(value)}"
    if column.is_category and not column.levels and 0 < len(held) <= MOST_LEVELS_LISTED and not rare:
        yield f"# levels: {_flow(in_order(list(held), column))}"
    if unexplained and is_released and series.null_count() < len(series):
        yield "# nonresponse: true"


def _other_sections() -> Iterator[str]:
    yield "# Other settings, at their defaults. To change one, remove the # before it and before its section."
    for name, field in Spec.model_fields.items():
        if isinstance(field.default, Section):
            yield from (f"# {line}" for line in _defaults(name, field.default))
    yield "# schedule: {cron: 0 6 * * MON, timezone: UTC}   # Under `synthgate serve`. By default there is none"


def _defaults(name: str, section: Section) -> Iterator[str]:
    yield f"{name}:"
    for key, field in list(type(section).model_fields.items())[:MOST_KEYS_SHOWN]:
        if isinstance(inner := getattr(section, key), Section):
            yield from (f"  {line}" for line in islice(_defaults(key, inner), 3))
        else:
            about = " ".join((field.description or "").split()).split(". ")[0]
            line = f"  {key}: {_flow(section.model_dump()[key])}"
            yield f"{line:<28} # {about}" if about else line


def _flow(value: Any) -> str:
    """A value on one line, quoted wherever some YAML reader might take it for something else."""
    if isinstance(value, dict):
        if list(value) == ["name"]:
            return _flow(value["name"])
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if not isinstance(value, str):
        return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)
    if re.fullmatch(r"(?:[^\W\d]|/|\.\./)(?:[\w./() <>='+*^-]*[\w.)'])?", value) and yaml.safe_load(value) == value:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=1 << 30).strip()
