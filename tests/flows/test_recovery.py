"""However a release is disturbed or spread out, it ends with the bytes of an undisturbed one."""

import json
import resource
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from synthgate.storage.vault.ledger import read_ledger

RUN = ["run", "town.yaml", "--home", "home", "--json"]


def test_killed_runs_resume_and_do_not_stay_running(plain_office, undisturbed, server, background, until, tmp_path):
    here = plain_office(tmp_path)
    for stage in ("split", "record tries", "publish"):
        with background("synthgate", *RUN, cwd=tmp_path, env=server.env, log=stage) as process:
            until(lambda log=tmp_path / stage: f"  {log.name}" in log.read_text())
            process.kill()
    last = here.call("run", "town.yaml", "--json")
    assert "train               reused" in (tmp_path / "publish").read_text()
    assert undisturbed(json.loads(last.stdout)["release"])
    assert [entry.event for entry in read_ledger(here.home)].count("judged") == 1
    runs = [
        run for run in server.api.post("/flow_runs/filter").json() if run["parameters"]["home"] == str(here.home.root)
    ]
    assert [run["state_name"] for run in runs].count("Crashed") >= 2
    assert "RUNNING" not in {run["state_type"] for run in runs}


def test_runs_at_once_on_a_new_home_make_one_release(plain_office, undisturbed, background, tmp_path):
    here = plain_office(tmp_path)
    with ExitStack() as stack:
        processes = [
            stack.enter_context(background("synthgate", *RUN, cwd=tmp_path, env={}, log=str(n))) for n in range(4)
        ]
        assert [process.wait(400) for process in processes] == [0] * 4
    outcomes = [json.loads((tmp_path / str(n)).read_text().splitlines()[-1]) for n in range(4)]
    assert sorted(outcome["status"] for outcome in outcomes) == ["released", *["unchanged"] * 3]
    assert undisturbed(outcomes[0]["release"])
    assert [entry.event for entry in read_ledger(here.home)] == ["judged", "cleared", "released"]


def test_a_disk_without_room_is_named_and_loses_nothing(plain_office, undisturbed, server, tmp_path, monkeypatch):
    here = plain_office(tmp_path)
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    cramped = subprocess.run(
        [Path(sys.executable).with_name("synthgate"), *RUN],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert (cramped.returncode, here.home.releases.exists()) == (1, False)
    assert "no room left on the disk" in cramped.stderr
    assert undisturbed(json.loads(here.call("run", "town.yaml", "--json").stdout)["release"])


def test_a_dask_cluster_gives_the_same_bytes(plain_office, undisturbed, server, connection_log, tmp_path):
    pytest.importorskip("prefect_dask")
    env = server.env | connection_log.env | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path / "dask")}
    spread = plain_office(tmp_path, env).call("run", "town.yaml", "--json", "--dask", "local")
    assert undisturbed(json.loads(spread.stdout)["release"])
    assert list((tmp_path / "dask").iterdir())  # the cluster starts only once it is sent work
    assert connection_log.hosts() <= {"127.0.0.1", "::1", "localhost"}
