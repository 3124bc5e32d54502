"""What the ledger holds on the people of one table: earlier releases, and earlier tries."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from ...core.columns import Columns
from ...core.linkage import Linkage, link
from ...schemas.release.earlier import EarlierRelease
from ...schemas.spec.masking import Masks
from .artifacts import note_use, obtain
from .home import PEOPLE, Home
from .ledger import Entry, open_tries, read_ledger, tried
from .people import earlier_release, read_people, read_pseudonyms, was_in
from .versions import read_version


@dataclass(frozen=True)
class Linker:
    """Links a run's data version to the tables of earlier runs. Each linkage is stored, as several stages need it."""

    home: Home
    run: str
    version: Path
    columns: Columns
    mask: Masks = field(default_factory=dict)
    """The linkage is made without it. Earlier files are put in its terms."""

    def to(self, earlier: str) -> Linkage:
        def build(folder: Path) -> None:
            found = link(read_version(self.version), read_people(self.home.run_folder(earlier)), self.columns)
            pl.DataFrame({"place": found.places}).write_parquet(folder / "places.parquet")
            (folder / "columns.json").write_text(
                json.dumps([found.names, found.stable, found.recodes, found.rescalings])
            )

        stored = obtain(self.home, "link", [list(self.columns.items()), self.version.name, earlier], build)
        note_use(self.home, self.run, stored.folder)
        return Linkage(
            stored.table("places")["place"].to_numpy(), *json.loads((stored.folder / "columns.json").read_text())
        )

    def is_mostly_the_same(self, earlier: str) -> bool:
        is_found = self.to(earlier).is_found
        return is_found.sum() > min(len(is_found), len(read_pseudonyms(self.home.run_folder(earlier)))) / 2


@dataclass(frozen=True)
class History:
    linker: Linker
    tries: int
    """Distinct candidates on these people, those of this run included."""
    releases: list[Entry]
    """Those that drew on the same people. A withdrawn one counts: somebody may have kept a copy."""

    def earlier_releases(self, candidate: str, split: Path) -> Iterator[EarlierRelease]:
        """Each set of rows once, and not the candidate's own: the very same rows give nothing more away."""
        for release in {one.candidate: one for one in self.releases if one.candidate != candidate}.values():
            linker = self.linker
            yield earlier_release(linker.home, release, linker.to(release.run), split, linker.columns, linker.mask)


def history_of(linker: Linker, name: str, data: str, candidates: Iterable[str]) -> History:
    """For the spec of this name, and the digests of its data and its new candidates."""
    home, entries = linker.home, read_ledger(linker.home)
    others = {
        one.data: one.run
        for one in open_tries(entries, name)
        if one.data != data and one.name != name and (home.run_folder(one.run) / PEOPLE).exists()
    }
    same_people = {digest for digest, run in others.items() if linker.is_mostly_the_same(run)}
    releases = [one for one in entries if one.event == "released" and was_in(home, one, linker.to(one.run)).any()]
    return History(linker, len(tried(entries, name, data, same_people) | set(candidates)), releases)
