"""Which runs are alive. Each holds a lock, which the system frees however the process ends."""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from .home import Home, is_held

_HELD: dict[str, FileLock] = {}


def arrive(home: Home, run_id: str) -> None:
    with home.lock("starting"):  # not while the vault is being pruned
        _lock_file(home, run_id).parent.mkdir(exist_ok=True)
        _HELD[run_id] = FileLock(_lock_file(home, run_id), thread_local=False)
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


def _lock_file(home: Home, run_id: str) -> Path:
    return home.vault / "running" / run_id
