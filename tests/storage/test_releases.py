import itertools
import os
import shutil

import polars as pl
import pytest

from synthgate.core.errors import InputError, SynthgateError
from synthgate.schemas.spec.document import load_spec
from synthgate.storage.vault import presence
from synthgate.storage.vault.artifacts import note_use, obtain
from synthgate.storage.vault.digests import source_digest, spec_digest
from synthgate.storage.vault.editions import accept, last_accepted
from synthgate.storage.vault.hashes import digest, folder_digests
from synthgate.storage.vault.home import Home
from synthgate.storage.vault.ledger import Entry, append, read_ledger
from synthgate.storage.vault.pruning import prune
from synthgate.storage.vault.releases import latest_file, put_in_place, release, standing_result, withdraw
from synthgate.storage.vault.verifying import verify

SPEC = "{name: town, source: {path: town.csv}, columns: {age: {type: integer}}%s}"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "town.yaml").write_text(SPEC % "")
    return Home.open(tmp_path / "home")


def clear(home, run, people=None, **more):
    """A candidate that passed, on people of its own."""
    folder, spec = home.run_folder(run), home.root.parent / "town.yaml"
    (folder / "package").mkdir(parents=True)
    for name in ("synthetic.csv", "manifest.json"):
        (folder / "package" / name).write_text(f"{name} of {run}")
    table = pl.DataFrame({"age": [f"{people or run} {number}" for number in range(50)], "mark": range(50)})
    for name in ("members", "people", "candidate"):
        table.select("mark" if name == "members" else pl.all()).write_parquet(folder / f"{name}.parquet")
    described = load_spec(spec)
    about = {"spec": spec_digest(described), "source": source_digest(described), "loosened": described.loosened}
    about |= {"spec_file": str(spec), "package": digest(folder_digests(folder / "package"))}
    return append(home, Entry(event="cleared", run=run, name=name_of(run), data=run, **about, **more))


def name_of(run):
    return "other" if run.startswith("other") else "town"


def test_an_older_candidate_is_never_released_after_a_newer(home):
    for run in ("first", "second", "third"):
        clear(home, run)
    for decide in (lambda: release(home, "first", "me"), lambda: withdraw(home, "first", "tidying", "me")):
        with pytest.raises(InputError, match="[Rr]un third has"):
            decide()
    withdraw(home, "third", "turned down", "me")
    assert last_accepted(home, "town").run == "second"
    assert release(home, "second", "me").event == "released"


def test_the_file_that_may_stand_is_the_newest_that_is_not_withdrawn_and_only_under_its_own_spec(home):
    def standing(may_wait=True):
        return (entry := latest_file(home, "town", spec, may_wait)) and entry.run

    spec = clear(home, "first").spec
    release(home, "first", "me")
    clear(home, "second")
    assert (standing(), standing(may_wait=False), latest_file(home, "town", "edited", True)) == (
        "second",
        "first",
        None,
    )
    release(home, "second", "me")
    withdraw(home, "second", "wrong codes", "me")
    assert standing() == "first"
    withdraw(home, "first", "wrong codes", "me")
    assert standing() is None


def test_an_update_is_not_released_once_the_release_whose_rows_it_carries_is_withdrawn(home):
    clear(home, "first")
    release(home, "first", "me")
    clear(home, "second", standing="first")
    withdraw(home, "first", "wrong codes", "me")
    with pytest.raises(InputError, match="carries rows over from first"):
        release(home, "second", "me")


def test_a_withdrawal_that_is_cut_short_is_finished_and_never_undone(home, monkeypatch):
    clear(home, "run")
    released = release(home, "run", "me")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(shutil, "move", lambda *_: 1 / 0)
        withdraw(home, "run", "wrong codes", "me")
    assert (put_in_place(home, released), list((home.releases / "town").iterdir())) == (None, [])


