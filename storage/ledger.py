"""The ledger: what was judged, cleared, released and withdrawn. Each entry holds the hash of the one before it."""

import os
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from ..schemas.errors import InputError, SynthgateError
from .hashes import digest
from .home import Home

Event = Literal["stopped", "accepted", "judged", "audited", "cleared", "released", "withdrawn"]
"""An edition with a break is stopped, until it is accepted. The other events are a file's."""


class Entry(BaseModel):
    """Hashes and verdicts only, never a cell value."""

    format_version: Literal[1] = 1
    event: Event
    run: str
    name: str
    data: str
    """The digest of the confidential table's content."""
    candidate: str = ""
    """The digest of the file that was judged."""
    spec: str = ""
    spec_file: str = ""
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
    by: str = ""
    reason: str = ""
    time: str = ""
    previous: str = ""
    hash: str = ""


def read_ledger(home: Home) -> list[Entry]:
    """Every entry, oldest first. A broken chain is an error: nothing may be released on top of it."""
    entries: list[Entry] = []
    head = _head_file(home).read_text() if _head_file(home).exists() else ""
    lines = home.ledger_file.read_bytes().splitlines() if home.ledger_file.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            entry = Entry.model_validate_json(line)
        except ValidationError:
            entry = None
        if entry is None or entry.hash != _hash(entry) or entry.previous != (entries[-1].hash if entries else ""):
            raise SynthgateError(
                f"{home.ledger_file}, line {number}: the ledger was altered. Restore it from a backup."
            )
        entries.append(entry)
    if head and head not in {entry.hash for entry in entries}:
        raise SynthgateError(f"{home.ledger_file}: its last entries were removed. Restore it from a backup.")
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
        entry.hash = _hash(entry)
        earlier = home.ledger_file.read_bytes() if entries else b""
        _replace(home.ledger_file, earlier + entry.model_dump_json().encode() + b"\n")
        with suppress(OSError):  # the entry stands, and a head that lags is harmless
            _replace(_head_file(home), entry.hash.encode())
    return entry


def tried(home: Home, name: str, data: str) -> set[str]:
    """The synthetic candidates judged on this data, or under this name since its last release."""
    entries = read_ledger(home)
    since = max((place for place, one in enumerate(entries) if (one.event, one.name) == ("released", name)), default=-1)
    return {
        one.candidate
        for place, one in enumerate(entries)
        if one.event == "judged" and not one.masking and (one.data == data or (one.name == name and place > since))
    }


def _head_file(home: Home) -> Path:
    """Holds the last hash. A chain alone does not show that its end was cut off."""
    return home.ledger_file.with_suffix(".head")


def _replace(path: Path, content: bytes) -> None:
    """Written anew and renamed, so that a crash or a full disk cannot leave half a line."""
    draft = path.with_name(f"{path.name}.new")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _hash(entry: Entry) -> str:
    # Defaults are left out, so that an entry keeps its hash when a later version adds a field.
    return digest(entry.model_dump(exclude={"hash"}, exclude_defaults=True))
