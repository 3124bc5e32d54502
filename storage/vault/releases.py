"""The way from a candidate that passed to a folder under `releases/`, and back. Nothing else writes there."""

import os
import shutil
import tempfile
from itertools import chain
from pathlib import Path

from ...core.errors import InputError
from ...schemas.spec.policy import loosened_notice
from .digests import source_digest
from .hashes import digest, folder_digests
from .home import JUDGED_ROWS, MEMBERS, PACKAGE, PEOPLE, Home
from .ledger import Entry, append, entries_of, read_ledger
from .people import judged_spec, shares_people

INCOMING = ".incoming"


def release_folder(home: Home, entry: Entry) -> Path:
    return home.releases / entry.name / entry.run


def standing_result(home: Home, name: str, data: str, spec: str) -> Entry | None:
    """What this data and spec have already led to: a release, its withdrawal, or a candidate that awaits sign-off."""
    entries = read_ledger(home)
    same = [one for one in entries if (one.name, one.data, one.spec) == (name, data, spec)]
    withdrawals = [one for one in same if one.event == "withdrawn"]
    live = [one for one in reversed(same) if one.run not in {withdrawal.run for withdrawal in withdrawals}]
    released = (one for one in live if one.event == "released")
    waiting = (one for one in live if one.event == "cleared" and not (successor(entries, one) or obstacle(home, one)))
    return next(chain(released, waiting, reversed(withdrawals)), None)


def latest_file(home: Home, name: str, spec: str, may_wait: bool) -> Entry | None:
    """The newest release in force under this name, or a candidate that awaits sign-off, if this spec made it."""
    entries = read_ledger(home)
    withdrawn = {one.run for one in entries if one.event == "withdrawn"}
    for one in (one for one in reversed(entries) if one.name == name and one.run not in withdrawn):
        is_waiting = may_wait and one.event == "cleared" and not (successor(entries, one) or obstacle(home, one))
        if one.event == "released" or is_waiting:
            return one if one.spec == spec else None
    return None


def first_drawn(home: Home, release: Entry) -> str:
    """The run that began this release's line of updates. Rows of its file may still be in this one."""
    updated = {one.run: one.standing for one in read_ledger(home) if one.event == "released"}
    run = release.run
    while updated[run]:
        run = updated[run]
    return run


def successor(entries: list[Entry], cleared: Entry) -> str | None:
    """The later run of the same spec whose candidate has taken this one's place."""
    later = [one for one in entries[entries.index(cleared) + 1 :] if one.name == cleared.name]
    turned_down = {one.run for one in later if one.event == "withdrawn"} - {
        one.run for one in later if one.event == "released"
    }
    return next((one.run for one in reversed(later) if one.event == "cleared" and one.run not in turned_down), None)


def approve(home: Home, run: str, by: str, reason: str = "") -> Entry:
    """Waits for a run that is being judged, which this release could otherwise put out of date."""
    with home.lock("gate"):
        return release(home, run, by, reason)


def release(home: Home, run: str, by: str, reason: str = "") -> Entry:
    """Signs off the candidate that a run cleared, and puts it under `releases/`. `reason` is for looser limits."""
    if not (by := by.strip()):
        raise InputError("The signer's name is empty. Give the name of the person who signs.")
    with home.lock("release"):
        own = entries_of(home, run)
        if "withdrawn" in own:
            raise InputError(f"Run {run} was withdrawn, and cannot be released. Correct the data or the spec.")
        if "released" in own:
            raise InputError(f"Run {run} is already released, and its files are in {_put_back(home, own['released'])}.")
        if "cleared" not in own:
            raise InputError(f"Run {run} has no candidate that passed the gate, so there is nothing to approve.")
        if later := successor(read_ledger(home), own["cleared"]):
            raise InputError(f"Run {run} cannot be released. Run {later} has taken its place.")
        if problem := obstacle(home, own["cleared"]):
            raise InputError(f"Run {run} cannot be released: {problem}. Run the spec again.")
        signed = _signed(own["cleared"], by, reason)
        # A full disk stops the copy, before anything is on record. The ledger then comes before the folder: a
        # release that it lacks would escape later checks, while a folder that is missing is put back.
        draft = _copy_package(home, own["cleared"])
        entry = append(home, signed)
        _move_into_place(draft, release_folder(home, entry))
        return entry


