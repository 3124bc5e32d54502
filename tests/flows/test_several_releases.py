"""Later runs on the same people, however their file and spec have changed. The tests of each office run in order."""

import json
import re
from pathlib import Path

import polars as pl
import pytest
import yaml

from synthgate.measures.gate.verdict import Assessment
from synthgate.storage.vault.candidates import read_carried
from synthgate.storage.vault.ledger import read_ledger
from synthgate.storage.vault.people import fit_folders

CART = {"methods": [{"name": "cart", "min_leaf": 30}]}


def checks(outcome):
    return {check["name"]: check for check in outcome["checks"]}


@pytest.fixture(scope="module")
def submit(town_columns, lenient):
    """Runs a spec for a table whose columns may have been renamed, and gives the outcome."""

    def run(here, table, name="town", rename=str, **sections):
        described = {name: column.model_dump(include={"type", "role"}) for name, column in town_columns.items()}
        described["id"] = {"type": "integer", "role": "identifier"}
        columns = {rename(name): described.get(name, {"type": "integer"}) for name in table.columns}
        if "keep" in sections:
            columns = {name: columns[name] for name in sections["keep"]}
        table.rename(rename).write_csv(here.folder / "data.csv")
        policy = lenient | {"sign_off": False, "holdout": None, "limits": lenient["limits"] | {"tries": 10}}
        spec = {"name": name, "source": {"path": "data.csv"}, "columns": columns, "policy": policy, "synthesis": CART}
        (here.folder / "spec.yaml").write_text(yaml.safe_dump(spec | sections, sort_keys=False))
        finished = here.call("run", "spec.yaml", "--json")
        assert finished.returncode in (0, 3), finished.stderr
        return json.loads(finished.stdout)

    return run


@pytest.fixture(scope="module")
def first(office, town, submit, tmp_path_factory):
    table = town(1500).with_columns(id=pl.int_range(1, 1501))
    here = office(tmp_path_factory.mktemp("first"), table)
    return here, table, submit(here, table)["run"]


def test_columns_that_are_dropped_added_renamed_and_reordered_still_face_the_union(first, submit):
    here, table, earlier = first
    changed = table[1:].drop("job").with_columns(id=pl.int_range(1, 1500), rooms=pl.int_range(1499) % 5)
    outcome = submit(
        here,
        changed.select(changed.columns[::-1]),
        "renamed",
        lambda name: name.upper().replace("HEIGHT", "cm"),
        synthesis=CART | {"mask": {"AGE": {"bands": [15, 30, 45, 60]}, "HOURS": {"top": 45}}},
    )
    released = pl.read_parquet(next(Path(outcome["release"]).glob("*.parquet")))
    assert (released["AGE"].n_unique(), released["HOURS"].max()) == (5, 45)
    codebook = {
        one["name"]: one for one in json.loads(Path(outcome["release"], "codebook.json").read_text())["columns"]
    }
    assert (codebook["AGE"]["scale"][:2], codebook["HOURS"]["label"]) == (
        ["under 15", "15 to under 30"],
        "Top-coded at 45",
    )
    assert (union := checks(outcome)["union_membership_auc"])["verdict"] == "pass"
    members, controls = (int(one.replace(",", "")) for one in re.findall(r"\d[\d,]*", union["note"]))
    assert (members + controls, controls > 1400) == (5 * 1499, True)  # each refit is stacked with the earlier one
    assert read_ledger(here.home)[-1].judged_with == [earlier]
    before, now = (pl.read_parquet(here.home.run_folder(run) / "people.parquet") for run in (earlier, outcome["run"]))
    assert now.to_series(-1).equals(before.to_series(-1)[1:])  # everyone has kept their side


def test_a_new_unit_is_converted_for_the_union_and_a_column_that_changed_otherwise_is_named(first, submit, town):
    here, table, earlier = first
    changed = table.with_columns(pl.col("income") * 12, town(1500, seed=7)["height"], remark=pl.lit("n/a"))
    keep = [name for name in table.columns if name not in ("id", "weight")]
    outcome = submit(here, changed, "yearly", keep=keep, synthesis=CART | {"mask": {"age": {"bands": [15, 45]}}})
    assert pl.read_parquet(next(Path(outcome["release"]).glob("*.parquet"))).columns == keep
    marks = (pl.read_parquet(here.home.run_folder(run) / "people.parquet")[:, -1] for run in (earlier, outcome["run"]))
    assert pl.Series.equals(*marks)
    notes = json.loads((here.home.run_folder(outcome["run"]) / Assessment.file_name).read_text())["notes"]
    assert f"Not judged together with {earlier}, as their values have changed since: height." in notes
    # The file with exact ages and the one with finer bands are both stacked in these bands.
    assert [note.rpartition(": ")[2] for note in notes if note.startswith("Not judged")] == ["height."]
    assert len(read_ledger(here.home)[-1].judged_with) == 2


