"""Changes to a spec as its author wrote it, and the YAML that makes them."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import yaml

Content = dict[str, Any]
"""A spec's YAML, with every scalar as text."""


class Edit(NamedTuple):
    path: tuple[str, ...]
    value: Any = None
    """None removes the key, and the sections that this leaves empty."""
    without: str | None = None
    """Removes only this item from the key's list."""


def edited(content: Content, edits: Iterable[Edit]) -> Content:
    for edit in edits:
        content = _with(content, edit)
    return content


def as_yaml(content: Content) -> str:
    return yaml.dump(content, Dumper=_TextDumper, sort_keys=False, allow_unicode=True, width=96)


def _with(section: Content, edit: Edit) -> Content:
    """Sections are copied on the way down, as YAML's anchors let several keys share one."""
    key, *rest = edit.path
    if rest:
        value = _with(section.get(key, {}), edit._replace(path=tuple(rest))) or None
    elif edit.without is not None:
        value = [item for item in section.get(key, []) if item != edit.without] or None
    else:
        value = edit.value
    return {name: one for name, one in (section | {key: value}).items() if one is not None}


class _TextDumper(yaml.SafeDumper):
    """The spec's loader types no scalar, so only text that it would take for an unset key or a merge needs quotes."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"default_flow_style": None})

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_data(self, data: Any) -> Any:
        if isinstance(data, dict | list):
            return super().represent_data(data)
        text = str(data).lower() if isinstance(data, bool) else str(data)
        return self.represent_scalar(
            "tag:yaml.org,2002:str", text, '"' if re.search(r"^(|~|null|<<)$|[^\S ]", text) else None
        )

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        return (
            yaml.resolver.BaseResolver.resolve(self, kind, value, implicit)
            if kind is not yaml.ScalarNode
            else self.DEFAULT_SCALAR_TAG
        )
