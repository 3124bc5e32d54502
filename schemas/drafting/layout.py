"""A draft's columns as YAML: a line for each key or, in a wide file, a line for each column."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from textwrap import wrap
from typing import Any, NamedTuple

import yaml

from ..spec.document import TEMPLATES

COMMENT_WIDTH = 114
SCALE_KEYS = ("type", "levels", "labels", "empty", "special_codes", "missing_codes")
"""What the questions of one battery have in common."""
ABOUT_LINES = """\
# A comment at the end of a line holds keys that may fit. To use one, move it inside the braces.\
"""
ABOUT_TEMPLATES = """\
# A column with `<<: *scale1` has the keys of that template. A key of its own replaces the template's.\
"""


class Entry(NamedTuple):
    name: str
    keys: dict[str, Any]
    above: list[str]
    """Comments."""
    offers: dict[str, Any]
    """Keys that are written as comments, for the user to take up."""


def line_for_each_key(entries: list[Entry]) -> Iterator[str]:
    yield "columns:"
    for name, keys, above, offers in entries:
        yield f"  {flow(name)}:"
        yield from _comments(above, "    ")
        for key, value in keys.items():
            if key == "labels":
                yield "    labels:"
                yield from (f"      {flow(code)}: {flow(label)}" for code, label in value.items())
            elif key == "rules":
                yield "    rules:"
                yield from (f"      - {flow(rule)}" for rule in value)
            else:
                yield f"    {key}: {flow(value)}"
        yield from (f"    # {key}: {flow(value)}" for key, value in offers.items())


def line_for_each_column(entries: list[Entry]) -> Iterator[str]:
    """A scale that several columns share is said once and apart, so that any column's line can be deleted."""
    scales = [{key: entry.keys[key] for key in SCALE_KEYS if key in entry.keys} for entry in entries]
    uses = Counter(flow(scale) for scale in scales if scale.keys() - {"type", "empty"})
    shared = [text for text, count in uses.items() if count > 1]
    anchors = {text: f"scale{number}" for number, text in enumerate(shared, 1)}
    yield ABOUT_LINES
    if anchors:
        yield ABOUT_TEMPLATES
        yield f"{TEMPLATES}:"
        yield from (f"  {anchor}: &{anchor} {text}" for text, anchor in anchors.items())
    yield "columns:"
    for (name, keys, above, offers), scale in zip(entries, scales, strict=True):
        anchor = anchors.get(flow(scale))
        own = sorted((key for key in keys if not (anchor and key in scale)), key=lambda key: key == "labels")
        parts = [f"<<: *{anchor}"] * bool(anchor) + [f"{key}: {flow(keys[key])}" for key in own]
        yield from _comments(above, "  ")
        yield f"  {flow(name)}: {{{', '.join(parts)}}}" + f"   # {flow(offers)[1:-1]}" * bool(offers)


def wrapped_list(key: str, items: list[str]) -> list[str]:
    """Broken between items alone, as a name may hold spaces."""
    lines = [f"{key}: [{flow(items[0])}"]
    for item in map(flow, items[1:]):
        lines[-1] += ","
        if len(lines[-1]) + len(item) < COMMENT_WIDTH:
            lines[-1] += f" {item}"
        else:
            lines.append(f"  {item}")
    return [*lines[:-1], lines[-1] + "]"]


def _comments(comments: list[str], indent: str) -> list[str]:
    return [f"{indent}# {line}" for comment in comments for line in wrap(comment, COMMENT_WIDTH)]


def flow(value: Any) -> str:
    """A value on one line, quoted wherever some YAML reader might take it for something else."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(flow, value)) + "]"
    if not isinstance(value, str):
        return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)
    if re.fullmatch(r"(?:[^\W\d]|/|\.\./)(?:[\w./() <>='+*^-]*[\w.)'])?", value) and yaml.safe_load(value) == value:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=1 << 30).strip()
