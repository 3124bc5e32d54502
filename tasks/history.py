"""What the ledger holds on the same people: earlier releases, and earlier tries."""

import json
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ..schemas.linkage import Linkage, link
from ..storage.artifacts import Artifact
from ..storage.candidates import Origin
from ..storage.home import PEOPLE
from ..storage.ledger import Entry, open_tries, read_ledger, tried
from ..storage.people import read_marks, read_people, was_in
from ..storage.versions import read_version
from .stage import Run, stage


@dataclass(frozen=True)
class History:
    version: Path
    tries: int
    """Distinct candidates on these people, those of this run included."""
    releases: list[Entry]
    """Those that drew on the same people. A withdrawn one counts: somebody may have kept a copy."""


@stage
def consult_ledger(run: Run, version: Path, data: str, candidates: list[Artifact]) -> History:
    entries = read_ledger(run.home)
    others = {
        one.data: one.run
        for one in open_tries(entries, run.spec.name)
        if one.data != data and one.name != run.spec.name and (run.home.run_folder(one.run) / PEOPLE).exists()
    }
    same_people = {digest for digest, earlier in others.items() if _is_mostly_the_same(run, version, earlier)}
    tries = tried(entries, run.spec.name, data, same_people) | {one.record(Origin).digest for one in candidates}
    released = (one for one in entries if one.event == "released")
    releases = [one for one in released if was_in(run.home, one, linked(run, version, one.run)).any()]
    return History(version, len(tries), releases)


def linked(run: Run, version: Path, earlier: str) -> Linkage:
    """This run's table with that of an earlier run."""

    def build(folder: Path) -> None:
        found = link(read_version(version), read_people(run.home.run_folder(earlier)), run.spec.columns)
        pl.DataFrame({"place": found.places}).write_parquet(folder / "places.parquet")
        (folder / "columns.json").write_text(json.dumps([found.names, found.stable, found.recodes]))

    stored = run.stored("link", [version.name, earlier], build)
    return Linkage(
        stored.table("places")["place"].to_numpy(), *json.loads((stored.folder / "columns.json").read_text())
    )


def _is_mostly_the_same(run: Run, version: Path, earlier: str) -> bool:
    is_found = linked(run, version, earlier).is_found
    return is_found.sum() > min(len(is_found), len(read_marks(run.home.run_folder(earlier)))) / 2
