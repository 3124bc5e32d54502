"""Locks are the operating system's, and a disk or a host that would defeat them does not go unnoticed."""

import errno
import fcntl
import os
import socket
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from synthgate.cli.server import warn_of_disk
from synthgate.core.errors import InputError
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.source import Source
from synthgate.storage.vault import presence
from synthgate.storage.vault.home import Home
from synthgate.storage.vault.locks import file_lock, is_held
from synthgate.storage.vault.versions import ingest


@pytest.fixture
def home(tmp_path):
    return Home.open(tmp_path / "home")


@pytest.fixture
def mount(home, monkeypatch):
    """Mounting takes privileges, so the system's list of mounts is replaced."""

    def as_(kind, options):
        mounts = [("/", "ext4", "rw"), (home.root.resolve(), kind, options), (f"{home.root}/va", "nfs", "nolock")]
        listed = [SimpleNamespace(mountpoint=str(at), fstype=fstype, opts=opts) for at, fstype, opts in mounts]
        monkeypatch.setattr(psutil, "disk_partitions", lambda all: listed)

    return as_


def test_a_killed_process_frees_its_lock(tmp_path):
    code = (
        "import sys; from synthgate.storage.vault.locks import file_lock\nwith file_lock(sys.argv[1]): print(); input()"
    )
    line = [sys.executable, "-uc", code, tmp_path / "lock"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        assert is_held(tmp_path / "lock")
        holder.kill()
    assert not is_held(tmp_path / "lock")


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_disk_without_locks_is_refused(tmp_path, monkeypatch, number):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    (tmp_path / "ages.csv").write_text("age\n30\n")
    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(InputError, match="no file locks.*local disk"):
        ingest(Source(path=tmp_path / "ages.csv"), {"age": Column(type="integer")}, tmp_path)
    with pytest.raises(InputError, match="no file locks"):
        is_held(tmp_path / "lock")


def test_a_run_stops_while_another_host_has_the_database(home, command, monkeypatch, tmp_path):
    (tmp_path / "ages.csv").write_text("age\n30\n")
    (tmp_path / "ages.yaml").write_text("name: ages\nsource: {path: ages.csv}\ncolumns: {age: {type: integer}}\n")
    monkeypatch.setattr(socket, "gethostname", lambda: "other.example")
    with presence.using_database(home):
        presence.refuse_other_hosts(home)  # servers on one host may share it
        finished = command("run", tmp_path / "ages.yaml", "--home", home.root)
    assert finished.returncode == 2
    assert "other.example is using" in finished.stderr and "PostgreSQL" in finished.stderr
    assert not list(home.vault.rglob("prefect.db")) and not list(home.vault.glob("hosts/*"))


def test_a_dead_host_is_forgotten_only_where_its_lock_would_show(home, mount):
    with file_lock(mark := home.vault / "hosts" / "other.0000"):
        mark.touch()
    mount("nfs", "rw,nolock")
    with pytest.raises(InputError, match="delete"):
        presence.refuse_other_hosts(home)
    mount("nfs4", "rw,local_lock=none")
    presence.refuse_other_hosts(home)
    assert not mark.exists()


@pytest.mark.parametrize(
    ("kind", "options", "has_database", "expected"),
    [
        ("ext4", "rw", True, []),
        ("nfs4", "rw,local_lock=none", True, ["PostgreSQL"]),
        ("nfs4", "rw,local_lock=none", False, []),
        ("nfs", "rw,local_lock=flock", False, ["do not see the locks"]),
        ("fuse.sshfs", "rw", True, ["do not see the locks", "PostgreSQL"]),
    ],
)
def test_a_network_disk_is_warned_of(home, mount, caplog, kind, options, has_database, expected):
    mount(kind, options)
    warn_of_disk(home, has_database)
    assert all(part in message for part, message in zip(expected, caplog.messages, strict=True))
