"""Excel, SPSS, Stata, XPORT, DuckDB and fixed width, on files made by other libraries."""

from datetime import date

import duckdb
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

from synthgate.core.errors import InputError
from synthgate.schemas.spec.source import Source
from synthgate.storage.readers.drafts import read_and_draft
from synthgate.storage.writers.formats import write_table


def read(path, **keys):
    return read_and_draft(Source.parse({"path": path, **keys}))


def test_excel_keeps_codes_precision_and_late_text(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "data.xlsx") as book:
        sheet, day = book.add_worksheet("People"), book.add_format({"num_format": "dd/mm/yy"})
        sheet.write(0, 0, "A title")
        sheet.write_row(2, 1, ["code", "share", "born", "answer"])
        for row in range(2000):
            sheet.write_row(3 + row, 1, ["007", 1.25e-12, None, row % 3 if row < 1999 else "other"])
            sheet.write_datetime(3 + row, 3, date(2020, 1, 2), day)
        sheet.write(2004, 1, "Source: invented")
        book.add_worksheet("Other").write_row(0, 0, ["a", "b"])
    with pytest.raises(InputError, match="source.sheet .*People, Other"):
        read(tmp_path / "data.xlsx")
    table = read(tmp_path / "data.xlsx", sheet="People").table
    assert (table.height, table.row(-1)) == (2000, ("007", 1.25e-12, date(2020, 1, 2), "other"))


def test_spss_labels_and_missing_codes_come_in_and_go_out_again(tmp_path):
    cells = pl.DataFrame({"sex": [1.0, 2.0, 9.0] * 10, "pay": [10.5, 20.25, -8.0] * 10})
    labels = {"sex": {1.0: "female", 2.0: "male", 9.0: "refused"}, "pay": {-8.0: "not in work"}}
    pyreadstat.write_sav(
        cells,
        tmp_path / "in.sav",
        column_labels=["Sex", "Pay"],
        variable_value_labels=labels,
        missing_ranges={"sex": [9], "pay": [{"lo": -9, "hi": -1}]},
    )
    reading = read(tmp_path / "in.sav")
    sex, pay = reading.columns.values()
    assert (sex.type, sex.label, sex.labels["9"], sex.missing_codes) == ("category", "Sex", "refused", ["9"])
    assert (pay.type, pay.decimals, pay.special_codes) == ("number", 2, [-8])

    write_table(reading.table, tmp_path / "out.sav", reading.columns, "Synthetic data")
    written, about = pyreadstat.read_sav(tmp_path / "out.sav", user_missing=True, output_format="polars")
    assert written.equals(cells)
    assert (about.variable_value_labels, about.column_labels) == (labels, ["Sex", "Pay"])
    assert about.missing_ranges == {"sex": [{"lo": 9, "hi": 9}], "pay": [{"lo": -8, "hi": -8}]}
    assert (about.file_label, about.original_variable_types["pay"][-2:]) == ("Synthetic data", ".2")


def test_stata_tags_stay_apart_and_go_out_again(tmp_path):
    cells = [1.5, "a", "b", None, 4.0]
    pyreadstat.write_dta(
        pl.DataFrame(pl.Series("pay", cells, pl.Object)),
        tmp_path / "in.dta",
        missing_user_values={"pay": ["a", "b"]},
        variable_value_labels={"pay": {"a": "refused"}},
    )
    reading = read(tmp_path / "in.dta")
    assert reading.columns["pay"].special_codes == reading.table["pay"][1:3].to_list()
    write_table(reading.table, tmp_path / "out.dta", reading.columns)
    written, about = pyreadstat.read_dta(tmp_path / "out.dta", user_missing=True, output_format="dict")
    assert (written["pay"], about.variable_value_labels["pay"]["a"]) == (cells, "refused")


def test_xport(tmp_path):
    path = tmp_path / "data.xpt"
    pyreadstat.write_xport(pl.DataFrame({"N": [1.0, 2.0], "W": ["a", "b"]}), path, column_labels=["Count", "Word"])
    assert (read(path).table.rows(), read(path).columns["N"].label) == ([(1, "a"), (2, "b")], "Count")
    path.write_bytes(path.read_bytes()[:-70])
    with pytest.raises(InputError, match="truncated"):
        read(path)