def test_approval_is_bound_to_the_spec_but_not_to_its_schedule(home):
    clear(home, "run")
    (home.root.parent / "town.yaml").write_text(SPEC % ", policy: {confidence: 0.99}")
    with pytest.raises(InputError, match=r"town\.yaml was changed"):
        release(home, "run", "me")
    (home.root.parent / "town.yaml").write_text(SPEC % ", schedule: 0 6 * * MON")
    assert release(home, "run", "me").by == "me"


@pytest.mark.parametrize("edit", ["path: other.csv", "path: town.csv, skip_rows: 3", "path: town.csv, query: FROM few"])
def test_approval_is_bound_to_the_source(home, edit):
    clear(home, "run")
    (home.root.parent / "town.yaml").write_text(SPEC.replace("path: town.csv", edit) % "")
    with pytest.raises(InputError, match=r"town\.yaml was changed"):
        release(home, "run", "me")


@pytest.mark.parametrize(
    "looser", ["policy: {limits: {tries: 11}}", "policy: {confidence: 0.9}", "synthesis: {min_units: 3}"]
)
def test_a_looser_limit_needs_a_reason_and_goes_on_record(home, looser):
    (home.root.parent / "town.yaml").write_text(SPEC % f", {looser}")
    clear(home, "run")
    with pytest.raises(InputError, match="needs a reason. Limits looser than the defaults"):
        release(home, "run", "me", " ")
    entry = release(home, "run", "me", "For the safe room")
    assert (entry.reason, len(entry.loosened)) == ("For the safe room", 1)


def test_a_reason_may_be_added_to_the_spec_after_the_gate(home):
    (home.root.parent / "town.yaml").write_text(SPEC % ", policy: {limits: {repu: 0.1, dcap: 0.01}}")
    clear(home, "run")
    (home.root.parent / "town.yaml").write_text(SPEC % ", policy: {limits: {repu: 0.1, dcap: 0.01}, reason: Agreed}")
    entry = release(home, "run", "me")
    assert (entry.reason, entry.loosened) == ("Agreed", {"repu": {"value": 0.1, "default": 0.035}})


def test_a_waiting_candidate_is_stopped_by_a_release_on_its_people_and_not_by_one_on_strangers(home):
    clear(home, "run")
    clear(home, "other people")
    release(home, "other people", "me")
    assert standing_result(home, "town", "run", read_ledger(home)[0].spec).event == "cleared"
    clear(home, "other spec", people="run")
    release(home, "other spec", "me")
    withdraw(home, "other spec", "somebody may have kept a copy", "me")
    with pytest.raises(InputError, match="another file on the same people"):
        release(home, "run", "me")


@pytest.mark.parametrize("lost", ["the ledger", "the vault", "all since a backup"])
def test_a_home_that_has_forgotten_a_release_stops(home, tmp_path, lost):
    clear(home, run := "town-20270101-000000-abcd")
    backup = shutil.copytree(home.vault, tmp_path / "backup")
    release(home, run, "me")
    for file in home.vault.rglob("ledger.*"):
        file.unlink()
    if lost != "the ledger":
        shutil.rmtree(home.vault)
    if lost == "all since a backup":
        shutil.copytree(backup, home.vault)
    with pytest.raises(SynthgateError, match="[Rr]estore"):
        read_ledger(Home.open(home.root))
    assert home.vault.exists() == (lost != "the vault")


def test_a_withdrawn_release_stays_away(home):
    cleared = clear(home, "run")
    released = release(home, "run", "me")
    withdraw(home, "run", "wrong codes", "me")
    assert (put_in_place(home, released), list((home.releases / "town").iterdir())) == (None, [])
    assert standing_result(home, "town", cleared.data, cleared.spec).event == "withdrawn"
    with pytest.raises(InputError, match="was withdrawn"):
        release(home, "run", "me")


