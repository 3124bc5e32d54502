"""Has a source finished arriving, and has a run seen it yet?"""

import time
from contextlib import suppress
from pathlib import Path

import psutil

from ...core.errors import InputError
from ...schemas.spec.source import Source
from .hashes import digest, file_digest
from .home import Home

LOOK_SECONDS = 0.5

Stamps = list[tuple[Path, int, int, int]]


class Arrival:
    """Follows a source's files by polling, which also sees what other machines write to a shared disk."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.stamps = self._stamps()
        newest = max((changed for *_, changed in self.stamps), default=0) / 1e9
        self._still_since = time.monotonic() - max(0.0, time.time() - newest)

    def has_stood_still(self, seconds: float) -> bool:
        if (now := self._stamps()) != self.stamps:
            self.stamps, self._still_since = now, time.monotonic()
        return bool(now) and time.monotonic() - self._still_since >= seconds

    def is_being_written(self) -> bool:
        """True for a copy that has stalled, as far as the system shows other programs' open files."""
        paths = {str(path.resolve()) for path, *_ in self.stamps}
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if any(file.path in paths and getattr(file, "mode", "r") != "r" for file in process.open_files()):
                    return True
        return False

    def _stamps(self) -> Stamps:
        """Empty while a file is missing, as it is for a moment when some programs replace it."""
        try:
            return stamps(self.source)
        except (InputError, FileNotFoundError):
            return []


def await_complete(source: Source, settle_seconds: float, patience_seconds: float) -> None:
    source.files()
    arrival, deadline = Arrival(source), time.monotonic() + settle_seconds + patience_seconds
    while not arrival.has_stood_still(settle_seconds) or arrival.is_being_written():
        if time.monotonic() > deadline:
            source.files()
            raise InputError(
                f"{source.paths[0]}: another program is writing it, or has it open for writing. "
                "Run again once the copy is complete and the file is closed."
            )
        time.sleep(LOOK_SECONDS)


def stamps(source: Source) -> Stamps:
    found = [(path, path.stat()) for path in source.all_files()]
    return [(path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in found]


def fingerprint(source: Source) -> str:
    try:
        return digest([file_digest(path) for path in source.all_files()])
    except PermissionError as error:
        raise InputError(f"{error.filename}: permission denied. Ask for the right to read it.") from None


def last_seen(home: Home, name: str) -> str:
    """The fingerprint of the last source on which a run of this spec reached a verdict."""
    return file.read_text() if (file := home.vault / "seen" / name).exists() else ""


def mark_seen(home: Home, name: str, source: str) -> None:
    (home.vault / "seen").mkdir(exist_ok=True)
    (home.vault / "seen" / name).write_text(source)
