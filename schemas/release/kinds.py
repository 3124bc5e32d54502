"""What each kind of release declares. A release method names its kind, and all other code asks the kind."""

from enum import IntEnum
from typing import Literal, NamedTuple

Family = Literal["copies", "membership", "keys", "linkage", "replacement", "real records", "synthesis", "rules"]
"""The groups of checks. Each check belongs to one, and each kind faces some."""
StoredKind = Literal["synthetic", "row_linked", "imputed"]


class Keeps(IntEnum):
    """What a file keeps of the real records. It decides how two files can be put together."""

    NOTHING = 0
    ROWS = 1
    """Each row was made from one real row."""
    CELLS = 2
    """And some of its cells are real on purpose."""
    RECORDS = 3


class Kind(NamedTuple):
    name: StoredKind
    """As manifests have it."""
    keeps: Keeps
    stem: str
    """Of its data files' names."""
    label: str
    checks: tuple[Family, ...]
    combining_rule: Literal["fully synthetic", "partially synthetic"] | None
    checks_without_keys: tuple[Family, ...] = ()
    """Further ones, if the spec does not say what an attacker knows."""

    def restricted(self) -> "Kind":
        """As it is labelled under looser limits."""
        label = f"Restricted: cleared only under limits that are looser than the defaults. {self.label}"
        return self._replace(stem=f"restricted-{self.stem.removeprefix('restricted-')}", label=label)


SYNTHETIC = Kind(
    "synthetic",
    Keeps.NOTHING,
    "synthetic",
    "Synthetic data: no row is a real person or unit",
    ("copies", "membership", "keys", "synthesis", "rules"),
    "fully synthetic",
)
RECONSTRUCTED = Kind(
    "row_linked",
    Keeps.ROWS,
    "restricted-synthetic",
    "Restricted synthetic data: each row was made from a real one, and may keep real values",
    ("copies", "keys", "linkage", "synthesis", "rules"),
    "partially synthetic",
)
PARTIAL = RECONSTRUCTED._replace(
    keeps=Keeps.CELLS,
    checks=("keys", "linkage", "replacement", "synthesis", "rules"),
    checks_without_keys=("copies",),
)
IMPUTED = Kind(
    "imputed",
    Keeps.RECORDS,
    "restricted-imputed",
    "Restricted data: real records, with nonresponse imputed",
    ("real records", "rules"),
    None,
)


def stored_kind(name: StoredKind, is_partial: bool = False) -> Kind:
    """From a manifest's name, and the ledger's flag that tells the two row-linked kinds apart."""
    return PARTIAL if is_partial else next(kind for kind in (SYNTHETIC, RECONSTRUCTED, IMPUTED) if kind.name == name)
