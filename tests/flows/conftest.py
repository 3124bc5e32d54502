"""A real Prefect server on loopback, shared by the tests of the flows."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import yaml

from synthgate.schemas.spec.policy import Limits
from synthgate.storage.vault.home import Home

AUDIT_HOOK = """
import os, sys

def note(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.bind") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    with open(os.path.join(os.path.dirname(__file__), "hosts"), "a") as file:
        print(host.decode() if isinstance(host, bytes) else host or "every-interface", file=file)

sys.addaudithook(note)
"""


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefect")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}/api"
    env = {"PREFECT_HOME": str(folder), "PREFECT_API_URL": url}
    start = [
        Path(sys.executable).with_name("prefect"),
        "server",
        "start",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--no-ui",
    ]
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen(start, env=os.environ | env, stdout=log, stderr=log)
    try:
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as api:
            for _ in range(600):
                try:
                    api.get("/health").raise_for_status()
                    break
                except httpx.TransportError:
                    time.sleep(0.3)
            yield SimpleNamespace(env=env, api=api, folder=folder)
    finally:
        process.terminate()
        process.wait(60)


@pytest.fixture(scope="session")
def office(server, command, town_columns):
    """Sets up a folder with a table, and gives the commands that an office would run there."""

    def set_up(folder, table, env=server.env):
        table.write_csv(folder / "town.csv")
        home = Home.open(folder / "home")
        (home.vault / "key").write_bytes(bytes(32))  # the same split and draws in every test run

        def call(*arguments):
            return command(*arguments, "--home", home.root, cwd=folder, env=env)

        def write_spec(name="town", columns=None, **sections):
            described = {name: column.model_dump(exclude_defaults=True) for name, column in town_columns.items()}
            spec = {"name": name, "source": {"path": "town.csv"}, "columns": described | (columns or {}), **sections}
            # The search takes as long again, so only its own tests ask for it, with an empty list.
            spec["synthesis"] = {"methods": ["boosted"]} | spec.get("synthesis", {})
            (folder / f"{name}.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))

        def run(*options, **sections):
            write_spec(**sections)
            finished = call("run", "town.yaml", *options)
            finished.outcome = json.loads(finished.stdout) if "--json" in options and finished.stdout else None
            return finished

        return SimpleNamespace(folder=folder, home=home, call=call, run=run, write_spec=write_spec)

    return set_up


@pytest.fixture(scope="session")
def until():
    """Waits for something to become true, and gives it. The limit only keeps a broken test from hanging."""

    def wait(look, seconds=180):
        deadline = time.monotonic() + seconds
        while not (found := look()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.2)
        return found

    return wait


@pytest.fixture(scope="session")
def background():
    """Starts a program of this environment with its output in a file, and stops it when the block ends."""

    @contextmanager
    def start(program, *arguments, cwd, env, log="out.log"):
        line = [Path(sys.executable).with_name(program), *map(str, arguments)]
        with (cwd / log).open("a") as file:
            process = subprocess.Popen(line, cwd=cwd, env=os.environ | env, stdout=file, stderr=file)
        try:
            yield process
        finally:
            process.terminate()
            process.wait(90)

    return start


@pytest.fixture(scope="session")
def lenient():
    """Limits that a table of 1,500 rows can meet, and a single split, for tests of everything but the gate."""
    limits = {name: field.metadata[-1].le for name, field in Limits.model_fields.items()}
    return {"limits": limits | {"tries": 2}, "holdout": 0.5, "reason": "The table is invented"}


@pytest.fixture(scope="session")
def connection_log(tmp_path_factory):
    """Settings under which every Python process notes the hosts that it looks up, reaches or listens on."""
    folder = tmp_path_factory.mktemp("audit-hook")
    (folder / "sitecustomize.py").write_text(AUDIT_HOOK)
    (folder / "hosts").touch()
    env = {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}
    return SimpleNamespace(env=env, hosts=lambda: set((folder / "hosts").read_text().split()))


@pytest.fixture(scope="session")
def plain_office(office, town, lenient, server):
    """An office whose spec makes a release of two copies, without sign-off."""

    def set_up(folder, env=server.env):
        here = office(folder, town(1500), env)
        here.write_spec(policy=lenient | {"sign_off": False}, synthesis={"copies": 2}, new_data={"settle_seconds": 1})
        return here

    return set_up


@pytest.fixture(scope="session")
def undisturbed(plain_office, tmp_path_factory):
    """Tells whether a folder has the very files of that office's release, when nothing disturbs it."""

    def content(folder):
        files = {file.name: file.read_bytes() for file in Path(folder).iterdir()}
        return files | {"manifest.json": json.loads(files["manifest.json"]) | {"made": "a test may cross midnight"}}

    finished = plain_office(tmp_path_factory.mktemp("undisturbed")).call("run", "town.yaml", "--json")
    expected = content(json.loads(finished.stdout)["release"])
    return lambda folder: content(folder) == expected
