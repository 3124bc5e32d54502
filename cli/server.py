"""A home's own Prefect server: on loopback, behind a password, and never outliving the command that started it."""

import logging
import multiprocessing
import os
import secrets
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path

from ..core.errors import InputError, SynthgateError
from ..storage.vault.home import Home
from ..storage.vault.locks import disk_of, is_held
from ..storage.vault.presence import SEVERAL_HOSTS, refuse_other_hosts, using_database

LOOPBACK = "127.0.0.1"
STOP_SECONDS = 10

log = logging.getLogger(__name__)


def login_file(home: Home) -> Path:
    with home.lock("key"):
        if not (file := home.vault / "login").exists() or not file.read_text().strip():
            file.write_text(f"synthgate:{secrets.token_urlsafe(18)}\n")
    return file


def serving_address(home: Home) -> str | None:
    """Where `serve` is listening. The file alone is not trusted: another program may have the port by now."""
    file = home.vault / "address"
    return file.read_text() if is_held(home.lock("serving").lock_file) and file.exists() else None


def point_prefect_at(home: Home, address: str) -> None:
    """Call before Prefect is imported: it reads its settings then. Relative paths are of no use afterwards."""
    refuse_other_hosts(home)  # whose `serve` is not on this host's loopback, either
    folder = home.vault / "prefect"
    folder.mkdir(exist_ok=True)
    os.chdir(folder)  # Prefect would take settings from another project's .env or prefect.toml in the user's folder
    os.environ.pop("PREFECT_API_KEY", None)
    os.environ.update(
        PREFECT_HOME=str(folder),
        # Relative: in a URL, `?` would end the home's path and `%` change it, and Prefect looks for words in it too.
        PREFECT_SERVER_DATABASE_CONNECTION_URL="sqlite+aiosqlite:///prefect.db",
        PREFECT_API_URL=f"{address}/api",
        PREFECT_API_AUTH_STRING=login_file(home).read_text().strip(),
    )
    for name in ("no_proxy", "NO_PROXY"):  # an office's proxy must not see the password
        os.environ[name] = ",".join(filter(None, [os.environ.get(name, os.environ.get("NO_PROXY")), LOOPBACK]))


def warn_of_disk(home: Home, has_database: bool) -> None:
    disk = disk_of(home.vault)
    if disk.hides_locks:
        log.warning(
            "%s: other hosts do not see the locks on this disk, so runs on two of them could spoil the ledger. Use "
            "this home from one host only, or mount it with shared locks: NFS 4, without nolock or local_lock.",
            home.root,
        )
    if disk.is_remote and has_database:
        log.warning(
            "%s: on a network file system, where Prefect's SQLite database can be corrupted. Prefer a local disk. %s",
            home.root,
            SEVERAL_HOSTS,
        )


@contextmanager
def own_server(home: Home, port: int | None, meanwhile: Callable[[], object]) -> Iterator[str]:
    """The server's address, once it answers. Without a port it serves one run, and has no UI and no scheduler.

    `meanwhile` is called while the server starts, which takes seconds.
    """
    warn_of_disk(home, has_database=True)
    with using_database(home), _server_process(home, port, meanwhile) as address:
        yield address


@contextmanager
def _server_process(home: Home, port: int | None, meanwhile: Callable[[], object]) -> Iterator[str]:
    try:
        listener = socket.create_server((LOOPBACK, port or 0))
    except OSError as error:
        raise InputError(f"Port {port}: {os.strerror(error.errno or 0)}. Choose another with --port.") from None
    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    point_prefect_at(home, address)
    heard, told = multiprocessing.Pipe(duplex=False)
    server = multiprocessing.get_context("spawn").Process(target=_serve, args=(home, listener, port is not None, told))
    server.start()
    listener.close()
    told.close()
    try:
        meanwhile()
        try:
            heard.recv()
        except EOFError:
            raise SynthgateError(f"The Prefect server did not start. Is the disk full? See {_log(home)}.") from None
        try:
            yield address
        finally:
            _send_what_is_queued()
    finally:
        server.terminate()
        server.join(STOP_SECONDS)
        server.kill()


def _send_what_is_queued() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    for queue in (APILogWorker, EventsWorker):
        queue.drain_all(timeout=STOP_SECONDS)


def _serve(home: Home, listener: socket.socket, is_lasting: bool, readiness: Connection) -> None:
    folder = home.vault / "prefect"
    output = _log(home).open("a")
    for stream in (1, 2):
        os.dup2(output.fileno(), stream)
    if hasattr(os, "setsid"):
        os.setsid()  # Ctrl-C must reach the runs first, which have their end to report
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ.update(
        PREFECT_SERVER_API_AUTH_STRING=os.environ["PREFECT_API_AUTH_STRING"],
        PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS=os.environ["PREFECT_API_URL"].removesuffix("/api"),
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(folder / "ui"),
        PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS="10",
    )
    import uvicorn
    from prefect.server.api.server import create_app

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            with home.lock("prefect-start"):  # two servers must not build one database at once
                if (building := folder / "building").exists():  # a first start was killed, and left half of one
                    for part in folder.glob("prefect.db*"):
                        part.unlink()
                if not (folder / "prefect.db").exists():
                    building.touch()
                await super().startup(sockets)
                if self.started:
                    building.unlink(missing_ok=True)
                    readiness.send(True)

    app = create_app(ephemeral=not is_lasting, final=True)
    Server(uvicorn.Config(app, log_level="error", lifespan="on", timeout_graceful_shutdown=2)).run([listener])


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))


def _log(home: Home) -> Path:
    return home.vault / "prefect" / "server.log"
