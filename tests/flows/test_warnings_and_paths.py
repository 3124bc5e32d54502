"""What the readers guessed is shown by every command, and no name of a home leads outside its vault."""

import json
from pathlib import Path

import duckdb
import polars as pl
import pytest

from synthgate.core.errors import InputError
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.source import Source
from synthgate.storage.vault import versions

GUESS = "read as cp1252"


def save_for_windows(table, path):
    accented = table.with_columns(pl.col("job").replace({"shop": "café", "farm": "viñedo"}))
    path.write_bytes(accented.write_csv().encode("cp1252"))


def test_a_release_stays_in_a_home_with_an_odd_name_and_warns_on_every_run(
    office, town, lenient, server, command, tmp_path
):
    here, parent = office(tmp_path, town(1500)), tmp_path / "homes"
    save_for_windows(town(1500), tmp_path / "town.csv")
    here.write_spec(policy=lenient | {"sign_off": False})
    parent.mkdir()
    home = here.home.root.rename(parent / "a #c %41 [d]* $HOME ${x} 'e' \"f\" :memory: é家")
    outcomes = []
    for env in ({}, server.env):  # the home's own server, and then a quicker one
        finished = command("run", "town.yaml", "--home", home, "--json", cwd=tmp_path, env=env)
        assert (finished.returncode, finished.stderr.count(GUESS)) == (0, 1), finished.stderr
        outcomes.append(json.loads(finished.stdout))
    assert [outcome["status"] for outcome in outcomes] == ["released", "unchanged"]
    assert Path(outcomes[0]["release"]).is_relative_to(home)
    assert (home / "vault" / "prefect" / "prefect.db").stat().st_size
    assert list(parent.iterdir()) == [home]
    assert {path.name for path in home.iterdir()} == {"vault", "releases"}
    assert {path.name for path in tmp_path.iterdir()} == {"homes", "town.csv", "town.yaml"}


def test_a_question_mark_is_refused_and_leaves_nothing_outside_the_vault(plain_office, command, tmp_path):
    home = plain_office(tmp_path).home.root.rename(tmp_path / "why?not")
    finished = command("run", "town.yaml", "--home", home, cwd=tmp_path)
    assert finished.returncode == 2 and "Rename that folder" in finished.stderr
    assert (home / "vault" / "prefect" / "prefect.db").stat().st_size
    assert {path.name for path in tmp_path.iterdir()} == {home.name, "town.csv", "town.yaml"}


@pytest.mark.parametrize(
    "line",
    [
        "synthesize town.csv -o out.csv --method independent",
        "impute town.csv -o out.csv --method mean",
        "audit other.csv --training town.csv --holdout town.csv --home home",
    ],
)
def test_the_other_commands_warn_too(town, server, command, tmp_path, line):
    save_for_windows(town(300), tmp_path / "town.csv")
    (tmp_path / "other.csv").write_text("other\n1\n")  # ends the audit once the real files are read
    assert GUESS in command(*line.split(), cwd=tmp_path, env=server.env).stderr


def test_a_version_keeps_its_warnings(tmp_path, caplog):
    source, columns = Source(path=tmp_path / "jobs.csv"), {"job": Column(type="category"), "n": Column(type="integer")}
    content = "job,n,,\ncafé,1,,\nviñedo,2,\ncafé,3,,\n"
    source.path.write_bytes(content.encode("cp1252"))
    version = versions.ingest(source, columns, tmp_path)
    guess, shifted = versions.version_warnings(version)
    assert GUESS in guess and "line 3" in shifted and not caplog.messages

    with duckdb.connect(version) as connection:
        connection.execute("DROP TABLE warnings")
    assert versions.version_warnings(version) == []

    source.path.write_bytes((content + "1,2,3,4,5\n").encode("cp1252"))
    with pytest.raises(InputError):
        versions.ingest(source, columns, tmp_path)
    assert GUESS in caplog.text
