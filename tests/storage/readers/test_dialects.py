"""However a table is saved, it reads as the clean file does."""

import csv
import gzip
import io
import zipfile
from datetime import date, datetime, time

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from synthgate.core.errors import InputError
from synthgate.schemas.spec.source import Source
from synthgate.storage.readers import delimited
from synthgate.storage.readers.drafts import read_and_draft
from synthgate.storage.tables import read_described

CLEAN = "town,code,born,income\nBern,01,1980-03-14,12345.5\nChur,02,1975-11-02,-2500.25\nBern,01,1990-01-25,\n"
TABLE = pl.DataFrame(
    {
        "town": ["Bern", "Chur", "Bern"],
        "code": ["01", "02", "01"],
        "born": [date(1980, 3, 14), date(1975, 11, 2), date(1990, 1, 25)],
        "income": [12345.5, -2500.25, None],
    }
)
HEADER, RECORDS = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")


def dated(*spellings):
    text = CLEAN
    for day, spelling in zip(TABLE["born"], spellings, strict=True):
        text = text.replace(str(day), spelling)
    return text


SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip("\n"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace("12345.5", "12.345,5").replace("2500.25", "2.500,25"),
    "thousands spaces": SEMICOLONS.replace("12345.5", "12\u00a0345,5").replace("2500.25", "2 500,25"),
    "thousands commas": CLEAN.replace("12345.5", '"12,345.5"'),
    "full-width digits": CLEAN.replace("12345.5", "１２３４５．５").replace(",02,", ",０２,").encode("cp932"),
    "accountants' minus": CLEAN.replace("-2500.25", "(2500.25)"),
    "title": "Survey of towns\n\n" + CLEAN,
    "padded title": "Survey of towns,,,\nWave,3,,\n,,,\n" + CLEAN,
    "comments": "# Towns, all of them\n# one, two, three, four\n" + CLEAN,
    "dos end of file": CLEAN + "\x1a",
    "sep line": "sep=;\n" + SEMICOLONS,
    "group names above": "Place,,Person,\n" + CLEAN,
    "units below": f"{HEADER}\n,,day,francs\n{RECORDS}",
    "notes below": CLEAN + "\nSource: invented\n",
    "padded notes below": CLEAN + ",,,\nAll figures invented,,,\n",
    "totals below": CLEAN + "Total,,,9845.25\n",
    "empty rows and columns": CLEAN.replace("\n", ",,\n") + ",,,,,\n,,,,,\n\n",
    "spacer row": CLEAN.replace("Chur", ",,,\n  \nChur"),
    "stray spaces": CLEAN.replace(",", " , "),
    "day first": dated("14.03.1980", "2.11.1975", "25.01.1990"),
    "month first": dated("3/14/1980", "11/2/1975", "1/25/1990"),
    "month names": dated("14 Mar 1980", "02NOV1975", '"January 25, 1990"'),
    "japanese dates": dated("1980年3月14日", "1975/11/2", "1990年1月25日"),
    **{f"{sign} for no value": CLEAN.replace(",\n", f",{sign}\n") for sign in ("?", ".", "N", "-", "***", "NA")},
}


def read(folder, content, name="data.csv", **keys):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_and_draft(Source(path=folder / name, **keys))


@pytest.mark.parametrize("form", SAVED)
def test_each_form_reads_as_the_clean_file_and_its_settled_layout_reads_it_again(tmp_path, form):
    reading = read(tmp_path, SAVED[form])
    assert_frame_equal(reading.table, TABLE)
    again = read_described(reading.source, reading.columns)
    assert_frame_equal(again.table, TABLE)
    assert reading.problems == again.problems == []


@pytest.mark.parametrize(("labels", "encoding"), [(["男", "女"], "cp932"), (["Peña", "Cádiz"], "cp1252")])
def test_the_encoding_is_found_from_a_few_labels_that_come_late(tmp_path, labels, encoding):
    cells = ["none"] * 30_000 + labels * 50
    content = "label,n\n" + "".join(f"{cell},1\n" for cell in cells)
    assert read(tmp_path, content.encode(encoding)).table["label"].to_list() == cells


