"""A new edition meets the standing release: that is kept if the data have not moved, and is otherwise updated."""

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import polars as pl

from ..core.record import Record
from ..measures.gate.verdict import Assessment
from ..measures.split.folds import count_fits
from ..schemas.recoding.columns import mask_cells
from ..schemas.release.kinds import SYNTHETIC
from ..schemas.release.standing import Movement, StandingFile
from ..schemas.rules.formulas import Formula
from ..storage.vault.artifacts import read_record, write_record
from ..storage.vault.digests import spec_digest
from ..storage.vault.home import JUDGED_ROWS, Home
from ..storage.vault.ledger import Entry
from ..storage.vault.people import fit_folders, read_people
from ..storage.vault.releases import first_drawn, latest_file
from ..storage.vault.versions import read_version
from .stage import Run, stage
from .validate import Edition

MOST_NAMED = 4


class Moved(Record):
    file_name = "movement.json"

    since: str
    """The run whose edition was compared."""
    movement: Movement


@dataclass(frozen=True)
class Update:
    """Which release a new file takes rows from. Each refit takes them from the refit that left out the same fold."""

    run: str
    candidate: str
    turnover: float
    columns: list[str]
    pairs: list[tuple[str, str]]
    fit: int = 0

    @property
    def key(self) -> list[object]:
        """Without the run's name, so that the same editions give the same bytes whenever they are run."""
        return [self.candidate, self.turnover, self.columns, self.pairs, self.fit]

    def read(self, home: Home) -> StandingFile:
        rows = pl.read_parquet(fit_folders(home.run_folder(self.run))[self.fit] / JUDGED_ROWS, glob=False)
        return StandingFile(rows, self.turnover, self.columns, self.pairs)


@stage
def find_standing(run: Run, version: Path) -> Entry | None:
    """The file that can be kept. It is measured against its own edition, so that small changes add up."""
    standing = _latest_synthetic(run, may_wait=run.spec.policy.sign_off)
    if not standing or not run.spec.editions.keep_release:
        return None
    write_record(run.folder, moved := Moved(since=standing.run, movement=_movement(run, version, standing.run)))
    return None if moved.movement.reasons else standing


@stage
def plan_update(run: Run, version: Path, edition: Edition) -> Update | None:
    """None where every row must be drawn anew: combining rules need whole copies, and `calibrate` exact moments."""
    spec, release = run.spec, _latest_synthetic(run, may_wait=False)
    if not release or not spec.editions.carry_over or spec.synthesis.copies > 1 or spec.synthesis.calibrate:
        return None
    if len(fit_folders(run.home.run_folder(release.run))) < count_fits(edition.units, spec.policy.holdout):
        return None  # a refit would carry rows that were learnt from its controls
    # A slow trend may show only against the first edition whose rows can still be in the file.
    moved = [_movement(run, version, since) for since in {release.run, first_drawn(run.home, release)}]
    declared = [pair for text in spec.analysis.regressions for pair in combinations(Formula.parse(text).columns, 2)]
    return Update(
        run=release.run,
        candidate=release.candidate,
        turnover=1 - float(run.linker(version).to(release.run).is_found.mean()),
        columns=sorted({name for one in moved for name in one.columns}),
        pairs=sorted({*declared, *(pair for one in moved for pair in one.pairs)}),
    )


def why_not_kept(run: Run) -> list[str]:
    moved = read_record(run.folder, Moved) if (run.folder / Moved.file_name).exists() else None
    if not moved or not (reasons := moved.movement.reasons):
        return []
    more = f"; and {len(reasons) - MOST_NAMED:,} more" * (len(reasons) > MOST_NAMED)
    return [f"Changed since {moved.since}, beyond a new draw's own error: {'; '.join(reasons[:MOST_NAMED])}{more}."]


def _latest_synthetic(run: Run, may_wait: bool) -> Entry | None:
    """Any other kind has a row for each real one, so a corrected cell or a person who left matters in it."""
    entry = latest_file(run.home, run.spec.name, spec_digest(run.spec), may_wait)
    return entry if entry and read_record(run.home.run_folder(entry.run), Assessment).kind == SYNTHETIC.name else None


def _movement(run: Run, version: Path, since: str) -> Movement:
    def build(folder: Path) -> None:
        from ..measures.drift.movement import movement  # a first release should not wait for its libraries

        # A run keeps its source unmasked, and a change that the mask hides calls for no new file.
        people, columns = read_people(run.home.run_folder(since)), run.ingested(version).columns
        masked = [mask_cells(people[name], columns[name], one) for name, one in run.spec.synthesis.mask.items()]
        before, now = run.dataset(people.with_columns(masked)), run.dataset(read_version(version))
        write_record(folder, Moved(since=since, movement=movement(before, now, run.spec.analysis.regressions)))

    return run.stored("movement", [version.name, since, run.spec.analysis], build).record(Moved).movement
