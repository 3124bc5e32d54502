from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from synthgate.core.dataset import Dataset
from synthgate.measures.drift.movement import movement
from synthgate.schemas.spec.columns import Column

ROWS, FORMULA = 3000, "log(income) ~ hours + job"
ROW = pl.int_range(pl.len())


@pytest.fixture(scope="module")
def columns(town_columns):
    added = {"year": "integer", "seen": "date", "district": "category"}
    added = {name: Column(type=kind) for name, kind in added.items()}
    added["district"] = Column(type="category", rules=["district within region"])
    return town_columns | added | {"factor": Column(type="number", role="weight")}


@pytest.fixture(scope="module")
def edition(town):
    def invent(seed=0):
        rng = np.random.default_rng(seed)
        return town(ROWS, seed).with_columns(
            year=2025,
            seen=pl.Series([date(2025, 1, 1) + timedelta(int(day)) for day in rng.integers(0, 365, ROWS)]),
            district=pl.col("region") + pl.Series(rng.integers(0, 80, ROWS)).cast(pl.String),
            factor=rng.uniform(50, 150, ROWS),
        )

    return invent


@pytest.fixture(scope="module")
def moved(edition, columns):
    return lambda now: movement(Dataset.flat(edition(), columns), Dataset.flat(now, columns), [FORMULA])


def on_first(count, name, value):
    return pl.when(count > ROW).then(value).otherwise(name).alias(name)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_few_revisions_and_a_fifth_of_like_newcomers_move_nothing(edition, moved, seed):
    now = pl.concat([edition()[ROWS // 5 :], edition(seed)[: ROWS // 5]])
    found = moved(now.with_columns(on_first(30, "income", pl.col("income") * 2)).reverse())
    assert found.reasons == []
    assert found.mean_square == pytest.approx(2 / 5, abs=0.25)


def test_a_wholly_new_sample_has_moved_although_no_column_need_have(edition, moved):
    found = moved(edition(1))
    assert (bool(found.reasons), found.mean_square > 1) == (True, True)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (pl.col("income") * 11 // 10, "the distribution of income"),
        (pl.col("year") + 1, "the distribution of year"),
        (on_first(20, "schooling", pl.lit("doctorate")), "the distribution of schooling"),
        (on_first(20, "seen", date(2026, 1, 5)), "the distribution of seen"),
        (on_first(40, "height", None), "the distribution of height"),
        (pl.col("factor") * 1.03, "the total of factor"),
        (pl.col("weight").reverse(), "the relation between height and weight"),
        (pl.col("income") * 1.002 ** (pl.col("hours").fill_null(36) - 36), f"the coefficients of {FORMULA}"),
        (pl.when(district="013").then(pl.lit("02")).otherwise("region").alias("region"), "district and region"),
    ],
)
def test_a_real_change_is_named(edition, moved, change, reason):
    assert [one for one in moved(edition().with_columns(change)).reasons if one.endswith(reason)]


def test_the_number_of_rows_gets_one_standard_error(edition, moved):
    assert [moved(edition()[lost:]).totals[:1] for lost in (40, 70)] == [[], ["the number of rows"]]


def test_households_count_as_the_units_that_they_are():
    def reasons(role):
        columns = {"home": Column(type="integer", role=role, drop=not role), "tenure": Column(type="category")}
        tables = (pl.DataFrame({"home": np.arange(5000) // 5, "tenure": np.arange(5000) < n}) for n in (2500, 2620))
        return movement(*(Dataset.flat(table, columns) for table in tables)).columns

    assert (reasons(None), reasons("household")) == (["tenure"], [])
