"""The ledger: what was judged, cleared, released and withdrawn. Each entry holds the hash of the one before it."""

import json
import os
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from ...core.errors import InputError
from ...schemas.spec.policy import Loosened
from .hashes import digest
from .home import REPORT, Home

FORMAT_VERSION = 1
HEAD = "ledger.head"
"""Holds the last hash: of the whole ledger in the vault, and of a run's entries in its folder. A chain alone does not
show that its end was cut off."""

Event = Literal["stopped", "accepted", "kept", "judged", "audited", "cleared", "released", "withdrawn"]
"""An edition that has drifted is stopped, until it is accepted. One that the standing release still describes has that
release kept for it. The other events are a file's."""

TRIES_LAPSE = timedelta(days=180)
"""On other data. A monthly schedule then stays under the cap, and no editing of the data gets a try sooner."""


class Entry(BaseModel):
    """Hashes and verdicts only, never a cell value. The names are stored, and a new field defaults to empty."""

    format_version: int = FORMAT_VERSION
    """Also of the definitions behind its digests."""
    event: Event
    run: str
    name: str
    data: str
    """The digest of the confidential table's content."""
    candidate: str = ""
    """The digest of the file that was judged."""
    spec: str = ""
    spec_file: str = ""
    source: str = ""
    """The digest of the spec's source section."""
    code: str = ""
    method: str = ""
    masking: str = ""
    """For real records only: the digest of how their keys were masked."""
    is_partial: bool = False
    blocked_by: list[str] = []
    package: str = ""
    """The digest of the folder that may be released."""
    judged_with: list[str] = []
    """The earlier releases whose union with this file passed."""
    standing: str = ""
    """The run whose file was kept, or from whose release rows were carried over."""
    loosened: Loosened = {}
    by: str = ""
    reason: str = ""
    time: str = ""
    previous: str = ""
    hash: str = ""


def read_ledger(home: Home) -> list[Entry]:
    """Every entry, oldest first. One that is broken or behind the home is an error: nothing may be released on it."""
    # These are looked at first, since each is written only after its entry.
    heads = {file.read_text() for file in (*home.vault.glob(HEAD), *home.vault.glob(f"runs/*/{HEAD}"))}
    releases, has_verdicts = home.released_runs(), any(home.vault.glob(f"runs/*/{REPORT}"))
    entries: list[Entry] = []
    lines = home.ledger_file.read_bytes().splitlines() if home.ledger_file.exists() else []
    for number, line in enumerate(lines, 1):
        entry = _parse(line)
        if entry is None or entry.previous != (entries[-1].hash if entries else ""):
            raise InputError(f"{home.ledger_file}, line {number}: the ledger was altered. Restore it from a backup.")
        if entry.format_version > FORMAT_VERSION:
            raise InputError(f"{home.ledger_file}: a later version of synthgate has written to it. Upgrade.")
        entries.append(entry)
    if unknown := sorted(releases - {entry.run for entry in entries if entry.event == "released"}):
        raise InputError(
            f"{home.ledger_file} lacks release {unknown[-1]}, which is in {home.releases}. It is lost or out of date: "
            "restore the vault from a backup that was made after that release."
        )
    if heads - {entry.hash for entry in entries} or (has_verdicts and not entries):
        raise InputError(f"{home.ledger_file}: its last entries were removed. Restore it from the newest backup.")
    return entries


def entries_of(home: Home, run: str) -> dict[Event, Entry]:
    """The last entry of each kind for one run."""
    own: dict[Event, Entry] = {entry.event: entry for entry in read_ledger(home) if entry.run == run}
    if not own:
        raise InputError(
            f"The ledger in {home.root} has no run {run}. `synthgate history` lists them; check --home too."
        )
    return own


def append(home: Home, entry: Entry) -> Entry:
    with home.lock("ledger"):
        entries = read_ledger(home)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        entry = entry.model_copy(update={"time": now, "previous": entries[-1].hash if entries else ""})
        entry.hash = _hash(entry.model_dump(mode="json"))
        earlier = home.ledger_file.read_bytes() if entries else b""
        _replace(home.ledger_file, earlier + entry.model_dump_json().encode() + b"\n")
        with suppress(OSError):  # the entry stands, and a head that lags is harmless
            for folder in (home.vault, home.run_folder(entry.run)):
                _replace(folder / HEAD, entry.hash.encode())
    return entry


def open_tries(entries: list[Entry], name: str) -> list[Entry]:
    """The synthetic candidates that were judged since the last release of their own spec, and of the spec `name`."""
    last_release = {one.name: place for place, one in enumerate(entries) if one.event == "released"}
    return [
        one
        for place, one in enumerate(entries)
        if _is_try(one) and place > max(last_release.get(one.name, -1), last_release.get(name, -1))
    ]


def tried(entries: list[Entry], name: str, data: str, same_people: Collection[str] = ()) -> set[str]:
    """All candidates judged on this data, and the recent open ones under this name or on data with the `same_people`.

    Recent is reckoned from the first try on this data, so waiting frees no candidate whose checks have been seen. One
    that was over the cap had no chance of release, so it does not count against an edition that came later.
    """
    own = [one for one in entries if _is_try(one) and one.data == data]
    since = (datetime.fromisoformat(own[0].time) if own else datetime.now(UTC)) - TRIES_LAPSE
    was_capped = any("tries" in one.blocked_by for one in own)
    related = [
        one
        for one in open_tries(entries, name)
        if (one.name == name or one.data in same_people) and datetime.fromisoformat(one.time) > since
        if was_capped or "tries" not in one.blocked_by
    ]
    return {one.candidate for one in related + own}


def _is_try(entry: Entry) -> bool:
    return entry.event == "judged" and not entry.masking


def _parse(line: bytes) -> Entry | None:
    with suppress(ValueError):
        entry = Entry.model_validate_json(line)
        return entry if entry.hash == _hash(json.loads(line)) else None
    return None


def _replace(path: Path, content: bytes) -> None:
    """Written anew and renamed, so that a crash or a full disk cannot leave half a line."""
    draft = path.with_name(f"{path.name}.new")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _hash(stored: dict[str, Any]) -> str:
    """Of the line as it is stored, without its empty fields. The first format leaves its version out too."""
    filled = {key: value for key, value in stored.items() if value and key != "hash"}
    return digest({key: value for key, value in filled.items() if (key, value) != ("format_version", 1)})
