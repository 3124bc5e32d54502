import json

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgate.measures.drift.comparison import compare
from synthgate.measures.drift.profile import EditionProfile
from synthgate.measures.drift.suite import edition_suite
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.operations import Editions
from synthgate.schemas.validation.suites import Suite
from synthgate.storage.tables import open_table, read_like
from synthgate.storage.vault.artifacts import read_record, write_record

income, region = pl.col("income"), pl.col("region")


def compared(before, now, columns, **limits):
    return compare(edition_suite(before), before, EditionProfile.of(now, columns), now, columns, Editions(**limits))


def drifts(before, now, columns, **limits):
    return [str(found) for found in compared(EditionProfile.of(before, columns), now, columns, **limits).drifts]


@settings(max_examples=8)
@given(rows=st.sampled_from([60, 300, 3000]), seed=st.integers(1, 1000))
def test_another_sample_with_some_inflation_is_no_drift(town, town_columns, rows, seed):
    assert drifts(town(rows), town(rows, seed).with_columns(income * 1.04), town_columns) == []


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda table: table.with_columns(income // 1000), "income: its amounts are about 1,000 times smaller"),
        (lambda table: table.with_columns(income * 1.5), "income: its quartiles have moved"),
        (lambda table: table.with_columns(income * pl.when(region == "01").then(100).otherwise(1)), "far beyond"),
        (lambda table: table.with_columns(income.fill_null(0)), "income: 0% of its cells are empty, against 17%"),
        (lambda table: table.with_columns(income * (pl.col("sex") == "male")), "zero or a special code, against 0%"),
        (lambda table: table.with_columns(income=pl.lit(None, pl.Int64)), "income: 100% of its cells are empty"),
        (lambda table: table.with_columns(region.replace("01", "1")), "of its filled cells are in levels that are new"),
        (lambda table: table.filter(region != "01"), "region: levels that held 17% of it are gone"),
        (lambda table: table.with_columns(pl.when(pl.col("age") < 60).then(region).fill_null("01")), "moved to other"),
        (lambda table: table.head(2500), "2,500 rows, against 5,000"),
    ],
)
def test_planted_drift_is_named_and_nothing_else(town, town_columns, harm, message):
    [found] = drifts(town(5000), harm(town(5000, seed=1)), town_columns)
    assert message in found


def test_a_new_unit_shows_in_a_column_that_is_mostly_zero(town, town_columns):
    before, now = (town(5000, seed).with_columns(income * (pl.col("age") > 82)) for seed in (0, 1))
    assert "times smaller" in drifts(before, now.with_columns(income // 1000), town_columns)[0]


def test_a_sparse_column_that_is_wiped_out_is_drift(town, town_columns):
    before = town(5000).with_columns(income * (pl.col("age") > 84), hours=pl.when(pl.col("age") > 84).then("hours"))
    wiped = before.with_columns(income * 0, hours=pl.lit(None, pl.Int64))
    assert [found.split(":")[0] for found in drifts(before, wiped, town_columns)] == ["hours", "income"]


def test_losses_do_not_hide_a_regions_new_unit_nor_inflation_a_wrong_century(town, town_columns):
    before = town(5000).with_columns(
        pl.when(pl.col("age") > 85).then(-income).otherwise(income), age=2020 - pl.col("age")
    )
    now = before.with_columns(income // pl.when(region == "01").then(1000).otherwise(1), pl.col("age") + 100)
    assert [found.split(":")[0] for found in drifts(before, now, town_columns)] == ["age", "income"]


def test_the_year_a_listed_column_and_a_column_read_anew_may_change(town, town_columns):
    columns = town_columns | {"year": Column(type="integer"), "wave": Column(type="category")}
    before, now = (town(500, n).with_columns(year=2020 + n, wave=pl.lit(f"w{n}")) for n in (0, 1))
    assert [found.split(":")[0] for found in drifts(before, now, columns)] == ["wave"]
    assert drifts(before, now, columns, may_change=["wave"]) == []
    anew = columns | {"wave": Column(type="category", empty=["none"])}
    assert compared(EditionProfile.of(before, columns), now, anew).drifts == []


def test_small_differences_are_shown_and_do_not_block(town, town_columns):
    edition = town(550).with_columns(pl.when(pl.col("age") > 1).then(region).fill_null("07"))
    found = compared(EditionProfile.of(town(500), town_columns), edition[:, ::-1], town_columns)
    assert found.drifts == []
    assert found.changes == [
        "550 rows, against 500",
        "the columns are in another order",
        "region has gained 1 and lost 0 of its levels",
    ]


@pytest.mark.parametrize("files", [("acs_national2018", "acs_national2019"), ("SSDSE-A-2024", "SSDSE-A-2025")])
def test_real_editions_follow_each_other_without_drift(shared_data, files):
    before, columns = open_table(shared_data / "files" / f"{files[0]}.csv")
    columns = {name: column.model_copy(update={"levels": None, "min": None}) for name, column in columns.items()}
    assert drifts(before, read_like(shared_data / "files" / f"{files[1]}.csv", columns), columns) == []


def test_the_stored_suite_is_the_librarys_own_and_decides_the_verdict(town, town_columns, tmp_path):
    import great_expectations as gx

    before, table = EditionProfile.of(town(2000), town_columns), town(2000, seed=1)
    write_record(tmp_path, edition_suite(before))
    stored = json.loads((tmp_path / "expectation-suite.json").read_bytes())
    loaded = gx.ExpectationSuite(**stored).expectations
    assert {getattr(one, "column", None) for one in loaded} == {None, *table.columns}

    suite = read_record(tmp_path, Suite)
    arguments = suite, before, EditionProfile.of(table, town_columns), table, town_columns, Editions()
    assert compare(*arguments).drifts == []
    next(one for one in suite.expectations if one.key == ("region", "new_levels")).kwargs["value_set"].remove("01")
    assert [found.column for found in compare(*arguments).drifts] == ["region"]


def test_no_columns_name_is_taken_for_another_or_for_an_expression(town, town_columns):
    names = {"age": "Income", "sex": "a`b\n'c'", "region": "$PARAMETER", "job": "1 + 1", "hours": '"income"'}
    columns = {names.get(name, name): column for name, column in town_columns.items()}
    before, now = (town(2000, seed).rename(names) for seed in (0, 1))
    assert drifts(before, now, columns) == []
    assert drifts(before, now.with_columns(income * 100), columns) == ["income: its amounts are about 100 times larger"]


def test_a_long_edition_is_counted_whole_and_sampled_for_the_rest(town, town_columns, monkeypatch):
    monkeypatch.setattr("synthgate.schemas.validation.expectations.MOST_ROWS", 1000)
    assert drifts(town(3000), town(3000, seed=1), town_columns) == []
    assert drifts(town(3000), town(4000, seed=1), town_columns) == ["4,000 rows, against 3,000"]
