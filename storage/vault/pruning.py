"""Clearing the vault of what can be rebuilt. The ledger, the reports and all that a release rests on are kept."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import InputError
from .artifacts import used_by
from .home import CARRIED, JUDGED_ROWS, MEMBERS, PACKAGE, PEOPLE, REFITS, Home
from .ledger import open_tries, read_ledger
from .presence import anyone_is_running
from .releases import successor


def prune(home: Home, everything: bool = False, dry_run: bool = False) -> int:
    """The bytes freed. Unless `everything` goes, each spec keeps what its last run used, so that a rerun is quick."""
    with home.lock("starting"), home.lock("release"):
        if anyone_is_running(home):
            raise InputError("A run is under way in this home, and may need its artifacts. Prune when it has ended.")
        freed = 0
        for path in list(_needless(home, everything)):
            freed += sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
            if not dry_run:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        return freed


def _needless(home: Home, everything: bool) -> Iterator[Path]:
    entries = read_ledger(home)
    released = {one.run for one in entries if one.event == "released"}
    closed = released | {one.run for one in entries if one.event == "withdrawn"}
    cleared = (one for one in entries if one.event == "cleared")
    waiting = {one.run for one in cleared if one.run not in closed and not successor(entries, one)}
    judged = {one.name: one.run for one in entries if one.event in ("stopped", "judged", "cleared")}
    # A run that died before the gate is in no ledger. Its name is the spec's, a date, a time and a random part.
    started = {folder.name.rsplit("-", 3)[0]: folder.name for folder in sorted(home.vault.glob("runs/*"))}
    latest = {*judged.values(), *started.values()}

    # A release's input is part of its record.
    kept = {name for run in released | waiting for name in used_by(home, run) if name.startswith("data/")}
    kept |= set() if everything else {name for run in latest for name in used_by(home, run)}
    for path in [*home.vault.glob("artifacts/*/*"), *home.vault.glob("data/*")]:
        if path.with_suffix("").relative_to(home.vault).as_posix() not in kept:
            yield path
    # Until its spec makes a release, a try is known again by its people, whatever the spec is then called.
    tries = {(one.name, one.data): one.run for one in open_tries(entries, "")}.values()
    for folder in home.vault.glob("runs/*"):
        if folder.name not in released | waiting:
            names = [PACKAGE, JUDGED_ROWS, CARRIED, MEMBERS, REFITS, "leaving"] + [PEOPLE] * (folder.name not in tries)
            yield from (folder / name for name in names if (folder / name).exists())
