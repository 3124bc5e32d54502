"""An earlier release on the same people, put in the terms of the table at hand."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import polars as pl

from ...core.columns import modelled, with_role
from ...core.encoding import Mask
from ...core.linkage.columns import Names
from ...core.record import Record
from ..spec.document import Spec
from ..spec.masking import Masking
from .kinds import Kind


class Treatment(Record):
    """Which columns of a file hold the real cells, and which were replaced."""

    file_name = "treatment.json"

    keys: set[str]
    kept: set[str]
    replaced: set[str]
    rows: Literal["all", "risky"] = "all"
    mask: dict[str, Masking] = {}
    """Of a synthetic file."""

    @classmethod
    def of(cls, spec: Spec) -> Self:
        released, partial = set(modelled(spec.columns)), spec.synthesis.partial
        keys = released & set(with_role(spec.columns, "key"))
        if spec.imputation.release:
            return cls(keys=keys, kept=released, replaced=set())
        replaced = set(partial.columns or keys) if partial else released
        rows = partial.rows if partial else "all"
        return cls(keys=keys, kept=released - replaced, replaced=replaced, rows=rows, mask=spec.synthesis.mask)

    def renamed(self, names: Names) -> Self:
        """With the present table's names. A column that it lacks gets one that no column can have."""
        ours = {theirs: name for name, theirs in names.items()}
        sets = {"keys": self.keys, "kept": self.kept, "replaced": self.replaced}
        renamed = {key: {ours.get(name, f"^{name}$") for name in sets[key]} for key in sets}
        mask = {ours.get(name, f"^{name}$"): masking for name, masking in self.mask.items()}
        return self.model_copy(update={**renamed, "mask": mask})


class EarlierFit(NamedTuple):
    file: pl.DataFrame
    """Its columns that still say the same of these people, in our codes and units."""
    members: pl.Series
    """The pseudonyms of our units that it was made from."""
    carried: Mask | None = None
    """The rows that it took from the release that it updated."""


@dataclass(frozen=True)
class EarlierRelease:
    run: str
    kind: Kind
    masking: str
    """For real records: the digest of how their keys were masked."""
    treatment: Treatment | None
    """None if it was not stored, and its spec has changed since."""
    columns: set[str]
    """Our columns that it released."""
    fits: list[EarlierFit]
    """The one that was released, and then its refits."""
    updates: str = ""
    """The run from whose release it carried rows over."""

    @property
    def file(self) -> pl.DataFrame:
        return self.fits[0].file

    def fit(self, number: int) -> EarlierFit:
        """The one without the same fold as our fit of this number or, failing that, the released one."""
        return self.fits[number if number < len(self.fits) else 0]