def put_in_place(home: Home, entry: Entry) -> Path | None:
    """A release's folder, copied whole from the vault if it is not there. None unless the release is in force."""
    with home.lock("release"):
        own = entries_of(home, entry.run)
        if "withdrawn" in own:
            _take_down(home, entry)
        return _put_back(home, entry) if "released" in own and "withdrawn" not in own else None


def withdraw(home: Home, run: str, reason: str, by: str) -> Entry:
    """Takes a release back, or turns down a candidate that awaits sign-off. The vault keeps what it held."""
    with home.lock("release"):
        own = entries_of(home, run)
        if "cleared" not in own:
            raise InputError(f"Run {run} made no release and no candidate for one, so there is nothing to withdraw.")
        if "released" not in own and (later := successor(read_ledger(home), own["cleared"])):
            raise InputError(f"Run {run} can no longer be released. Run {later} has taken its place.")
        decided = {"event": "withdrawn", "reason": reason, "by": by}
        entry = own.get("withdrawn") or append(home, own["cleared"].model_copy(update=decided))
        _take_down(home, entry)  # also for a withdrawal that was cut short
        if "withdrawn" in own:
            raise InputError(f"Run {run} was withdrawn already, on {entry.time[:10]}.")
        return entry


def obstacle(home: Home, cleared: Entry) -> str | None:
    """Why a candidate that passed, and has no successor, can no longer be signed off."""
    folder = home.run_folder(cleared.run)
    kept = all((folder / name).is_file() for name in (MEMBERS, PEOPLE, JUDGED_ROWS))
    if not kept or digest(folder_digests(folder / PACKAGE)) != cleared.package:
        return "its files were changed or deleted after the gate judged them"
    if (spec := judged_spec(cleared)) is None or cleared.source not in ("", source_digest(spec)):
        return f"{cleared.spec_file} was changed or moved after the gate judged the candidate"
    entries = read_ledger(home)
    if any(one.event == "withdrawn" and one.run == cleared.standing for one in entries):
        return f"it carries rows over from {cleared.standing}, which was withdrawn since"
    since = (one for one in entries[entries.index(cleared) :] if one.event == "released")
    if any(shares_people(home, cleared.run, spec.columns, one) for one in since):
        return "another file on the same people was released since, and the two have not been judged together"
    return None


def _signed(cleared: Entry, by: str, reason: str) -> Entry:
    spec = judged_spec(cleared)
    reason = reason.strip() or (spec and spec.policy.reason or "").strip()
    if cleared.loosened and not reason:
        raise InputError(
            f"Run {cleared.run} needs a reason. {loosened_notice(cleared.loosened)} "
            "Say why they are acceptable, with --reason or under policy.reason in the spec."
        )
    loosened = spec.loosened if spec else cleared.loosened  # an entry may be older than this field
    return cleared.model_copy(update={"event": "released", "by": by, "reason": reason, "loosened": loosened})


def _put_back(home: Home, entry: Entry) -> Path:
    if not (folder := release_folder(home, entry)).exists():
        _move_into_place(_copy_package(home, entry), folder)
    return folder


def _take_down(home: Home, entry: Entry) -> None:
    """Moved, not deleted, since somebody may have put files of their own there."""
    folder = release_folder(home, entry)
    leaving = folder.with_name(f".withdrawn-{entry.run}")
    if folder.exists():
        folder.rename(leaving)
    if leaving.exists():
        shutil.move(leaving, tempfile.mkdtemp(prefix="withdrawn-", dir=home.run_folder(entry.run)))


def _copy_package(home: Home, entry: Entry) -> Path:
    draft = home.run_folder(entry.run) / "leaving"
    shutil.rmtree(draft, ignore_errors=True)
    shutil.copytree(home.run_folder(entry.run) / PACKAGE, draft)
    for file in filter(Path.is_file, home.run_folder(entry.run).rglob("*")):  # on the disk before it is on record
        with file.open("r+b") as written:
            os.fsync(written.fileno())
    if digest(folder_digests(draft)) != entry.package:
        raise InputError(f"The vault's copy of release {entry.run} was altered. Restore it from a backup.")
    return draft


def _move_into_place(draft: Path, folder: Path) -> None:
    """By way of a hidden name: where `releases/` is another disk, a move is a copy, and can stop half-way."""
    incoming = folder.with_name(INCOMING)
    folder.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(incoming, ignore_errors=True)
    shutil.move(draft, incoming)
    incoming.rename(folder)
