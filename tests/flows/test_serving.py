"""One office, unattended, under a real `serve`. The tests run in order and share its home."""

import json
import shutil
import threading
import time
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zoneinfo import ZoneInfo

import httpx
import polars as pl
import psutil
import pytest

from synthgate.storage.vault.ledger import read_ledger


@pytest.fixture(scope="module")
def webhook():
    class Listener(BaseHTTPRequestHandler):
        def do_POST(self):
            server.heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Listener) as server:
        server.heard = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def here(office, town, lenient, background, until, webhook, connection_log, tmp_path_factory):
    env = connection_log.env | {"HOOK": f"http://127.0.0.1:{webhook.server_port}/word"}
    here = office(tmp_path_factory.mktemp("served"), town(1500).with_columns(job=marked(pl.col("job"))), env)
    # A user's own modules must not be taken for ours.
    (here.folder / "flows").mkdir()
    for name in ("models.py", "flows/__init__.py"):
        (here.folder / name).write_text("raise SystemExit('the wrong module')")
    here.write_spec(policy=lenient, new_data={"settle_seconds": 2}, webhook="$HOOK")
    due = datetime.now(ZoneInfo("Asia/Tokyo")) + timedelta(seconds=100)
    schedule = {"cron": f"{due.minute} {due.hour} * * *", "timezone": "Asia/Tokyo"}
    here.write_spec("timed", source={"path": "absent.csv"}, schedule=schedule, webhook="$HOOK")

    arguments = ["serve", "town.yaml", "timed.yaml", "--port", 0, "--home", "home"]
    with background("synthgate", *arguments, cwd=here.folder, env=env) as here.process:
        until(lambda: "Log in" in (here.folder / "out.log").read_text() or here.process.poll() is not None)
        here.address, here.login = ((here.home.vault / name).read_text().strip() for name in ("address", "login"))
        with httpx.Client(base_url=f"{here.address}/api", auth=tuple(here.login.split(":")), timeout=60) as here.api:
            yield here


def marked(text):
    return "MARKER-" + text


def runs(here, state=None, name="town"):
    found = here.api.post("/flow_runs/filter", json={"sort": "START_TIME_ASC"}).json()
    return [run for run in found if run["name"].startswith(f"{name}-2") and state in (None, run["state_name"])]


def heard(webhook, run):
    return [word["status"] for word in webhook.heard if word["run"] == run["name"]]


def events(here):
    return (here.folder / "out.log").read_text().count("town: new data")


@pytest.fixture(scope="module")
def first(here, until):
    return until(lambda: runs(here, "Awaiting sign-off"))[0]


def test_the_api_needs_the_password_and_refuses_other_origins(here):
    for login in (None, ("synthgate", "a guess")):
        assert httpx.post(f"{here.address}/api/flow_runs/filter", auth=login).status_code == 401
    asked = here.api.post("/flow_runs/filter", headers={"Origin": "http://elsewhere.invalid"})
    assert (asked.status_code, asked.headers.get("access-control-allow-origin")) == (200, None)
    assert here.login not in (here.folder / "out.log").read_text()


def test_a_second_server_on_the_home_is_refused(here):
    second = here.call("serve", "town.yaml", "--port", 0)
    assert second.returncode == 2
    assert here.address in second.stderr


def test_data_that_came_before_the_server_is_picked_up_and_shown(here, first, webhook):
    own = {"flow_runs": {"id": {"any_": [first["id"]]}}}
    shown = {one["key"]: one["data"] for one in here.api.post("/artifacts/filter", json=own).json()}
    assert shown["training"] == 100
    tries = {"check": "tries", "verdict": "pass", "value": "1", "at most": "1", "limit": "2", "advice": ""}
    assert tries in json.loads(shown["checks"])
    assert shown["risk-utility-map"].startswith("data:image/svg")
    stages = {stage["name"]: stage for stage in here.api.post("/task_runs/filter", json=own).json()}
    assert stages["train"]["id"] in json.dumps(stages["synthesize"]["task_inputs"])
    assert heard(webhook, first) == ["awaiting_sign_off"]
    assert not here.home.releases.exists()


