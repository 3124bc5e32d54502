"""A bad file gets its line or its cause, and none of its cells is repeated."""

import gzip
import io
import zipfile

import polars as pl
import pytest
import xlsxwriter

from synthgate.core.errors import InputError
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.source import Source
from synthgate.storage.readers import typed
from synthgate.storage.readers.raw import LONGEST_CELL, LONGEST_LINE, MOST_COLUMNS
from synthgate.storage.tables import open_table, read_described
from synthgate.storage.writers.formats import write_table

SOUND = "a,b,c\n" + "1,SECRET,3\n" * 400
BAD = {
    "short line": (SOUND + "1,SECRET\n1,x,3\n", "line 402: 2 cells"),
    "long line": (SOUND + "1,SECRET,3,4\n1,x,3\n", "line 402: 4 cells"),
    "a long and a short line": (SOUND + "1,SECRET,3,4\n1,x\n", "line 402: 4 cells"),
    "long first record": ("a,b,c\n1,SECRET,3,4\n" + "1,x,3\n" * 9, "line 2: 4 cells"),
    "short first record": ("a,b,c\n1,SECRET\n" + "1,x,3\n" * 9, "line 2: 2 cells"),
    "short header": ("a,b\n" + "1,SECRET,3\n" * 9, "line 2: 3 cells"),
    "cut in a line": (SOUND + "1,SEC", "line 402: .*truncated"),
    "cut in a first cell": ("a,b\nSECRET,1\nSECRET,2\nSECRET,3\nSEC", "line 5: .*truncated"),
    "cut in a quote": (SOUND + '1,x,"SECRET', "line 402: a quote is never closed"),
    "a quote that swallows lines": (SOUND + '1,x,"SECRET\n1,x,3\n1,x,"y"\n', "line 402: a quote"),
    "empty": ("", "is empty"),
    "blank": ("\n \n", "is empty"),
    "header only": ("a,b,c\n", "no records"),
    "repeated name": ("a,b,a\n1,2,3\n", "columns 1 and 3 have the same name"),
    "pattern as name": ("a,^b$\n1,2\n", "column 2: its name"),
    "parquet as csv": ("PAR1SECRET", "mislabelled"),
    "web page as csv": ("<!DOCTYPE html><p>SECRET", "mislabelled"),
    "too many columns": (",".join(f"c{j}" for j in range(MOST_COLUMNS + 1)) + "\n", "the limit is 10,000"),
    "long cell": (SOUND + f"1,{'x' * (LONGEST_CELL + 1)},3\n", "limit of 100,000 characters"),
    "long line without end": ("x" * (LONGEST_LINE + 1), "limit of 4,000,000 characters"),
}


def refusal(path):
    with pytest.raises(InputError) as caught:
        open_table(path)
    assert "SEC" not in str(caught.value)
    return caught


@pytest.mark.parametrize("kind", BAD)
def test_bad_text(tmp_path, kind):
    content, cause = BAD[kind]
    (tmp_path / "data.csv").write_text(content)
    refusal(tmp_path / "data.csv").match(cause)


@pytest.mark.parametrize("extension", ["parquet", "xlsx", "sav", "dta", "csv.gz"])
def test_a_truncated_or_mislabelled_file_of_any_format(tmp_path, extension):
    path = tmp_path / f"data.{extension}"
    write_table(pl.DataFrame({"a": range(2000), "b": "SECRET"}), path, {})
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    refusal(path).match("truncated")
    path.write_text(SOUND)
    refusal(path).match("not a readable")


def test_a_missing_file_and_a_folder(tmp_path):
    refusal(tmp_path / "absent.csv").match("no such file")
    refusal(tmp_path).match("not a file")


def test_the_wrong_encoding_names_its_key(tmp_path):
    (tmp_path / "data.csv").write_bytes("a,b\n男,1\n".encode("cp932"))
    with pytest.raises(InputError, match="source.encoding"):
        read_described(Source(path=tmp_path / "data.csv", encoding="utf-8"), {"a": Column(type="category")})


def test_files_that_unpack_beyond_the_limit(tmp_path):
    content = b"a,b\n" + b"0,0\n" * 10_000_000
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(content))
    with zipfile.ZipFile(tmp_path / "data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.csv", content)
    pl.select(a=pl.zeros(40_000_000, pl.Int8)).write_parquet(tmp_path / "data.parquet", row_group_size=40_000_000)
    for name in ("data.csv.gz", "data.zip", "data.parquet"):
        refusal(tmp_path / name).match("unpacks to more than the limit")


def test_a_sheet_with_one_cell_in_a_far_corner(tmp_path):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "a")
        sheet.write(1_000_000, 100, "SECRET")
    (tmp_path / "data.xlsx").write_bytes(content.getvalue())
    refusal(tmp_path / "data.xlsx").match("stray cells")


def test_too_many_levels(tmp_path, monkeypatch):
    monkeypatch.setattr(typed, "MOST_LEVELS", 50)
    pl.DataFrame({"a": [f"SECRET{n % 60}" for n in range(600)]}).write_parquet(tmp_path / "data.parquet")
    refusal(tmp_path / "data.parquet").match("limit of 50 levels")


@pytest.mark.parametrize(("last", "stated", "cause"), [("1,x,3", 1, "Lower it"), ("Total,,1200", 0, "row of totals")])
def test_a_stated_footer_neither_eats_a_record_nor_lets_totals_in(tmp_path, last, stated, cause):
    (tmp_path / "data.csv").write_text(SOUND + last)
    with pytest.raises(InputError, match=cause):
        read_described(Source(path=tmp_path / "data.csv", footer_rows=stated), {"a": Column(type="category")})


def test_one_word_among_many_numbers_is_an_error_and_not_a_reason_to_call_them_labels(tmp_path):
    (tmp_path / "data.csv").write_text("income,b\n" + "".join(f"{n * 37},x\n" for n in range(50)) + "SECRET,x\n")
    refusal(tmp_path / "data.csv").match("income, row 51: not a whole number")
