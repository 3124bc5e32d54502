"""Writes a drafted spec as commented YAML. It goes into version control, so it quotes no value that few units hold."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from textwrap import wrap

import polars as pl

from ...core.columns import Columns
from ...core.dataset import Dataset
from ...core.encoding import as_code
from ...core.errors import printable
from ...core.scales import in_order
from ..rules.skips import skipped
from ..spec.columns import Column
from ..spec.document import Spec
from ..spec.keeping import in_use
from ..spec.section import Section
from ..spec.source import Source
from .holders import FEWEST_HOLDERS, holders
from .identifiers import Suspicion, withheld_identifiers
from .layout import COMMENT_WIDTH, Entry, flow, line_for_each_column, line_for_each_key, wrapped_list

MOST_LEVELS_LISTED = 30
MOST_KEYS_SHOWN = 6
MOST_IN_FULL = 30
"""With more columns, each gets one line."""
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


def spec_text(
    table: pl.DataFrame, source: Source, columns: Columns, folder: Path, keep: list[str] | None = None
) -> str:
    """The spec of a table as it was read. Paths are made relative to `folder`, where the spec will be."""
    stem = source.paths[0].name.split(".")[0]
    name = re.sub(r"[^\w-]+", "-", stem).strip("-")[:80] or "release"
    lines = [
        OPENING,
        f"name: {flow(name)}",
        "",
        "source:",
        *_source_lines(source, folder),
        "",
        *(_keep_lines(keep) if keep else []),
        ABOUT_COLUMNS,
        *(f"# {line}" for line in wrap(printable(Dataset.flat(table, columns).describe_unit()), COMMENT_WIDTH)),
    ]
    suspicions, skips, entries = withheld_identifiers(table, columns, keep), skipped(table, columns), []
    for series in (table[name] for name in in_use(columns, keep)):
        unexplained = series.null_count() - (int(skips[series.name].sum()) if series.name in skips else 0)
        entry = _entry(table, columns, series.name, unexplained)
        entry.above[:0] = _comments(columns[series.name], suspicions.get(series.name))
        if keep and series.name not in keep:
            del entry.keys["drop"]  # so that adding it to `keep` is enough
            entry.above.append("Not kept. An id is listed all the same, as it may define the unit that is protected.")
        entries.append(entry)
    lay_out = line_for_each_column if len(entries) > MOST_IN_FULL else line_for_each_key
    return "\n".join([*lines, *lay_out(entries), "", *_other_sections()]) + "\n"


def _keep_lines(keep: list[str]) -> Iterator[str]:
    yield "# Only these are released. The file's other columns, and any that a new edition adds, need no entry."
    yield from wrapped_list("keep", keep)
    yield ""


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
        yield f"  {key}: {flow('tab' if value == chr(9) else value)}" + GUESSED * (value == "cp1252")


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


def _entry(table: pl.DataFrame, columns: Columns, name: str, unexplained: int) -> Entry:
    series, column, above, offers = table[name], columns[name], [], {}
    is_released = not column.identifies and not column.drop
    held: dict[str, int] = {}
    if is_released and (column.is_category or column.labels):
        values, units = holders(table, columns, name)
        held = dict(zip(as_code(values), units, strict=True))
    # Codes for no answer are the file's metadata, however few hold them.
    declared = {*column.missing_codes, *map(flow, column.special_codes)}
    rare = {level for level, count in held.items() if count < FEWEST_HOLDERS} - declared
    labels = {code: label for code, label in column.labels.items() if code not in rare}
    fields = column.model_dump(exclude_defaults=True) | {"labels": labels}
    if rare & set(column.levels or []):
        fields |= {"type": "category", "levels": None}
        above.append(
            "Ordered in the file, but few hold one of its levels. To keep the order, make it ordinal and list them."
        )
    if column.is_category and not column.levels and 0 < len(held) <= MOST_LEVELS_LISTED and not rare:
        offers["levels"] = in_order(list(held), column)
    if unexplained and is_released and series.null_count() < len(series):
        offers["nonresponse"] = True
    keys = {key: fields[key] for key in Column.model_fields if fields.get(key) not in (None, [], {})}
    return Entry(name, keys, above, offers)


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
            default = [str(one) for one in inner] if key == "methods" else section.model_dump()[key]
            line = f"  {key}: {flow(default)}"
            yield f"{line:<28} # {about}" if about else line
