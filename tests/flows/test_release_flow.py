"""One office's week, through the command line and a real Prefect server. The tests run in order and share its home."""

import hashlib
import json
import os
import shutil
import subprocess

import polars as pl
import pytest

from synthgate.storage.vault.ledger import read_ledger

TITLE = "Town <script>document.title = 'ran'</script>"
COLUMNS = {"region": {"type": "category", "role": "key", "label": "<b id=planted>Region</b>"}}
SPEC = {"title": TITLE, "columns": COLUMNS, "analysis": {"regressions": ["log(income) ~ hours + job"]}}


@pytest.fixture(scope="module")
def week(office, town, tmp_path_factory):
    table = town(10_000).with_columns(pl.col("region").replace({"01": "<img src=x id=planted>"}))
    return office(tmp_path_factory.mktemp("week"), table)


@pytest.fixture(scope="module")
def blocked(week):
    return week.run("--json", **SPEC, policy={"limits": {"membership_auc": 0.4}})


@pytest.fixture(scope="module")
def waiting(week, blocked):
    shutil.rmtree(week.home.vault / "artifacts" / "inject")
    for file in (week.home.vault / "artifacts" / "synthesize").glob("*/files/synthetic.csv"):
        file.write_text("edited")
    return week.run("--json", **SPEC)


@pytest.fixture(scope="module")
def release(week, waiting):
    assert not week.home.releases.exists()
    assert week.call("approve", waiting.outcome["run"], "--by", "the methodologist").returncode == 0
    return week.home.releases / "town" / waiting.outcome["run"]


def test_a_limit_that_cannot_be_met_blocks(week, blocked, server):
    assert (blocked.returncode, blocked.outcome["status"], blocked.outcome["release"]) == (3, "blocked", None)
    assert [check["name"] for check in blocked.outcome["checks"] if check["verdict"] != "pass"] == ["membership_auc"]
    [run] = server.api.post(
        "/flow_runs/filter", json={"flow_runs": {"name": {"any_": [blocked.outcome["run"]]}}}
    ).json()
    assert (run["state_type"], run["state_name"], run["state"]["message"].split(" See ")[0]) == (
        "FAILED",
        "Blocked",
        "Blocked by membership_auc.",
    )
    assert week.call("approve", blocked.outcome["run"], "--by", "anyone").returncode == 2
    assert not week.home.releases.exists()


def test_a_rerun_reuses_what_holds_and_rebuilds_what_was_harmed(week, waiting):
    reused = {line.split()[0] for line in waiting.stderr.splitlines() if line.endswith("reused")}
    assert reused == {"ingest", "validate", "profile", "split", "impute", "train"}
    assert (waiting.returncode, waiting.outcome["status"]) == (0, "awaiting_sign_off")
    assert [entry.event for entry in read_ledger(week.home)] == ["judged", "cleared"]  # rebuilt to the same bytes


def test_a_candidate_changed_after_the_gate_cannot_be_approved(week, waiting):
    file = week.home.run_folder(waiting.outcome["run"]) / "package" / "synthetic.csv"
    judged = file.read_bytes()
    file.write_bytes(judged + b"\n")
    refusal = week.call("approve", waiting.outcome["run"], "--by", "anyone")
    file.write_bytes(judged)
    assert refusal.returncode == 2
    assert "changed" in refusal.stderr


def test_a_release_is_whole_labelled_and_hashed(release):
    manifest = json.loads((release / "manifest.json").read_text())
    assert manifest["sha256"] == {
        name: hashlib.sha256((release / name).read_bytes()).hexdigest()
        for name in ("codebook.html", "codebook.json", "report.html", "synthetic.csv", "synthetic.parquet")
    }
    assert len(list(release.iterdir())) == 6
    for name in ("manifest.json", "codebook.html", "codebook.json", "report.html", "synthetic.parquet"):
        assert b"Synthetic data" in (release / name).read_bytes()
    table = pl.read_parquet(release / "synthetic.parquet")
    assert pl.read_csv(release / "synthetic.csv", schema=table.schema).equals(table)
    assert table.height == 10_000
    assert (table["hours"].is_null() == (table["age"] < 15)).all()  # nonresponse imputed, skips kept


def test_the_public_report_has_no_risk_detail(release):
    page = (release / "report.html").read_text().lower()
    assert "multiply the standard errors" in page
    assert not [word for word in ("membership", "attack", "holdout", "seed", "copies") if word in page]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser_the_pages_have_charts_and_users_text_stays_text(release, waiting, tmp_path):
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-first-run",
    ]
    flags += [
        f"--user-data-dir={tmp_path}",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    for page, charts in ((release / "report.html", 1), (release / "codebook.html", 0), (waiting.outcome["report"], 4)):
        shown = subprocess.run(
            ["chromium", *flags, "--dump-dom", f"file://{page}"], capture_output=True, text=True, timeout=120
        ).stdout
        assert shown.count("<svg") == charts
        assert "&lt;script&gt;" in shown
        assert "&lt;img src=x" in shown
        assert not [markup for markup in ("<script", 'id="planted"', 'src="', 'href="') if markup in shown]


def test_the_same_records_saved_again_make_no_second_release(week, release):
    pl.read_csv(week.folder / "town.csv", infer_schema=False).reverse().write_csv(week.folder / "again.csv")
    again = week.run("--json", "--data", "again.csv", **SPEC)
    assert (again.returncode, again.outcome["status"], again.outcome["release"]) == (0, "unchanged", str(release))
    assert list(release.parent.iterdir()) == [release]


def test_a_few_revised_cells_keep_the_release_and_use_no_try(week, release, server):
    revised = pl.when(pl.int_range(pl.len()) < 100).then(pl.col("height").reverse()).otherwise("height")
    pl.read_csv(week.folder / "town.csv", infer_schema=False).with_columns(revised).write_csv(week.folder / "next.csv")
    before, kept = read_ledger(week.home), week.run("--data", "next.csv", **SPEC)
    assert (kept.returncode, "train" in kept.stderr) == (0, False)
    assert f"No new file is needed, so the release stands: {release}" in kept.stdout
    assert "Tries used: 1 of 10." in kept.stdout
    [entry] = read_ledger(week.home)[len(before) :]
    assert (entry.event, entry.standing) == ("kept", release.name)
    assert f"the file of {release.name} stands: the data have changed by no more" in week.call("history").stdout
    [run] = server.api.post("/flow_runs/filter", json={"flow_runs": {"name": {"any_": [entry.run]}}}).json()
    assert (run["state_name"], "a new draw's own error" in run["state"]["message"]) == ("Unchanged", True)


def test_several_methods_are_compared_counted_and_judged_with_the_earlier_release(week, release):
    methods = ["independent", {"name": "cart", "min_leaf": 1}, "boosted"]
    compared = week.run(
        "--json",
        seed=2,
        synthesis={"methods": methods},
        policy={"sign_off": False, "holdout": 0.2, "limits": {"tries": 3}},
    )
    checks = {check["name"]: check for check in compared.outcome["checks"]}
    assert (checks["tries"]["value"], checks["tries"]["verdict"], compared.returncode) == (4, "fail", 3)
    assert checks["membership_auc"]["verdict"] == checks["lost_association"]["verdict"] == "pass"  # boosted was chosen
    assert checks["union_near_copies"]["training"] > checks["near_copies"]["training"]
    independent, cart, _ = read_ledger(week.home)[-3:]
    assert "lost_association" in independent.blocked_by
    assert {"membership_auc", "union_membership_auc"} <= set(cart.blocked_by)
    assert list(release.parent.iterdir()) == [release]
