import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time
from decimal import Decimal

import duckdb
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from synthgate.core.errors import InputError
from synthgate.schemas.drafting import draft_columns
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.source import Source
from synthgate.storage.vault.versions import check_version, ingest


@pytest.fixture
def source(tmp_path, town):
    town(200).write_csv(tmp_path / "town.csv")
    return Source(path=tmp_path / "town.csv")


def load(source, columns, folder):
    return check_version(ingest(source, columns, folder / "versions"), columns)


def test_one_version_for_each_distinct_input(tmp_path, source, town, town_columns):
    version = ingest(source, town_columns, tmp_path)
    written = version.stat().st_mtime_ns
    assert_frame_equal(check_version(version, town_columns), town(200))

    renamed = Source(path=source.path.rename(tmp_path / "renamed.csv"))
    stricter = town_columns | {"age": Column(type="integer", max=99)}
    assert ingest(renamed, stricter, tmp_path) == version
    assert version.stat().st_mtime_ns == written

    assert ingest(renamed, town_columns | {"age": Column(type="category")}, tmp_path) != version
    town(201).write_csv(renamed.path)
    assert ingest(renamed, town_columns, tmp_path) != version


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:-9])])
def test_a_deleted_or_edited_version_is_rebuilt(tmp_path, source, town, town_columns, harm):
    harm(ingest(source, town_columns, tmp_path / "versions"))
    assert_frame_equal(load(source, town_columns, tmp_path), town(200))


def test_runs_at_the_same_time_share_one_version(tmp_path, source, town_columns):
    with ThreadPoolExecutor(3) as pool:
        tables = list(pool.map(lambda _: load(source, town_columns, tmp_path), range(3)))
    assert [table.height for table in tables] == [200] * 3
    assert len(list((tmp_path / "versions").glob("*.duckdb"))) == 1


def test_a_typed_file_keeps_its_types_and_its_odd_names(tmp_path):
    table = pl.DataFrame(
        [
            pl.Series("a", [1, None], pl.UInt8),
            pl.Series("A", [0.1, float("nan")], pl.Float32),
            pl.Series("flag", [True, None]),
            pl.Series("x.*", ["u", "v"], pl.Enum(["v", "u", "w"])),
            pl.Series('a "b". [c]', ["u", None], pl.Categorical),
            pl.Series("日付", [date(2020, 1, 2), None]),
            pl.Series("at", [datetime(2020, 1, 2, 3), None], pl.Datetime("ns", "Asia/Tokyo")),
            pl.Series("clock", [time(1, 2, 3), None]),
            pl.Series("money", [Decimal("1.50"), None]),
        ]
    )
    table.write_parquet(tmp_path / "data.parquet")
    columns = draft_columns(table) | {
        "A": Column(type="number", max=0.1),
        "flag": Column(type="category", levels=["true"]),
    }
    loaded = load(Source(path=tmp_path / "data.parquet"), columns, tmp_path)
    assert loaded.schema == table.schema
    assert loaded.rows() == [table.row(0), (None, None, None, "v", *[None] * 5)]


def test_every_problem_is_listed_at_once_and_no_cell_is_quoted(tmp_path):
    (tmp_path / "data.csv").write_text(
        "age,sex,pay,extra\n30,f,10,x\nSECRET,f,-8,x\n7777,SECRET,1,x\n9,m,6666,x\n1.6,m,-5555,x\n40,m,inf,x\n"
    )
    columns = {
        "age": Column(type="integer", max=115),
        "sex": Column(type="category", levels=["f", "m"]),
        "pay": Column(type="number", min=0, special_codes=[-8], skip_if="age < 15"),
        "region": Column(type="category"),
    }
    with pytest.raises(InputError) as caught:
        load(Source(path=tmp_path / "data.csv"), columns, tmp_path)
    assert [problem.split(".")[0] for problem in caught.value.problems] == [
        "region: in the spec but not in the file",
        "extra: in the file but not in the spec",
        "age, 2 rows (2, 5): not a whole number",
        "pay, row 6: not a finite number",
        "age, row 3: above its max of 115",
        "sex, row 3: not among its levels",
        "pay, row 5: below its min of 0",
    ]
    assert not any(cell in str(caught.value) for cell in ("SECRET", "7777", "6666", "5555"))


@pytest.mark.parametrize("first", ["SECRET,SECRET2,SECRET3", "a,SECRET2,SECRET3"])
def test_a_record_mistaken_for_the_header_is_not_quoted(tmp_path, first):
    (tmp_path / "data.csv").write_text(f"{first}\nx,y,z\nu,v,w\n")
    with pytest.raises(InputError) as caught:
        load(Source(path=tmp_path / "data.csv"), dict.fromkeys("abc", Column(type="category")), tmp_path)
    assert "SECRET" not in str(caught.value)


def test_an_infinity_in_a_typed_file_is_refused(tmp_path):
    pl.DataFrame({"a": [1.0, float("inf")]}).write_parquet(tmp_path / "data.parquet")
    with pytest.raises(InputError, match="a, row 2: not a finite number"):
        load(Source(path=tmp_path / "data.parquet"), {"a": Column(type="number")}, tmp_path)


def test_a_new_edition_may_change_the_case_of_a_name_or_the_year_in_it(tmp_path):
    (tmp_path / "data.csv").write_text("Survey 2025,PEOPLE\nplace,residents\nR1,10\nR2,20\nR3,30\n")
    columns = {"Survey 2024": Column(type="text", label="place"), "people": Column(type="integer")}
    assert load(Source(path=tmp_path / "data.csv", header_rows=2), columns, tmp_path).columns == list(columns)


def test_changes_that_duckdb_still_holds_in_its_log_are_read(tmp_path):
    source, columns = Source(path=tmp_path / "people.duckdb"), {"age": Column(type="integer")}
    with duckdb.connect(source.path) as database:
        database.execute("CREATE TABLE people AS SELECT range AS age FROM range(100)")
    ingest(source, columns, tmp_path / "vault")
    delete = "import duckdb, os; c = duckdb.connect('people.duckdb'); c.execute('DELETE FROM people WHERE age < 10')"
    subprocess.run([sys.executable, "-c", f"{delete}; os._exit(0)"], cwd=tmp_path, check=True)
    assert check_version(ingest(source, columns, tmp_path / "vault"), columns).height == 90
