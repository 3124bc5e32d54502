"""A method's class by its name. It is imported only when asked for, since PyTorch and LightGBM are slow to load."""

from pkgutil import resolve_name
from typing import Any

from ..core.errors import InputError
from ..schemas.spec.section import Method, Section, did_you_mean


def find_method(method: Method, classes: dict[str, str], noun: str, place: str) -> tuple[Any, Section]:
    """Its class and its checked settings. `classes` has paths under `models/`, and `place` is the spec's key."""
    if method.name not in classes:
        hint = did_you_mean(method.name, list(classes)) or f" Choose from {', '.join(classes)}."
        raise InputError(f"{place}: there is no {noun} called {method.name}.{hint}")
    found = resolve_name(f"{__package__}.{classes[method.name]}")
    return found, found.Settings.parse(method.settings, f"{place}.{method.name}")
