from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthgate.core.errors import InputError
from synthgate.measures.combining import pool
from synthgate.models.imputation.tables import as_nonresponse, check_methods, complete, impute, impute_multiple
from synthgate.schemas.frames import describe
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.section import Method

NUMBER = Column(type="number", nonresponse=True)
CATEGORY = Column(type="category", nonresponse=True)


def without(table, rows, *names):
    return table.with_columns(pl.when(pl.Series(~rows)).then(pl.col(*names)))


def some(count, share=0.3, seed=9):
    return np.random.default_rng(seed).random(count) < share


def test_only_declared_nonresponse_is_filled_and_only_training_is_learnt_from(town, town_columns):
    training, holdout = without(town(600), some(600), "height"), town(200, seed=1)

    def run(other):
        return complete(training, [other], town_columns, Method(name="boosted"), np.random.default_rng(0))

    first, second = run(holdout), run(holdout.with_columns(pl.col("hours") * 100))
    for before, after in zip([training, holdout], first, strict=True):
        assert after.drop("hours").equals(before.drop("hours"))
        assert after["hours"].is_null().equals(before["age"] < 15)
    assert first[0].equals(second[0])
    assert second[1]["hours"].filter(holdout["hours"].is_null()).max() < 60


@pytest.mark.parametrize(("method", "point"), [("boosted", False), ("boosted", True), ("mean", False)])
def test_an_imputed_age_agrees_with_the_skips_of_its_row(town, town_columns, method, point):
    table = without(town(800), some(800), "age", "height", "weight")
    columns = town_columns | {"age": Column(type="integer", nonresponse=True)}
    filled = impute(table, columns, method, point, seed=0)
    assert not filled["age"].has_nulls() and filled["income"].equals(table["income"])
    assert filled.filter(pl.col("age") < 15).select("job", "hours", "income").count().row(0) == (0, 0, 0)
    assert not filled.filter(pl.col("age") >= 15)["hours"].has_nulls()


@given(st.integers(2, 40), st.integers(0, 999), st.booleans())
def test_any_small_table_keeps_its_types_bounds_and_observed_cells(rows, seed, point):
    rng = np.random.default_rng(seed)
    whole = pl.DataFrame(
        {
            "big": 2**60 + rng.integers(0, 9, rows),
            "*": pl.Series(rng.choice([-8, 1, 5, 9], rows)).scatter(0, 1).cast(pl.Int8),
            "share": pl.Series(rng.random(rows), dtype=pl.Float32),
            "day": [date(2020, 1, 1) + timedelta(int(days)) for days in rng.integers(0, 99, rows)],
            "owns": rng.random(rows) < 0.5,
            "kind": pl.Series(rng.choice(["a", "b"], rows), dtype=pl.Enum(["a", "b", "c"])),
            "same": np.ones(rows),
        }
    )
    table = pl.DataFrame([s.clone().scatter(1 + np.flatnonzero(rng.random(rows - 1) < 0.4), None) for s in whole])
    columns = dict.fromkeys(["big", "share", "same"], NUMBER) | {"owns": CATEGORY, "kind": CATEGORY}
    columns["*"] = Column(type="integer", min=1, max=9, special_codes=[-8], nonresponse=True)
    columns["day"] = Column(type="date", nonresponse=True)
    filled = impute(table, columns, point=point, seed=seed)
    assert filled.schema == table.schema
    assert all(not new.has_nulls() and (new == old).all() for new, old in zip(filled, table, strict=True))
    assert filled["*"].filter(table["*"].is_null()).is_between(1, 9).all()


def test_draws_keep_the_variance_and_correlation_that_best_guesses_distort():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    table = without(pl.DataFrame({"x": x, "y": 0.6 * x + 0.8 * rng.normal(size=4000)}), some(4000, 0.5), "y")

    def moments(**options):
        filled = impute(table, {"x": NUMBER, "y": NUMBER}, seed=0, **options)
        return filled["y"].var(), np.corrcoef(x, filled["y"])[0, 1]

    assert moments() == pytest.approx((1, 0.6), abs=0.06)
    assert moments(point=True) == pytest.approx((0.68, 0.6 / 0.68**0.5), abs=0.06)
    assert moments(method={"name": "boosted", "temper": 0.7})[1] > 0.68