def test_approval_in_the_ui_releases(here, first, until, webhook):
    if not (chromium := shutil.which("chromium")):
        assert here.call("approve", first["name"], "--by", "the methodologist").returncode == 0
        pytest.skip("needs Chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        page, asked = playwright.chromium.launch(executable_path=chromium, args=flags).new_page(), []
        page.on("request", lambda request: asked.append(request.url))
        page.goto(here.address)
        page.locator("input[type=password]").fill(here.login)
        page.keyboard.press("Enter")
        page.wait_for_url("**/dashboard*")
        page.goto(f"{here.address}/v2/runs/flow-run/{first['id']}?tab=Artifacts")
        page.get_by_text("Read the internal report first").click()
        page.goto(here.address + page.get_by_role("link", name="Approve this candidate").get_attribute("href"))
        page.get_by_label("By").fill("the methodologist")
        page.get_by_role("button", name="Submit").click()
        until(lambda: runs(here, "Released"))
        page.goto(f"{here.address}/v2/runs/flow-run/{first['id']}")
        expect(page.get_by_text("Released", exact=True).first).to_be_visible()
    assert not [url for url in asked if not url.startswith((here.address, "data:", "blob:"))]
    assert (read_ledger(here.home)[-1].event, read_ledger(here.home)[-1].by) == ("released", "the methodologist")
    assert heard(webhook, first) == ["awaiting_sign_off", "released"]


def test_touching_the_file_starts_nothing_and_run_uses_the_server(here, first):
    (here.folder / "town.csv").touch()
    time.sleep(4)
    again = json.loads(here.call("run", "town.yaml", "--json").stdout)
    assert (again["status"], again["run"], events(here)) == ("unchanged", first["name"], 1)
    assert [run["state_name"] for run in runs(here)][1:] == ["Unchanged"]
    assert here.call("verify", again["release"]).returncode == 0


@pytest.fixture(scope="module")
def broken(here, first, town, until):
    """Ten quick changes, of which the last stalls half-way, and has its incomes in thousands."""
    editions = [town(1500, seed).with_columns(job=marked(pl.col("job"))) for seed in range(1, 11)]
    text = editions.pop().with_columns(pl.col("income") // 1000).write_csv()
    for edition in editions:
        edition.write_csv(here.folder / "town.csv")
        time.sleep(0.2)
    with (here.folder / "town.csv").open("w") as file:
        file.write(text[: len(text) // 2])
        file.flush()
        time.sleep(5)
        file.write(text[len(text) // 2 :])
    return until(lambda: runs(here, "Blocked"))[0]


def test_quick_changes_make_one_run_and_a_break_blocks_it(here, broken, webhook):
    assert (events(here), len(runs(here))) == (2, 3)
    assert broken["state"]["message"].startswith("Blocked by edition:income. income: its amounts are about 1,000")
    assert [word["blocked_by"] for word in webhook.heard if word["run"] == broken["name"]] == [["edition:income"]]
    assert "1,000 times smaller" in (here.home.run_folder(broken["name"]) / "internal-report.html").read_text()
    assert here.call("approve", broken["name"], "--by", "anyone").returncode == 2


def test_an_accepted_edition_runs_again_and_a_killed_run_does_not_stay_running(here, broken, until, webhook):
    assert here.call("accept", broken["name"], "--reason", "incomes are now in thousands").returncode == 0
    [run] = until(lambda: runs(here, "Running"))
    until(lambda: f"{run['name']}  split" in (here.folder / "out.log").read_text())
    sign_of_life = str((here.home.vault / "running" / run["id"]).resolve())
    children = psutil.Process(here.process.pid).children(recursive=True)
    next(child for child in children if sign_of_life in [file.path for file in child.open_files()]).kill()
    assert until(lambda: runs(here, "Crashed"))[0]["id"] == run["id"]
    assert until(lambda: heard(webhook, run)) == ["failed"]

    def stages():
        return here.api.post("/task_runs/filter", json={"flow_runs": {"id": {"any_": [run["id"]]}}}).json()

    until(lambda: "RUNNING" not in {stage["state_type"] for stage in stages()})
    assert {stage["name"]: stage["state_name"] for stage in stages()}["profile"] == "Cached"


def test_a_withdrawn_release_is_gone_and_is_shown_so(here, first, until, webhook):
    folder = here.home.releases / "town" / first["name"]
    shutil.copytree(folder, here.folder / "kept")
    assert here.call("withdraw", first["name"], "--reason", "a coding error").returncode == 0
    refusal = here.call("verify", "kept")
    assert (refusal.returncode, folder.exists()) == (3, False)
    assert "a coding error" in refusal.stdout
    assert until(lambda: runs(here, "Withdrawn"))[0]["id"] == first["id"]
    assert heard(webhook, first)[-1] == "withdrawn"
    history = json.loads(here.call("history", "town", "--json").stdout)
    assert [entry["event"] for entry in history] == [
        "judged",
        "cleared",
        "released",
        "stopped",
        "accepted",
        "withdrawn",
    ]


def test_the_schedule_fires_in_its_time_zone_and_a_failure_is_told(here, until, webhook):
    [run] = until(lambda: runs(here, "Failed", "timed"))
    assert run["auto_scheduled"]
    assert "absent.csv: no such file" in run["state"]["message"]
    assert until(lambda: heard(webhook, run)) == ["failed"]


def test_it_stops_cleanly_having_kept_to_loopback_and_kept_cells_from_prefect(here, first, connection_log, webhook):
    children = psutil.Process(here.process.pid).children(recursive=True)
    here.process.terminate()
    assert here.process.wait(90) == 0
    assert not [child for child in psutil.wait_procs(children, 20)[1] if child.status() != psutil.STATUS_ZOMBIE]
    assert "127.0.0.1" in connection_log.hosts() <= {"127.0.0.1", "::1", "localhost"}
    stored = b"".join(file.read_bytes() for file in (here.home.vault / "prefect").glob("*.*"))
    shown = (here.folder / "out.log").read_text()
    assert b"edition:income" in stored
    assert b"MARKER" not in stored + shown.encode() + json.dumps(webhook.heard).encode()
    assert "Traceback" not in shown
