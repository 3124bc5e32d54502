"""What advice is worked out from, and the unit in which it is given."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...core.dataset import Dataset
from ...schemas.release.kinds import Kind
from ...schemas.spec.document import Spec
from ...schemas.spec.editing import Content, Edit
from ...schemas.spec.section import Method
from ..gate.verdict import Assessment


@dataclass(frozen=True)
class Situation:
    spec: Spec
    written: Content
    """The spec as its file has it."""
    assessment: Assessment
    kind: Kind
    training: Dataset
    units: int
    """In the whole source."""
    methods: Sequence[Method]
    """Those of this run: the spec's, or the one that the search chose."""
    frontier: Sequence[Method]
    """From the closest fit to the smoothest."""
    relative_risks: Sequence[float]
    """Each step's usual excess AUC, as a share of the first's."""
    tried: Collection[str] = ()
    """The methods that earlier runs had judged on this data, as the ledger names them."""


class Change(NamedTuple):
    subject: str
    """A plan has one change for each."""
    words: str
    """Without any cell value."""
    edits: tuple[Edit, ...] = ()
    is_new_try: bool = True
    strength: int = 0
    """Of two changes to one subject, the stronger does the work of both."""