def test_gzip_and_zip(tmp_path):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("in/data.tsv", CLEAN.replace(",", "\t"))
        packed.writestr("README.txt", "Read me")
    assert_frame_equal(read(tmp_path, gzip.compress(CLEAN.encode()), "data.csv.gz").table, TABLE)
    assert_frame_equal(read(tmp_path, archive.getvalue(), "data.zip", member="in/data.tsv").table, TABLE)
    with pytest.raises(InputError, match="source.member"):
        read(tmp_path, archive.getvalue(), "data.zip")


def test_a_file_with_no_header_keeps_its_first_record_and_can_be_named_by_the_spec(tmp_path):
    reading = read(tmp_path, RECORDS)
    assert reading.table.rows() == TABLE.rows()
    renamed = dict(zip(TABLE.columns, reading.columns.values(), strict=True))
    assert_frame_equal(read_described(reading.source, renamed).table, TABLE)


def test_a_bad_cell_does_not_make_a_header_of_the_first_record(tmp_path):
    reading = read(tmp_path, "Bern,oops,2,3,4\n" + "".join(f"Bern,{n},2,3,4\n" for n in range(20)))
    assert (reading.source.header_rows, reading.problems[0][:15]) == (0, "column_2, row 1")


def test_header_rows_become_labels_and_tell_repeated_names_apart(tmp_path):
    reading = read(tmp_path, "code,A1,A2\n,2020,2021\nplace,people,births\nR1,10,1\nR2,20,2\nR3,30,3\nR4,9,1\n")
    assert (reading.table.shape, reading.columns["A2"].label) == ((4, 3), "births (2021)")
    reading = read(tmp_path, ",men,,women,\nplace,young,old,young,old\nR1,1,2,3,4\nR2,5,6,7,8\nR3,5,6,7,8\n")
    assert reading.table.columns == ["place", "men young", "men old", "women young", "women old"]


@pytest.mark.parametrize("codes", [["84", "85-"], ["(1)", "(2)"], ["1E5", "2E3"], ["12345678901234567890", "1"]])
def test_codes_that_look_like_numbers_stay_as_they_are(tmp_path, codes):
    assert read(tmp_path, "\n".join(["code", *codes])).table["code"].to_list() == codes


def test_years_may_name_columns(tmp_path):
    assert read(tmp_path, "town,2019,2020\nBern,5,6\nChur,7,8\n").table.columns == ["town", "2019", "2020"]


@pytest.mark.parametrize(
    ("cells", "key", "value", "first"),
    [
        (["01/02/2020", "03/04/2020"], "date_order", "month-first", date(2020, 1, 2)),
        (["13/02/45", "03/04/05"], "first_year", 1930, date(1945, 2, 13)),
        (['"1,234"', '"2,500"'], "decimal", "point", 1234),
        (['"1,234"', '"2,500"'], "decimal", "comma", 1.234),
    ],
)
def test_what_can_be_read_in_two_ways_names_the_key_that_settles_it(tmp_path, cells, key, value, first):
    content = "town,cell\n" + "".join(f"Bern,{cell}\n" for cell in cells)
    with pytest.raises(InputError, match=f"cell: .*source.{key}"):
        read(tmp_path, content)
    assert read(tmp_path, content, **{key: value}).table["cell"][0] == first


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("2020-01-02T03:04:05.5", datetime(2020, 1, 2, 3, 4, 5, 500_000)),
        ("2020-01-02 03:04+09:00", datetime(2020, 1, 1, 18, 4)),
        ("1/31/2020 12:30 AM", datetime(2020, 1, 31, 0, 30)),
        ("18.00.00", time(18)),
        ("6:05 pm", time(18, 5)),
    ],
)
def test_times(tmp_path, cell, value):
    assert read(tmp_path, f"n,at\n1,{cell}\n2,{cell}\n").table["at"].to_list() == [value] * 2


