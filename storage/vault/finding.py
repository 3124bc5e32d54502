"""Finding a spec's home when none is named. A new one would have a new holdout, and know no earlier try or release."""

import hashlib
import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...core.errors import InputError
from .home import DEFAULT_NAME, Home
from .ledger import read_ledger

log = logging.getLogger(__name__)


def nearest_home() -> Path:
    """That of the current folder or of one above it, or else where a new one would be."""
    return next(iter(_homes_above(Path.cwd())), Path(DEFAULT_NAME))


def home_for(spec_file: Path, sources: Iterable[Path], named: Path | None = None) -> Path:
    """The home that has judged this spec or its source. If none has: the one here, beside the spec, or a new one."""
    here, spec_file = Path(DEFAULT_NAME).resolve(), spec_file.resolve()
    last = _recorded(spec_file)
    if named:
        if last and last != named.expanduser().resolve() and _is_home(last):
            log.warning(
                "%s was last judged in %s. Its tries and releases there do not count in %s.", spec_file, last, named
            )
        return named
    if _has_judged(here, spec_file):
        return here
    if last and not _is_home(last):
        raise InputError(
            f"{spec_file} was last judged in {last}, which is gone. Restore it, or name its new place with --home. "
            f"To begin anew, without its tries and releases, give --home {DEFAULT_NAME}."
        )
    nearby = _homes_above(Path.cwd()) + _homes_above(spec_file.parent)
    if own := last or next((root for root in nearby if _has_judged(root, spec_file)), None):
        return own
    known = {root for source in sources if (root := _recorded(source)) and _is_home(root)}
    if here in known or (not known and _is_home(here)):
        return here
    if len(known) + _is_home(here) > 1:
        raise InputError(
            f"The source of {spec_file} was judged in {' and '.join(map(str, sorted(known)))}. Name a home with "
            "--home. All releases on the same people belong in one."
        )
    return next((root for root in (*known, spec_file.parent / DEFAULT_NAME) if _is_home(root)), here)


def record_home(home: Home, files: Iterable[Path]) -> None:
    """Notes, for this user, where a spec and its source were judged."""
    try:
        for file in files:
            (note := _note(file)).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            note.write_bytes(os.fsencode(home.root.resolve()))
    except (OSError, RuntimeError):  # a service's user may have no folder of its own
        log.warning("This home could not be noted under XDG_STATE_HOME. From another folder, name it with --home.")


def _note(file: Path) -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return state / "synthgate" / "homes" / hashlib.sha256(os.fsencode(file.resolve())).hexdigest()


def _recorded(file: Path) -> Path | None:
    with suppress(OSError, RuntimeError):
        return Path(os.fsdecode(root)) if (root := _note(file).read_bytes()) else None
    return None


def _homes_above(folder: Path) -> list[Path]:
    """Another user's is passed over."""
    roots = (parent / DEFAULT_NAME for parent in (folder, *folder.parents))
    return [root for root in roots if os.access(Home(root).vault, os.R_OK | os.W_OK)]


def _is_home(root: Path) -> bool:
    return Home(root).vault.is_dir()


def _has_judged(root: Path, spec_file: Path) -> bool:
    files = {entry.spec_file for entry in read_ledger(Home(root))} if _is_home(root) else set()
    return any(file and Path(file).resolve() == spec_file for file in files)