def test_verify_names_what_differs_in_a_copy_under_any_name(home, tmp_path):
    clear(home, "run")
    assert not verify(home, home.run_folder("run") / "package").is_genuine  # not signed off
    copy = shutil.copytree(put_in_place(home, release(home, "run", "me")), tmp_path / "copy")
    assert verify(home, copy).is_genuine
    (copy / "synthetic.csv").write_text("edited")
    (copy / "real.csv").touch()
    assert verify(home, copy).problems == ["real.csv was added.", "synthetic.csv was changed."]
    (copy / "more").symlink_to(home.vault)
    assert "more was added." in verify(home, copy).problems


def test_a_ledger_that_has_lost_its_end_is_noticed(home):
    clear(home, "run")
    earlier = home.ledger_file.read_bytes()
    release(home, "run", "me")
    home.ledger_file.write_bytes(earlier)
    with pytest.raises(SynthgateError, match="last entries were removed"):
        read_ledger(home)


def test_whichever_write_fails_a_release_is_whole_or_absent_and_can_be_finished(tmp_path, home, monkeypatch):
    for fatal in itertools.count():
        home, steps = Home.open(tmp_path / f"home{fatal}"), itertools.count()
        cleared = clear(home, "run")

        def failing(real, fatal=fatal, steps=steps):
            def call(*arguments, **options):
                if next(steps) == fatal:
                    raise KeyboardInterrupt  # nothing catches it, as nothing catches a kill
                return real(*arguments, **options)

            return call

        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "fsync", "mkdir"):
                patch.setattr(os, name, failing(getattr(os, name)))
            try:
                release(home, "run", "me")
                break
            except KeyboardInterrupt:
                pass
        assert all(verify(home, folder).is_genuine for folder in home.releases.glob("*/*"))
        standing = standing_result(home, "town", cleared.data, cleared.spec)
        folder = put_in_place(home, standing if standing.event == "released" else release(home, "run", "me"))
        assert (verify(home, folder).is_genuine, list(folder.parent.iterdir())) == (True, [folder])
        assert [entry.event for entry in read_ledger(home)] == ["cleared", "released"]
    assert fatal > 8


def test_only_a_stopped_edition_can_be_accepted_and_only_while_it_is_the_newest(home):
    clear(home, "old")
    for run in ("broken", "also broken"):
        append(home, Entry(event="stopped", run=run, name="town", data=run))
    assert last_accepted(home, "town").run == "old"
    with pytest.raises(InputError, match="cannot be waived"):
        accept(home, "old", "please", "me")
    accept(home, "also broken", "a new unit", "me")
    assert last_accepted(home, "town").run == "also broken"
    with pytest.raises(InputError, match="a later edition"):
        accept(home, "broken", "a new unit", "me")


def test_prune_keeps_releases_waiting_candidates_and_the_last_runs_artifacts(home):
    def artifact(run):
        return obtain(home, "stage", [run], lambda folder: (folder / "out").write_bytes(bytes(1000)))

    (home.vault / "data").mkdir()
    runs = passed_over, released, waiting, dead = [f"town-20270101-00000{n}-abcd" for n in range(4)]
    for run in runs:
        if run != dead:
            clear(home, run)
        if run == released:
            folder = put_in_place(home, release(home, run, "me"))
        (version := home.vault / "data" / f"{run}.duckdb").touch()
        for used in (artifact(run).folder, version):
            note_use(home, run, used)

    presence.arrive(home, "a run")
    with pytest.raises(InputError, match="under way"):
        prune(home)
    presence.leave(home, "a run")
    assert prune(home, dry_run=True) == prune(home) > 2000
    assert sorted(path.stem for path in (home.vault / "data").iterdir()) == [released, waiting, dead]
    assert [artifact(run).reused for run in runs] == [False, False, True, True]
    assert not (home.run_folder(passed_over) / "package").exists()
    prune(home, everything=True)
    assert not list(home.vault.glob("artifacts/*/*"))
    assert verify(home, folder).is_genuine
    assert release(home, waiting, "me").event == "released"
