"""Which runs and servers are alive. Each holds a lock, which the system frees however the process ends."""

import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock

from ...core.errors import InputError
from .home import Home
from .locks import disk_of, file_lock, is_held

SEVERAL_HOSTS = "To work from several hosts, use the PostgreSQL set-up under 'Several machines' in the manual."

_HELD: dict[str, BaseFileLock] = {}


def arrive(home: Home, run_id: str) -> None:
    with home.lock("starting"):  # not while the vault is being pruned
        _lock_file(home, run_id).parent.mkdir(exist_ok=True)
        _HELD[run_id] = file_lock(_lock_file(home, run_id), thread_local=False)
        _HELD[run_id].acquire()


def leave(home: Home, run_id: str) -> None:
    if lock := _HELD.pop(run_id, None):
        lock.release()
    with suppress(OSError):
        _lock_file(home, run_id).unlink()


def has_arrived(home: Home, run_id: str) -> bool:
    return _lock_file(home, run_id).exists()


def dead_runs(home: Home) -> list[str]:
    """Those that arrived, never left, and hold their lock no more."""
    with home.lock("starting"):  # a run that is arriving has its file a moment before its lock
        return [file.name for file in (home.vault / "running").glob("*") if not is_held(file)]


def anyone_is_running(home: Home) -> bool:
    return any(is_held(file) for file in (home.vault / "running").glob("*"))


@contextmanager
def using_database(home: Home) -> Iterator[None]:
    """Marks the home's SQLite database as open on this host, for `refuse_other_hosts` on any other."""
    file = home.vault / "hosts" / f"{socket.gethostname()}.{secrets.token_hex(4)}"
    file.parent.mkdir(exist_ok=True)
    lock = file_lock(file)
    with home.lock("hosts"):  # a file without its lock would be cleared away
        lock.acquire()
    try:
        yield
    finally:
        with home.lock("hosts"):
            lock.release()
            file.unlink(missing_ok=True)


def refuse_other_hosts(home: Home) -> None:
    """SQLite's write-ahead log works through shared memory, so two hosts corrupt it even where locks work."""
    hides_locks = disk_of(home.vault).hides_locks
    with home.lock("hosts"):
        for file in (home.vault / "hosts").glob("*"):
            is_held_now, is_foreign = is_held(file), file.stem != socket.gethostname()
            if is_foreign and (is_held_now or hides_locks):
                raise InputError(
                    f"{home.root}: the host {file.stem} is using this home's Prefect database, which only one host at "
                    f"a time can do. Run the command there, or when it has finished. {SEVERAL_HOSTS}"
                    + ("" if is_held_now else f" If nothing runs there any more, delete {file}.")
                )
            if not is_held_now:
                file.unlink(missing_ok=True)


def _lock_file(home: Home, run_id: str) -> Path:
    return home.vault / "running" / run_id
