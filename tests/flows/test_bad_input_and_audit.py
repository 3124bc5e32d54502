import json
import sqlite3
import subprocess
import sys

import polars as pl
import pytest

MARKERS = ["MARKER-text", "MARKER-level", "987654321"]
FAULTY_RUN = """
import sys
import polars as pl
from synthgate.cli.main import main
from synthgate.measures.split import pseudonyms

pseudonyms.pseudonymise = lambda data, *_: data.rows["region"].cast(pl.Int64)  # Polars quotes what it cannot cast
sys.argv = ["synthgate", "run", "town.yaml", "--home", "home"]
main()
"""


def database_text(home):
    with sqlite3.connect(home.vault / "prefect" / "prefect.db") as database:
        return "\n".join(database.iterdump())


def test_no_cell_value_reaches_the_terminal_or_the_embedded_servers_database(office, town, tmp_path):
    table = town(600).cast(pl.String)
    table[4, "height"], table[6, "sex"], table[8, "age"] = MARKERS
    here = office(tmp_path, table, env={})
    refusal = here.run()
    assert refusal.returncode == 2
    assert [line.split(":")[0] for line in refusal.stderr.splitlines() if ", row" in line] == [
        "height, row 5",
        "age, row 9",
        "sex, row 7",
    ]

    town(600).with_columns(region=pl.lit(MARKERS[0])).write_csv(tmp_path / "town.csv")
    fault = subprocess.run([sys.executable, "-c", FAULTY_RUN], cwd=tmp_path, capture_output=True, text=True)
    assert fault.returncode == 1
    assert "A fault in synthgate: InvalidOperationError" in fault.stderr

    shown, stored = refusal.stdout + refusal.stderr + fault.stdout + fault.stderr, database_text(here.home)
    assert "height, row 5" in stored
    assert "InvalidOperationError" in stored
    assert not [marker for marker in MARKERS if marker in shown + stored]
    assert "Traceback" not in shown
    assert not here.home.releases.exists()


@pytest.mark.parametrize(
    ("options", "sections", "message"),
    [(["--data", "absent.csv"], {}, "absent.csv"), ([], {"polcy": {}}, "Did you mean policy?")],
)
def test_a_slip_exits_2_with_its_remedy(office, town, tmp_path, options, sections, message):
    refusal = office(tmp_path, town(50)).run(*options, **sections)
    assert (refusal.returncode, refusal.stdout) == (2, "")
    assert message in refusal.stderr
    assert "Traceback" not in refusal.stderr


def test_audit_passes_the_workbenchs_file_and_blocks_a_noisy_copy(office, town, command, tmp_path):
    here = office(tmp_path, town(10_000))
    town(5000, seed=1).write_csv(tmp_path / "holdout.csv")
    town(10_000).with_columns(pl.col("income") + 0.25).write_csv(tmp_path / "copy.csv")
    made = command("synthesize", "town.csv", "-o", "made.parquet", "--seed", 1, cwd=tmp_path)
    assert "has not been through the gate" in made.stdout
    for file, status, code in (("made.parquet", "passed", 0), ("copy.csv", "blocked", 3)):
        audit = here.call("audit", file, "--training", "town.csv", "--holdout", "holdout.csv", "--json")
        assert (json.loads(audit.stdout)["status"], audit.returncode) == (status, code)
    assert not here.home.releases.exists()


def test_audit_refuses_a_file_with_a_column_that_it_would_not_judge(office, town, tmp_path):
    here = office(tmp_path, town(400))
    town(400, seed=1).with_columns(true_income=town(400)["income"]).write_csv(tmp_path / "made.csv")
    refusal = here.call("audit", "made.csv", "--training", "town.csv", "--holdout", "town.csv")
    assert refusal.returncode == 2
    assert "true_income" in refusal.stderr
