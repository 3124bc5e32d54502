"""A home that the first released version wrote must open, whole, in this one."""

import json
import shutil
import tarfile
from pathlib import Path

import polars as pl
import pytest
import yaml
from pydantic import create_model

from synthgate.measures.drift.profile import EditionProfile
from synthgate.measures.gate.outcome import Outcome
from synthgate.measures.gate.verdict import Assessment
from synthgate.schemas.spec.document import Spec, load_spec
from synthgate.schemas.spec.synthesis import Synthesis
from synthgate.storage.vault.artifacts import read_record
from synthgate.storage.vault.digests import masking_digest, spec_digest
from synthgate.storage.vault.home import Home
from synthgate.storage.vault.ledger import read_ledger
from synthgate.storage.vault.pruning import prune


@pytest.fixture
def first_home(tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "stored" / "format-1.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # the first releases of 3.11 have none
        archive.extractall(tmp_path)
    return Home.open(tmp_path / "home")


def test_its_history_is_shown_and_its_releases_verify(first_home, command):
    def call(*arguments):
        return command(*arguments, "--home", "home", cwd=first_home.root.parent)

    shutil.copytree(next(first_home.vault.glob("runs/withdrawn-*/package")), first_home.root.parent / "recalled")
    prune(first_home, everything=True)
    events = [entry["event"] for entry in json.loads(call("history", "--json").stdout)]
    assert events == ["judged", "cleared", "released"] * 4 + ["withdrawn", "judged", "cleared"]
    assert "the methodologist: wrong codes" in call("history").stdout
    assert [call("verify", folder).returncode for folder in first_home.releases.glob("*/*")] == [0, 0, 0]
    assert "It was withdrawn" in call("verify", "recalled").stdout

    waiting = read_ledger(first_home)[-1].run
    assert "membership_auc 0.8 (default 0.56)" in call("approve", waiting, "--by", "the methodologist").stdout
    assert call("verify", first_home.releases / "waiting" / waiting).returncode == 0


@pytest.mark.parametrize("kind", [Assessment, Outcome, EditionProfile])
def test_its_records_are_read_whatever_their_classes_are_called(first_home, kind):
    renamed = create_model("Renamed", __base__=kind)
    for folder in first_home.vault.glob("runs/*"):
        stored = json.loads((folder / kind.file_name).read_bytes())
        assert read_record(folder, renamed).model_dump(mode="json", exclude_unset=True) == stored


def test_its_digests_survive_a_new_key_and_a_new_default(first_home):
    synthesis = create_model("Later", __base__=Synthesis, purpose=(str, "teaching"), copies=(int, 3))
    later = create_model("LaterSpec", __base__=Spec, synthesis=(synthesis, synthesis()))
    for entry in read_ledger(first_home):
        spec = load_spec(first_home.root.parent / entry.spec_file)
        spelt = spec.model_copy(
            update={"synthesis": spec.synthesis.model_copy(update={"methods": spec.synthesis.methods})}
        )
        for read in (spec, spelt, later.model_validate(spec.model_dump(exclude_unset=True))):
            assert (spec_digest(read), masking_digest(read)) == (entry.spec, entry.masking)


@pytest.fixture
def run(first_home, command, server):
    def call(name, **changes):
        folder = first_home.root.parent
        spec = yaml.safe_load((folder / f"{name}.yaml").read_text()) | changes
        (folder / (file := "changed.yaml" if changes else f"{name}.yaml")).write_text(yaml.safe_dump(spec))
        return json.loads(command("run", file, "--home", "home", "--json", cwd=folder, env=server.env).stdout)

    return call


def test_its_data_is_found_unchanged(first_home, run):
    before = read_ledger(first_home)
    statuses = [run(name)["status"] for name in ("synthetic", "partial", "imputed", "withdrawn", "waiting")]
    assert (statuses, read_ledger(first_home)) == (["unchanged"] * 4 + ["awaiting_sign_off"], before)


@pytest.mark.parametrize(
    ("name", "changes", "check", "verdict"),
    [
        ("withdrawn", {"seed": 1}, "union_membership_auc", "pass"),
        ("partial", {"seed": 1}, "union_joined_rows", "pass"),
        ("partial", {"synthesis": {"partial": {"columns": ["job", "income"]}}}, "union_joined_rows", "fail"),
        ("imputed", {"imputation": {"release": {"suppress_below": 3}}}, "union_key_uniques", "fail"),
    ],
)
def test_a_new_file_is_judged_with_its_releases(run, name, changes, check, verdict):
    assert {found["name"]: found["verdict"] for found in run(name, **changes)["checks"]}[check] == verdict


def test_a_new_edition_is_compared_with_its_last_which_kept_no_suite(first_home, run):
    source = first_home.root.parent / "synthetic.csv"
    pl.read_csv(source, infer_schema=False).with_columns(pl.col("income") + "000").write_csv(source)
    outcome = run("synthetic")
    assert [found["name"] for found in outcome["checks"]] == ["edition:income"]
    assert [file.parent.name for file in first_home.vault.glob("runs/*/expectation-suite.json")] == [outcome["run"]]