@pytest.mark.parametrize("chunk", [20_000, delimited.CHUNK])
@pytest.mark.parametrize(("late", "first", "last"), [("01", "0", "01"), ("1.6", 0.0, 1.6), ("?", 0, None)])
def test_a_spelling_that_first_shows_after_row_30_000_is_not_misread(tmp_path, monkeypatch, chunk, late, first, last):
    monkeypatch.setattr(delimited, "CHUNK", chunk)
    content = "cell,other\n" + "".join(f"{row % 50},x\n" for row in range(31_000)) + f"{late},x\n"
    cells = read(tmp_path, content).table["cell"]
    assert (len(cells), cells[0], cells[-1]) == (31_001, first, last)


def test_several_files_are_one_table(tmp_path):
    (tmp_path / "wave-1.csv").write_text(CLEAN)
    TABLE.reverse().select(reversed(TABLE.columns)).write_csv(tmp_path / "wave-2.csv", separator=";")
    reading = read_and_draft(Source(path=tmp_path / "wave-*.csv"))
    assert_frame_equal(reading.table, pl.concat([TABLE, TABLE.reverse()]))
    assert reading.source.delimiter is None
    TABLE.drop("born").write_csv(tmp_path / "wave-3.csv")
    with pytest.raises(InputError, match="wave-3.csv: its columns"):
        read_and_draft(Source(path=tmp_path / "wave-*.csv"))


KINDS = {
    "integer": st.integers(-(10**12), 10**12),
    "number": st.floats(-1e9, 1e9).map(lambda value: round(value, 2) + 0.0),
    "date": st.dates(date(1900, 1, 1), date(2100, 1, 1)),
    "code": st.integers(0, 99).map("0{}".format),
    "text": st.text("abZ ,;\t\"'\n|=", max_size=8).map("w{}q".format),
}


@st.composite
def tables(draw):
    kinds = draw(st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=5))
    rows = draw(st.lists(st.tuples(*(st.none() | KINDS[kind] for kind in kinds)), max_size=12))
    # One record settles every spelling, as some record must in any file that can be read at all.
    settling = {"integer": 7, "number": 0.25, "date": date(2001, 1, 31), "code": "007", "text": "word"}
    rows = [(17, *(settling[kind] for kind in kinds)), *((100 + 3 * n, *row) for n, row in enumerate(rows))]
    return pl.DataFrame(rows, ["n", *(f"{kind} {j}" for j, kind in enumerate(kinds))], orient="row")


@settings(max_examples=150)
@given(table=tables(), data=st.data())
def test_random_tables_in_random_dialects_read_back_unchanged(tmp_path_factory, table, data):
    def pick(*options):
        return data.draw(st.sampled_from(options))

    delimiter, marks, no_value = pick(",", ";", "\t", "|"), pick(",.", ".,", " ,"), pick("", "?", "NA", "***")
    day, grouped, line_end = (
        pick("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y"),
        pick("", ","),
        pick("\n", "\r\n", "\r"),
    )

    def spell(cell, dtype):
        if dtype == pl.String or cell is None:
            return cell or ("" if dtype == pl.String else no_value)
        if dtype == pl.Date:
            return cell.strftime(day)
        return format(cell, f"{grouped}.2f" if dtype == pl.Float64 else "").translate(str.maketrans(",.", marks))

    text, padding = io.StringIO(), pick([], ["", ""])
    writer = csv.writer(text, delimiter=delimiter, quoting=pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL))
    writer.writerows(pick([], [["A title"], []], [["A title"] + [""] * (table.width - 1) + padding]))
    writer.writerow(table.columns + padding)
    writer.writerows([*map(spell, row, table.dtypes), *padding] for row in table.rows())
    content = text.getvalue().replace("\r\n", line_end).encode(pick("utf-8", "utf-8-sig", "utf-16"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "CHUNK", pick(30, delimited.CHUNK))
        assert_frame_equal(read(tmp_path_factory.mktemp("dialect"), content).table, table, check_exact=True)