def test_cells_that_go_missing_together_agree_with_each_other():
    rng = np.random.default_rng(0)
    job, pay = rng.integers(0, 40, 3000), rng.normal(size=3000)
    whole = pl.DataFrame({"job": job, "sector": job // 10, "pay": pay, "tax": 2 * pay, "other": rng.random(3000)})
    table = without(whole, some(3000), "job", "sector", "pay", "tax")
    columns = {"job": CATEGORY, "sector": CATEGORY, "pay": NUMBER, "tax": NUMBER, "other": NUMBER}
    drawn = impute(table, columns, seed=0).filter(some(3000))
    assert (drawn["job"] // 10 == drawn["sector"]).mean() > 0.97
    assert np.corrcoef(drawn["pay"], drawn["tax"])[0, 1] > 0.99
    assert drawn["pay"].std() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(("method", "point"), [("boosted", False), ("boosted", True), ("mean", False)])
def test_imputed_cells_meet_the_edit_rules(method, point):
    rng = np.random.default_rng(0)
    wages, rent, days = rng.integers(0, 900, (3, 300))
    start = pl.Series(days).cast(pl.Date)
    end = pl.Series(days + rng.integers(0, 3, 300)).cast(pl.Date)
    whole = pl.DataFrame({"wages": wages, "rent": rent, "total": wages + rent, "start": start, "end": end})
    columns = dict.fromkeys(["wages", "rent"], Column(type="integer", min=0, nonresponse=True))
    columns |= {"total": Column(type="integer", rules=["total = wages + rent"]), "start": Column(type="date")}
    columns["end"] = Column(type="date", rules=["end >= start"], nonresponse=True)
    table = without(without(whole, some(300), "rent"), some(300, seed=3), "end")
    impossible = table.head(1).with_columns(wages=pl.col("total") + 5, rent=pl.lit(None, pl.Int64))
    filled = impute(pl.concat([table, impossible]), columns, method, point, seed=0)
    assert filled["rent"].to_list() == [*rent, None]
    assert (filled["end"] >= filled["start"]).all() and filled["end"].null_count() <= 3


def test_the_effects_of_and_on_a_category_are_not_shrunk():
    shifts = []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        group, x = rng.integers(2, size=750), rng.normal(size=750)
        whole = pl.DataFrame({"group": group, "x": x, "y": 0.5 * (x + group) + rng.normal(size=750)})
        whole = whole.with_columns(owns=pl.Series(rng.logistic(size=750) < 0.5 * x))
        columns = {"group": CATEGORY, "x": NUMBER, "y": NUMBER, "owns": CATEGORY}
        filled = impute(without(whole, some(750, 0.5, 99 + seed), "y", "owns"), columns, seed=seed)
        before, after = ([np.cov(group, t["y"])[0, 1], np.cov(x, t["owns"])[0, 1]] for t in (whole, filled))
        shifts.append(np.divide(after, before))
    assert np.mean(shifts, axis=0) == pytest.approx([1, 1], abs=0.11)


def test_draws_keep_heaps_and_rounding():
    rng = np.random.default_rng(0)
    pay = np.where(rng.random(3000) < 0.4, 0, 500 * rng.integers(1, 200, 3000))
    table = without(pl.DataFrame({"pay": pay, "x": rng.random(3000)}), some(3000), "pay")
    drawn = impute(table, {"pay": NUMBER, "x": NUMBER}, seed=0)["pay"].filter(some(3000))
    assert (drawn % 500 == 0).all() and (drawn == 0).mean() == pytest.approx(0.4, abs=0.05)


def test_multiple_imputation_removes_the_bias_of_mar_and_owns_up_to_its_uncertainty():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    table = without(pl.DataFrame({"x": x, "y": x + rng.normal(size=1000)}), rng.logistic(size=1000) < x - 0.5, "y")
    tables = impute_multiple(table, 20, {"x": NUMBER, "y": NUMBER}, seed=0)
    pooled = pool([each["y"].mean() for each in tables], [each["y"].var() / 1000 for each in tables])
    assert table["y"].mean() < pooled.low < 0 < pooled.high
    assert 0.15 < pooled.missing_share < 0.65


@pytest.mark.parametrize(
    ("method", "advice"),
    [
        ({"name": "bosted"}, "Did you mean boosted"),
        ({"name": "knn", "neighbors": 3}, "Did you mean neighbours"),
        ({"name": "transformer", "ratio": "0:0:10"}, "never learns"),
    ],
)
def test_a_mistaken_method_is_refused(method, advice):
    with pytest.raises(InputError, match=advice):
        check_methods([Method(**method)])


def test_what_cannot_be_imputed_is_refused():
    table = pl.DataFrame({"x": [1.0, None], "y": pl.Series([None, None], dtype=float)})
    with pytest.raises(InputError, match="y: it has no value"):
        impute(table, {"x": NUMBER, "y": NUMBER})
    with pytest.raises(InputError, match="cannot draw"):
        impute_multiple(table, 2, {"x": NUMBER}, method="mean")


def test_a_real_survey_keeps_every_observed_cell(shared_data):
    table = pl.read_parquet(shared_data / "tables" / "sd2011.parquet").head(600)
    filled = impute(table, as_nonresponse(table, describe(table, None)), seed=0)
    assert filled.schema == table.schema and not filled["height"].has_nulls()
    assert all((new == old).all() and new.count() >= old.count() for new, old in zip(filled, table, strict=True))
