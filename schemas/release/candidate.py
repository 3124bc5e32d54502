"""A finished file that has not been cleared."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ...core.encoding import Indices, Mask
from .kinds import SYNTHETIC, Kind


@dataclass(frozen=True)
class Candidate:
    tables: list[pl.DataFrame]
    """One table, or several copies that are released and judged together."""
    kind: Kind = SYNTHETIC
    link: Indices | None = None
    """Where rows correspond to real ones: each stacked row's place in the training part. It is confidential."""

    unscaled: list[pl.DataFrame] = field(default_factory=list)
    """The tables before their weights were scaled, if they were."""
    replaced: pl.DataFrame | None = None
    """For partial synthesis: which stacked cells were due for replacement. The others are real on purpose."""
    refits: list["Candidate"] = field(default_factory=list)
    """What the same method made from other splits of the same table. They are evidence, and are never released."""
    carried: Mask | None = None
    """For an update: which rows were carried over from the standing release. It has one copy."""

    @property
    def as_drawn(self) -> list[pl.DataFrame]:
        """What the attacks see. A scaled weight would hide a copied row from them, but not from a real attacker."""
        return self.unscaled or self.tables

    @classmethod
    def of_copies(cls, copies: list["Candidate"]) -> "Candidate":
        links = [copy.link for copy in copies if copy.link is not None]
        tables, unscaled = [t for copy in copies for t in copy.tables], [t for copy in copies for t in copy.unscaled]
        masks = [copy.replaced for copy in copies if copy.replaced is not None]
        link, replaced = np.concatenate(links) if links else None, pl.concat(masks) if masks else None
        return cls(tables, copies[0].kind, link, unscaled, replaced, carried=copies[0].carried)

    @property
    def stacked(self) -> pl.DataFrame:
        return pl.concat(self.tables, how="vertical_relaxed")

    @property
    def stacked_as_drawn(self) -> pl.DataFrame:
        return pl.concat(self.as_drawn, how="vertical_relaxed")
