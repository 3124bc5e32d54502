import csv
import zipfile
from datetime import date, datetime, time

import polars as pl
import pyreadstat
import pytest
from polars.testing import assert_frame_equal

from synthgate.core.errors import InputError
from synthgate.schemas.spec.columns import Column
from synthgate.storage.tables import open_table, read_like
from synthgate.storage.writers.formats import WRITERS, check_writable, write_table

TABLE = pl.DataFrame(
    {
        "region code": ["01", None, "NA", "02"],
        "Age": [30, None, -8, 4],
        "age": [0.1 + 0.2, None, 1e-12, 2.0],
        "年収 (円)": [1.5, None, 2.25, 1e9],
        "born": [date(1980, 3, 14), None, date(1850, 1, 1), date(2020, 2, 29)],
        "seen": [datetime(2020, 1, 2, 3, 4, 5), None, datetime(2020, 1, 2), datetime(1999, 12, 31, 23, 59)],
        "at": [time(1, 2, 3), None, time(0), time(23, 59)],
        "=note": ["=1+1", None, 'a,"b"\nc', "'@x"],
    }
)
COLUMNS = {
    "region code": Column(type="category", label="Region", labels={"01": "North"}),
    "Age": Column(type="integer", special_codes=[-8]),
    "age": Column(type="number"),
    "年収 (円)": Column(type="number", decimals=2),
    "born": Column(type="date"),
    "seen": Column(type="datetime"),
    "at": Column(type="time"),
    "=note": Column(type="category"),
}


@pytest.mark.parametrize("extension", WRITERS)
def test_every_format_gives_the_same_table_back_and_the_same_bytes_twice(tmp_path, extension):
    first, second = tmp_path / f"first{extension}", tmp_path / f"second{extension}"
    write_table(TABLE, first, COLUMNS, "Synthetic data")
    write_table(pl.concat([TABLE[:1], TABLE[1:]], rechunk=False), second, COLUMNS, "Synthetic data")
    assert_frame_equal(read_like(first, COLUMNS), TABLE, check_exact=True)
    assert first.read_bytes() == second.read_bytes()
    assert sorted(tmp_path.iterdir()) == [first, second]


def test_spss_and_stata_files_do_not_carry_the_time_of_writing(tmp_path):
    for name, read in (("data.sav", pyreadstat.read_sav), ("data.dta", pyreadstat.read_dta)):
        write_table(TABLE, tmp_path / name, COLUMNS)
        assert read(tmp_path / name, metadataonly=True)[1].creation_time.year == 1970


@pytest.mark.parametrize("extension", [".parquet", ".xlsx", ".sav", ".dta"])
def test_labels_survive(tmp_path, extension):
    columns = {"sex": Column(type="category", label="Sex", labels={"1": "female", "2": "male"})}
    write_table(pl.DataFrame({"sex": ["1", "2"] * 20}), tmp_path / f"data{extension}", columns)
    assert open_table(tmp_path / f"data{extension}")[1] == columns


def test_csv_has_the_spellings_and_precision_that_came_in(tmp_path):
    content = "code,pay,hours\n01,1.50,N\n02,20.00,7\n01,3.25,8\n"
    (tmp_path / "in.csv").write_text(content)
    table, columns = open_table(tmp_path / "in.csv")
    write_table(table, tmp_path / "out.csv", columns)
    assert (tmp_path / "out.csv").read_text() == content


def test_no_text_runs_as_a_formula_and_numbers_stay_numbers(tmp_path):
    table = pl.DataFrame({"=name": ["=1+1", "+a", "-1+2", "@b", "-8"], "n": [-1] * 5})
    write_table(table, tmp_path / "data.csv", {})
    rows = list(csv.reader((tmp_path / "data.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "'+a", "'-1+2", "'@b", "-8"]
    assert rows[1][1] == "-1"
    write_table(table, tmp_path / "data.xlsx", {})
    with zipfile.ZipFile(tmp_path / "data.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
def test_records_with_no_answers_are_not_lost_in_csv(tmp_path, names):
    table, columns = (
        pl.DataFrame(dict.fromkeys(names, [None, 1, None, 2, None])),
        dict.fromkeys(names, Column(type="integer")),
    )
    write_table(table, tmp_path / "data.csv", columns)
    assert_frame_equal(read_like(tmp_path / "data.csv", columns), table)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "data.xlsx").write_text("old")
    with pytest.raises(InputError, match="32,767"):
        write_table(pl.DataFrame({"a": ["x" * 40_000]}), tmp_path / "data.xlsx", {})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_what_cannot_be_written_is_refused_at_once(tmp_path):
    (tmp_path / "in.csv").write_text("a\n1\n")
    for name, cause in {"out.doc": "extension", "absent/out.csv": "no such folder", "in.csv": "is the input"}.items():
        with pytest.raises(InputError, match=cause):
            check_writable(tmp_path / name, tmp_path / "in.csv")


def test_read_like_types_a_foreign_file_without_holding_it_to_the_rules(tmp_path):
    columns = {
        "id": Column(type="text"),
        "age": Column(type="integer", max=99),
        "code": Column(type="category", levels=["01"]),
    }
    (tmp_path / "data.csv").write_text("code;more;age\n02;x;120.0\n03;y;1,0\n".replace("120.0", "120,0"))
    assert read_like(tmp_path / "data.csv", columns).rows() == [("02", 120), ("03", 1)]
    with pytest.raises(InputError, match="pay: in the spec but not in the file"):
        read_like(tmp_path / "data.csv", columns | {"pay": Column(type="number")})
