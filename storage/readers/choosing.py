"""The columns that a list on the command line means."""

import csv
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from ...core.columns import folded
from ...core.errors import InputError
from ...schemas.spec.section import did_you_mean

LONGEST_NAME = 20
"""In parts between commas."""


def chosen_names(lists: Sequence[str], names: list[str]) -> list[str]:
    """In the file's order. An item is a name, a pattern such as `trust*`, or a range such as `q1:q20` or `q1-q20`."""
    chosen, problems = set(), []
    for item in (item for text in lists for item in _items(text, names)):
        words = [_meant(word, names) for word in item.split()]
        if found := _meant(item, names) or (all(words) and [name for word in words for name in word]):
            chosen.update(found)
        else:
            hint = did_you_mean(item, names) or " `synthgate inspect` lists the columns."
            problems.append(f"--keep: the file has no column {item}.{hint}")
    if problems or (lists and not chosen):
        raise InputError(*problems or ["--keep: the list is empty. Name the columns to release, as in --keep age,sex."])
    return [name for name in names if name in chosen]


def _items(text: str, names: list[str]) -> Iterator[str]:
    """Split at commas and line ends, but for those in quotes or in one of the file's names."""
    known = set(map(folded, names))
    for line in text.splitlines():
        parts = line.split(",") if '"' not in line or folded(line) in known else _unquoted(line)
        while parts:
            sizes = range(min(len(parts), LONGEST_NAME), 1, -1)
            size = next((size for size in sizes if folded(",".join(parts[:size])) in known), 1)
            item, parts = ",".join(parts[:size]).strip(), parts[size:]
            yield from [item] * bool(item)


def _unquoted(line: str) -> list[str]:
    return next(csv.reader([line], skipinitialspace=True))


def _meant(item: str, names: list[str]) -> list[str]:
    if found := _named(item, names):
        return found
    for place in (place for place, sign in enumerate(item) if sign in ":-"):
        if (first := _named(item[:place], names)) and (last := _named(item[place + 1 :], names)):
            return names[names.index(first[0]) : names.index(last[0]) + 1]
    return [name for name in names if "*" in item and fnmatchcase(folded(name), folded(item))]


def _named(item: str, names: list[str]) -> list[str]:
    """Another case will do, unless two columns then fit."""
    found = [item] if item in names else [name for name in names if folded(name) == folded(item)]
    return found if len(found) == 1 else []
