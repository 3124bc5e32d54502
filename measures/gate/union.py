"""Composition attacks (Ganta, Kasiviswanathan and Smith 2008): a file together with the earlier releases.

The attacker holds every release on the same people. Synthetic files are stacked, and attacked as one. Files whose
rows stand for real ones can also be joined, row by row.

A row that an update carried over is stacked once. But the choice of rows makes each update's tables a new reading of
the real ones, so the attacks on counts are also given every file whole.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ...core.columns import Columns, modelled
from ...core.dataset import Dataset
from ...core.encoding import Mask, as_code
from ...core.linkage.cells import row_hashes, unpadded
from ...schemas.release.candidate import Candidate
from ...schemas.release.earlier import EarlierRelease, Treatment
from ...schemas.release.kinds import Keeps
from ...schemas.spec.policy import Policy
from ..inference.intervals import UNKNOWN, Estimate
from ..risk.key_uniques import singled_out_share
from ..split.folds import Fold, is_held_out
from .findings import Finding
from .judge import Gate
from .stacks import Layer, each_row_once, line_of
from .verdict import UNION, Check, hold_to

FEWEST_CONTROLS = 30  # the bounds rest on normal approximations
FEWEST_UNIQUES = 0.2
"""Where a smaller share of records is unique on the columns that two files have, those cannot hold a record."""
ON_COUNTS = ("counts_auc", "counts_tpr", "exact_counts")
NO_CONTROLS = "Nearly everyone was in an earlier release's training part, so too few are left as controls."

Files = dict[tuple[str, int], pl.DataFrame]
"""By run and fit."""


@dataclass(frozen=True)
class Union:
    earlier: list[EarlierRelease]
    columns: Columns
    treatment: Treatment
    policy: Policy
    updates: str = ""
    """The run from whose release the candidate carried rows over."""

    def joined(self, candidate: Candidate) -> Iterator[Check]:
        """Joined on the columns that they share, one file would give back the real cells that the other replaced."""
        if joinable := self._joinable(candidate):
            telling = [one.run for one in joinable if not self._adds_nothing(candidate, one)]
            yield self._held("joined_rows", Estimate.exactly(len(telling)), ", ".join(telling))

    def remasked(self, masking: str, unmasked: pl.DataFrame) -> Iterator[Check]:
        """Real records that were masked in two ways can be joined, so the keys of both count as not masked at all."""
        if others := self._masked_otherwise(masking):
            keys = self.treatment.keys.union(*(one.treatment.keys for one in others if one.treatment))
            columns = {
                name: column.model_copy(update={"role": "key"}) if name in keys else column
                for name, column in self.columns.items()
            }
            share = Estimate.exactly(singled_out_share(unmasked, columns))
            yield self._held("key_uniques", share, "an earlier release was masked another way")

    def stacked(
        self, candidate: Candidate, training: Dataset, holdout: Dataset, pseudonyms: pl.Series, tries: int, seed: object
    ) -> list[Check]:
        """The worst of each check, over one stack for each set of shared columns. `pseudonyms` are both parts'.

        Each fit is stacked with the earlier fits that left out the same fold. A stack with a partial synthesis holds
        real cells on purpose, so it faces the attacks on the keys alone.
        """
        if not (earlier := self._stackable()):
            return []
        real, released = pl.concat([training.rows, holdout.rows], how="vertical_relaxed"), modelled(self.columns)
        controls = _controls(earlier, pseudonyms, holdout.rows.height, len(candidate.refits))
        if 0 not in controls:
            return [self._held("membership_auc", UNKNOWN, NO_CONTROLS, is_error=True)]
        order = np.concatenate(Fold.of(controls[0]))
        seen, unseen = real.filter(~controls[0]), real.filter(controls[0])
        folds = [Fold.of(is_control[order]) for fit, is_control in controls.items() if fit]
        files = {(one.run, fit): self._as_ours(one.fit(fit).file, real) for one in earlier for fit in controls}
        shared_by, ours = {one.run: tuple(files[one.run, 0].columns) for one in earlier}, [candidate, *candidate.refits]
        checks, is_partial = [], {one.run: one.kind.keeps == Keeps.CELLS for one in earlier}
        for shared, keeps_cells in sorted(
            {(shared_by[run], is_partial[run] or candidate.kind.keeps == Keeps.CELLS) for run in shared_by}
        ):
            taken = [
                one for one in earlier if {*shared} <= {*shared_by[one.run]} and is_partial[one.run] <= keeps_cells
            ]
            layers = [list(self._layers(ours[fit], taken, files, fit, shared)) for fit in controls]
            columns = {
                name: column if name in shared or name not in released else column.model_copy(update={"drop": True})
                for name, column in self.columns.items()
            }
            uniques = pl.Series(row_hashes(training.rows, list(shared))).is_unique().sum() / training.rows.height
            is_coarse = len(shared) < len(released) and uniques < FEWEST_UNIQUES
            gate = Gate(training.changed(seen, columns), holdout.changed(unseen), self.policy, seed=seed, folds=folds)
            own, *refits = map(each_row_once, layers)
            checks += gate.judge_union(replace(own, refits=refits), tries, keeps_cells or is_coarse)
            if any(layer.line for layer in layers[0]):
                own, *refits = (Candidate([layer.rows for layer in stack]) for stack in layers)
                checks += gate.judge_union(replace(own, refits=refits), tries, keeps_cells or is_coarse, ON_COUNTS)
        worst_last = sorted(
            checks, key=lambda one: (one.verdict != "pass", one.verdict == "fail", one.share_of_limit or 0)
        )
        worst = {one.name: one for one in worst_last}
        return [worst[name] for name in dict.fromkeys(one.name for one in checks)]

    def left_out(self) -> Iterator[str]:
        for one in (one for one in self.earlier if not one.masking):
            if names := [name for name in modelled(self.columns) if name in one.columns - {*one.file.columns}]:
                yield f"Not judged together with {one.run}, as their values have changed since: {', '.join(names)}."

    def judged_with(self, candidate: Candidate, masking: str) -> list[str]:
        """The releases that a check was made with."""
        others = self._stackable() if candidate.kind.is_synthesized else self._masked_otherwise(masking)
        return list(dict.fromkeys(one.run for one in others + self._joinable(candidate)))

    def _layers(
        self, ours: Candidate, earlier: list[EarlierRelease], files: Files, fit: int, shared: tuple[str, ...]
    ) -> Iterator[Layer]:
        yield Layer(ours.stacked_as_drawn.select(shared), ours.carried, line_of(self.updates, earlier))
        for one in earlier:
            yield Layer(
                files[one.run, fit].select(shared), one.fit(fit).carried, line_of(one.updates, earlier), one.run
            )

    def _masked_otherwise(self, masking: str) -> list[EarlierRelease]:
        return [one for one in self.earlier if one.masking not in ("", masking)]

    def _stackable(self) -> list[EarlierRelease]:
        """Real records are not: any attack would find them."""
        return [one for one in self.earlier if not one.masking and {*one.file.columns} & {*modelled(self.columns)}]

    def _joinable(self, candidate: Candidate) -> list[EarlierRelease]:
        """Two files of real records are left to `remasked`."""
        return [
            one
            for one in self.earlier
            if Keeps.NOTHING not in (kept := {one.kind.keeps, candidate.kind.keeps}) and kept != {Keeps.RECORDS}
            if one.columns & set(modelled(self.columns))
        ]

    def _adds_nothing(self, candidate: Candidate, earlier: EarlierRelease) -> bool:
        """True for two partial syntheses whose real cells, taken together, are no more than one of them has."""
        ours, theirs = self.treatment, earlier.treatment
        if {candidate.kind.keeps, earlier.kind.keeps} != {Keeps.CELLS} or theirs is None:
            return False
        if any(ours.mask.get(name) != theirs.mask.get(name) for name in ours.kept & theirs.kept):
            return False
        if "risky" in (ours.rows, theirs.rows):  # every cell of the other rows is real
            return ours == theirs
        is_nested = ours.kept <= theirs.kept or theirs.kept <= ours.kept
        return is_nested and not ours.kept & theirs.replaced and not theirs.kept & ours.replaced

    def _as_ours(self, file: pl.DataFrame, real: pl.DataFrame) -> pl.DataFrame:
        """The file's released columns, in the order, types and spellings of the real table."""

        def respelt(series: pl.Series, like: pl.Series) -> pl.Series:
            if series.dtype.base_type() == like.dtype.base_type() or like.dtype.is_temporal():
                return series
            if not self.columns[series.name].is_category:
                return series.cast(pl.String).cast(pl.Float64, strict=False)
            codes = as_code(like).drop_nulls().unique().sort()
            return unpadded(series).replace(dict(zip(unpadded(codes), codes, strict=True)))

        names = [name for name in real.columns if name in file.columns and name in modelled(self.columns)]
        return pl.DataFrame([respelt(file[name], real[name]) for name in names])

    def _held(self, name: str, estimate: Estimate, note: str, is_error: bool = False) -> Check:
        return hold_to(self.policy, Finding(UNION + name, estimate, note=note, is_error=is_error))


def _controls(earlier: list[EarlierRelease], pseudonyms: pl.Series, held_out: int, refits: int) -> dict[int, Mask]:
    """For each fit that has enough: the rows that neither it nor any file in its stack was made from."""
    found = {}
    for fit in range(1 + refits):
        in_holdout = np.arange(len(pseudonyms)) >= len(pseudonyms) - held_out
        is_control = is_held_out(pseudonyms.to_numpy(), fold=fit) if fit else in_holdout
        is_control &= ~pseudonyms.is_in(pl.concat([one.fit(fit).members for one in earlier]).implode()).to_numpy()
        if is_control.sum() >= FEWEST_CONTROLS:
            found[fit] = is_control
    return found
