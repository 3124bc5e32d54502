"""Locks that the operating system frees when their process dies, and what a disk's mount says about them."""

import errno
import sys
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from filelock import BaseFileLock, Timeout

from ...core.errors import InputError

if sys.platform == "win32":
    from filelock import WindowsFileLock as NativeLock
else:
    from filelock import UnixFileLock as NativeLock

NO_LOCKS = {errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP}
UNSHARED_LOCK_TYPES = {"sshfs", "s3fs", "gcsfuse", "rclone", "davfs", "webdav"}
NETWORK_TYPES = {
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "smbfs",
    "afpfs",
    "afs",
    "ceph",
    "glusterfs",
    "lustre",
    "gpfs",
    "beegfs",
}
LOCAL_LOCK_OPTIONS = {"nolock", "nolocks", "locallocks", "local_lock=all", "local_lock=flock", "nobrl", "localflock"}


class _SystemLock(NativeLock):
    def acquire(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().acquire(*arguments, **options)
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise
            raise InputError(
                f"{Path(self.lock_file).parent}: this disk has no file locks, which keep runs from spoiling each "
                "other's work. Move the home to a local disk, or mount this one with locks, as NFS 4 does."
            ) from None


def file_lock(path: str | Path, **options: Any) -> BaseFileLock:
    """Takes filelock's options. Left to itself, filelock falls back to marker files, which can outlive a process."""
    return _SystemLock(path, fallback_to_soft=False, **options)


def is_held(path: str | Path) -> bool:
    try:
        with file_lock(path, blocking=False):
            return False
    except Timeout:
        return True


class Disk(NamedTuple):
    is_remote: bool
    hides_locks: bool
    """Other hosts can reach its files, but do not see this one's locks."""


def disk_of(path: Path) -> Disk:
    path = path.resolve()
    above = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    if not above:
        return Disk(False, False)
    mount = max(reversed(above), key=lambda mount: len(mount.mountpoint))  # a later mount covers an earlier one
    kind, options = mount.fstype.removeprefix("fuse."), set(mount.opts.split(","))
    is_remote = kind in NETWORK_TYPES | UNSHARED_LOCK_TYPES or "remote" in options
    return Disk(is_remote, kind in UNSHARED_LOCK_TYPES or (is_remote and bool(options & LOCAL_LOCK_OPTIONS)))
