"""The set-up in deployments/, as it is shipped: a server on PostgreSQL, two workers, and the watch."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

DEPLOYMENTS = Path(__file__).parents[2] / "deployments"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def postgresql():
    if not (programs := max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)):
        pytest.skip("needs Debian's PostgreSQL")
    user, port = ("postgres" if os.geteuid() == 0 else None), free_port()  # it will not run as root
    with tempfile.TemporaryDirectory() as folder:

        def call(program, *arguments):
            subprocess.run([programs.with_name(program), *arguments], user=user, cwd=folder, check=True)

        if user:
            shutil.chown(folder, user)
        call("initdb", "-D", "data", "-U", "synthgate", "-A", "trust", "-E", "UTF8", "--no-sync")
        call("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        try:
            call("createdb", "-h", "127.0.0.1", "-p", str(port), "-U", "synthgate", "prefect")
            yield port
        finally:
            call("pg_ctl", "stop", "-D", "data", "-m", "immediate")


def test_two_workers_on_postgresql_make_one_release(
    postgresql, plain_office, undisturbed, background, until, connection_log, tmp_path
):
    here, port = plain_office(tmp_path), free_port()
    changes = {
        "/srv/synthgate/specs": tmp_path,
        "/srv/synthgate": tmp_path,
        "/var/lib/synthgate": tmp_path,
        "CHANGE-ME": "secret",
        "5432": postgresql,
        "4200": port,
        "survey": "town",
    }

    def shipped(name):
        text = (DEPLOYMENTS / name).read_text()
        for old, new in changes.items():
            text = text.replace(old, str(new))
        return text

    def unit(name, instance=""):
        line = next(line for line in shipped(f"services/{name}.service").splitlines() if line.startswith("ExecStart="))
        program, *arguments = shlex.split(line.replace("%H-%i", instance))
        return background(Path(program).name, *arguments, cwd=tmp_path, env=env, log=f"{name}{instance}.log")

    def ask(path):
        with suppress(httpx.TransportError):
            return httpx.post(f"http://127.0.0.1:{port}/api{path}", auth=("synthgate", "secret"), timeout=60)

    lines = shipped("services/synthgate.env").splitlines()
    env = dict(line.split("=", 1) for line in lines if line and not line.startswith("#")) | connection_log.env
    (tmp_path / "prefect.yaml").write_text(shipped("prefect.yaml"))
    with ExitStack() as stack:
        stack.enter_context(unit("synthgate-server"))
        until(lambda: ask("/work_pools/filter"))
        for number in (1, 2):
            stack.enter_context(unit("synthgate-worker@", f"worker-{number}"))
            until(
                lambda n=number: (
                    (found := ask("/work_pools/synthgate/workers/filter")).is_success and len(found.json()) == n
                )
            )
        deploy = [Path(sys.executable).with_name("prefect"), "--no-prompt", "deploy", "--all"]
        subprocess.run(deploy, cwd=tmp_path, env=os.environ | env, check=True)
        deployment = next(one for one in ask("/deployments/filter").json() if one["name"] == "town")

        # One run by new data and one by hand. A worker takes one at a time, so both workers are busy.
        stack.enter_context(background("synthgate", "watch", "town.yaml", cwd=tmp_path, env=env))
        until(lambda: "new data" in (tmp_path / "out.log").read_text())
        httpx.post(
            f"http://127.0.0.1:{port}/api/deployments/{deployment['id']}/create_flow_run",
            auth=("synthgate", "secret"),
            json={"state": {"type": "SCHEDULED"}},
        ).raise_for_status()

        def ended():
            runs = [run for run in ask("/flow_runs/filter").json() if run["end_time"]]
            return len(runs) == 2 and sorted(run["state_name"] for run in runs)

        assert until(ended) == ["Released", "Unchanged"]
    [release] = here.home.releases.glob("town/*")
    assert undisturbed(release)
    assert not list(tmp_path.rglob("prefect.db"))
    assert connection_log.hosts() <= {"127.0.0.1", "::1", "localhost"}