def test_a_duckdb_table_or_query(tmp_path):
    path = tmp_path / "data.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute("CREATE TABLE people AS SELECT range::SMALLINT AS n, 'SECRET' AS word FROM range(5)")
    assert read(path).table.schema == {"n": pl.Int16, "word": pl.String}
    assert read(path, query="SELECT n FROM people WHERE n > 2").table.rows() == [(3,), (4,)]
    (tmp_path / "other.csv").write_text("a\n1\n")
    for query in ("DROP TABLE people", f"FROM '{tmp_path / 'other.csv'}'", "SELECT word::INT FROM people"):
        with pytest.raises(InputError) as caught:
            read(path, query=query)
        assert "SECRET" not in str(caught.value)
    with pytest.raises(InputError, match="one of: people"):
        read(path, table="persons")


DDI = """<codeBook xmlns="ddi:codebook:2_5"><dataDscr>
<var name="area" intrvl="discrete"><location StartPos="1" EndPos="2"/><labl>Area</labl>
  <catgry><catValu>01</catValu><labl>North</labl></catgry></var>
<var name="pay" dcml="2" intrvl="contin"><location StartPos="3" EndPos="7"/></var>
</dataDscr></codeBook>"""


@pytest.mark.parametrize("kind", ["spec", "ddi", "csv"])
def test_fixed_width_with_implied_decimals(tmp_path, kind):
    (tmp_path / "layout.xml").write_text(DDI)
    (tmp_path / "layout.csv").write_text("name,start,width,decimals\narea,1,2,\npay,3,5,2\n")
    in_spec = {"area": {"start": "1", "width": "2"}, "pay": {"start": "3", "width": "5", "decimals": "2"}}
    layout = {"spec": in_spec, "ddi": tmp_path / "layout.xml", "csv": tmp_path / "layout.csv"}[kind]
    (tmp_path / "data.dat").write_text("0101250\r\n02   -5\r\n01\r\n")
    reading = read(tmp_path / "data.dat", layout=layout)
    assert reading.table.rows() == [("01", 12.5), ("02", -0.05), ("01", None)]
    assert reading.columns["area"].labels == ({"01": "North"} if kind == "ddi" else {})
    (tmp_path / "data.dat").write_text("0101250\n02012")
    with pytest.raises(InputError, match="line 2: .*truncated"):
        read(tmp_path / "data.dat", layout=layout)


def test_fixed_width_counted_in_bytes(tmp_path):
    (tmp_path / "data.dat").write_bytes("東京12\n津   7\n".encode("cp932"))
    layout = {"town": {"start": 1, "width": 4}, "n": {"start": 5, "width": 2}}
    reading = read(tmp_path / "data.dat", layout=layout, layout_counts="bytes", encoding="cp932")
    assert reading.table.rows() == [("東京", 12), ("津", 7)]


PUBLISHED = {
    "SSDSE-A-2024.csv": (1741, 128),
    "SSDSE-A-2025.csv": (1741, 128),
    "ippan_2012shugyou_dataset.csv.gz": (221_630, 29),
    "acs_national2018.csv": (27_111, 24),
    "acs_national2019.csv": (27_253, 24),
    "adult.test": (16_281, 15),
    "AirQualityUCI.csv": (9357, 15),
    "gss.sav": (1473, 22),
    "electric.sav": (240, 13),
    "nhanes2.dta": (10_351, 58),
    "pyreadstat_missing_test.dta": (1, 9),
    "pyreadstat_sample.sas7bdat": (5, 7),
    "pyreadstat_sample.xpt": (5, 7),
    "pyreadstat_sample_missing.sav": (7, 7),
    "readxl_deaths.xlsx": (10, 6),
    "cps_00160.dat.gz": (10_883, 15),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_files_read_to_their_size(shared_data, name):
    folder = shared_data / "files"
    options = {"readxl_deaths.xlsx": {"sheet": "other"}, "cps_00160.dat.gz": {"layout": folder / "cps_00160.xml"}}
    reading = read(folder / name, **options.get(name, {}))
    assert (reading.table.shape, reading.problems) == (PUBLISHED[name], [])
