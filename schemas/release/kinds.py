"""What each kind of release declares. A release method names its kind, and all other code asks the kind."""

from enum import IntEnum
from typing import Literal, NamedTuple

Attacks = Literal["copies", "membership", "keys", "linkage", "replacement", "real records"]
Family = Attacks | Literal["synthesis", "rules"]
"""The groups of checks. A kind chooses its attacks, but cannot leave out the utility floor, the tries or the rules."""


class Keeps(IntEnum):
    """What a file keeps of the real records. It decides how two files can be put together."""

    NOTHING = 0
    ROWS = 1
    """Each row was made from one real row."""
    CELLS = 2
    """And some of its cells are real on purpose."""
    RECORDS = 3


class Kind(NamedTuple):
    name: str
    """As manifests have it."""
    keeps: Keeps
    stem: str
    """Of its data files' names."""
    label: str
    attacks: tuple[Attacks, ...]
    combining_rule: Literal["fully synthetic", "partially synthetic"] | None
    attacks_without_keys: tuple[Attacks, ...] = ()
    """Further ones, if the spec does not say what an attacker knows."""

    @property
    def is_synthesized(self) -> bool:
        return self.keeps != Keeps.RECORDS

    def restricted(self) -> "Kind":
        """As it is labelled under looser limits."""
        label = f"Restricted: cleared only under limits that are looser than the defaults. {self.label}"
        return self._replace(stem=f"restricted-{self.stem.removeprefix('restricted-')}", label=label)


SYNTHETIC = Kind(
    "synthetic",
    Keeps.NOTHING,
    "synthetic",
    "Synthetic data: no row is a real person or unit",
    ("copies", "membership", "keys"),
    "fully synthetic",
)
RECONSTRUCTED = Kind(
    "row_linked",
    Keeps.ROWS,
    "restricted-synthetic",
    "Restricted synthetic data: each row was made from a real one, and may keep real values",
    ("copies", "keys", "linkage"),
    "partially synthetic",
)
PARTIAL = RECONSTRUCTED._replace(
    keeps=Keeps.CELLS, attacks=("keys", "linkage", "replacement"), attacks_without_keys=("copies",)
)
IMPUTED = Kind(
    "imputed",
    Keeps.RECORDS,
    "restricted-imputed",
    "Restricted data: real records, with nonresponse imputed",
    ("real records",),
    None,
)


def stored_kind(name: str, is_partial: bool = False) -> Kind:
    """From a manifest's name, and the ledger's flag that tells the two row-linked kinds apart."""
    return PARTIAL if is_partial else next(kind for kind in (SYNTHETIC, RECONSTRUCTED, IMPUTED) if kind.name == name)