def test_an_edition_that_has_moved_updates_the_release_and_each_of_its_refits(first, submit, town):
    here, table, earlier = first
    newcomers = town(300, seed=9).with_columns(region=pl.lit("01"), id=pl.int_range(2001, 2301))
    outcome = submit(here, pl.concat([table[300:], newcomers]), editions={"may_change": ["region"]})
    assert (outcome["status"], read_ledger(here.home)[-1].standing) == ("released", earlier)
    assert "beyond a new draw's own error: the distribution of region" in outcome["notes"][0]
    for fits in zip(*(fit_folders(here.home.run_folder(run)) for run in (earlier, outcome["run"])), strict=True):
        old, new = (pl.read_parquet(fit / "candidate.parquet").drop("id") for fit in fits)
        assert 0.6 < (carried := read_carried(fits[1])).mean() < 0.82
        assert set(new.filter(carried).rows()) <= set(old.rows())
    for page in (outcome["report"], Path(outcome["release"]) / "report.html"):
        assert ("Tries used" in (text := Path(page).read_text())) != ("not a panel" in text)


def test_strangers_with_the_same_ids_face_no_union(first, submit, town):
    here, table, _ = first
    outcome = submit(here, town(1500, seed=1).with_columns(table["id"]), "strangers")
    assert (outcome["status"], read_ledger(here.home)[-1].judged_with) == ("released", [])
    assert not [name for name in checks(outcome) if name.startswith("union_")]


def test_a_second_partial_file_has_its_own_order_and_is_refused_if_it_completes_the_first(
    office, town, submit, lenient, tmp_path
):
    here = office(tmp_path, table := town(1500))
    outcomes = [
        submit(
            here, table, name, synthesis=CART | {"partial": {"columns": replaced}}, policy=lenient | {"sign_off": False}
        )
        for name, replaced in (("one", ["age", "region"]), ("two", ["sex", "job"]))
    ]
    assert [outcome["status"] for outcome in outcomes] == ["released", "blocked"]
    assert outcomes[0]["run"] in checks(outcomes[1])["union_joined_rows"]["advice"]
    one, two = map(pl.read_parquet, here.home.vault.glob("artifacts/synthesize/*/link.parquet"))
    assert (one["source_row"] == two["source_row"]).mean() < 0.02


def test_tries_follow_the_people_and_raised_limits_show_everywhere(office, town, submit, lenient, tmp_path):
    here = office(tmp_path, table := town(1500))
    assert submit(here, table, policy={"holdout": 0.5})["status"] == "blocked"
    assert here.call("prune", "--all").returncode == 0
    policy = {"limits": lenient["limits"], "holdout": 0.5, "sign_off": False}
    outcome = submit(here, table[1:], "調査" * 40, policy=policy)
    assert (checks(outcome)["tries"]["value"], outcome["status"]) == (2, "awaiting_sign_off")
    assert "Passed only under looser limits" in Path(outcome["report"]).read_text(encoding="utf-8")

    shown = "membership_auc 0.8 (default 0.56)"
    refusal = here.call("approve", outcome["run"], "--by", "me")
    assert (refusal.returncode, shown in refusal.stderr) == (2, True)
    assert shown in here.call("approve", outcome["run"], "--by", "me", "--reason", "For the safe room").stdout
    assert "For the safe room" in (history := here.call("history").stdout)
    assert shown in history
    [folder] = here.home.releases.glob("*/*")
    assert json.loads((folder / "manifest.json").read_bytes())["loosened"]["dcap"] == {"value": 0.3, "default": 0.06}
    for name in ("restricted-synthetic.parquet", "report.html", "codebook.html"):
        assert b"Restricted: cleared only under limits" in (folder / name).read_bytes()


def test_a_spec_that_is_run_from_another_folder_finds_its_home(office, town, command, server, tmp_path):
    office(tmp_path, town(400)).write_spec(synthesis=CART)
    for folder in (tmp_path / "one", tmp_path / "two"):
        folder.mkdir()
        assert command("run", tmp_path / "town.yaml", cwd=folder, env=server.env).returncode == 3
    assert list(tmp_path.glob("*/synthgate-home")) == [tmp_path / "one" / "synthgate-home"]
