import pandas as pd
import polars as pl
import pytest

from synthgate.measures.audit import audit
from synthgate.models import impute, impute_multiple, inject, synthesize
from synthgate.schemas.errors import InputError


@pytest.fixture(scope="module")
def frame(town):
    """As pandas users have them: categories of numbers, nullable types, dates, and an index that identifies."""
    frame = town(600).to_pandas()
    frame = frame.assign(
        sex=frame["sex"].astype(object),
        schooling=pd.Categorical(frame["schooling"], ["none", "primary", "secondary", "degree"], ordered=True),
        region=frame["region"].astype(int).astype("category"),
        income=frame["income"].astype("Int64"),
        is_tall=frame["height"] > 170,
        seen=pd.Timestamp("2020-01-01") + pd.to_timedelta(frame["age"] % 30, "D"),
    )
    return frame.rename(columns={"weight": 7}).set_axis([f"person {n}" for n in range(600)])


def test_pandas_comes_back_with_its_types_and_without_the_real_index(frame):
    made = synthesize(frame, seed=1, rows=200)
    assert made.dtypes.to_dict() == frame.dtypes.to_dict()
    assert list(made.index) == list(range(200))
    assert made["region"].notna().all()


def test_imputing_pandas_keeps_the_index_the_answers_and_the_skips(frame):
    filled = impute(frame, seed=1)
    pd.testing.assert_frame_equal(filled.drop(columns="hours"), frame.drop(columns="hours"))
    assert (filled["hours"].isna() == (frame["age"] < 15)).all()
    assert not impute_multiple(frame, 2, seed=1)[0].equals(filled)


def test_injected_blanks_fit_into_columns_that_had_none(frame):
    emptied = inject(frame, "mcar", 0.3, seed=1)
    for name in ("age", "is_tall", "region", "sex", "seen"):
        known = emptied[name].notna()
        assert 0.6 < known.mean() < 0.8
        assert (emptied[name][known] == frame[name][known]).all()


def test_polars_and_pandas_give_the_same_rows(town):
    table = town(400).drop_nulls()
    assert pl.from_pandas(synthesize(table.to_pandas(), seed=1)).equals(synthesize(table.lazy(), seed=1))


def test_a_few_columns_can_be_described_and_the_rest_are_drafted(town):
    made = synthesize(town(400), {"height": {"drop": True}, "age": {"type": "integer", "max": 95}}, seed=1)
    assert "height" not in made.columns
    assert made.filter(pl.col("age") < 15)["income"].count() == 0
    with pytest.raises(InputError, match="Did you mean height"):
        synthesize(town(400), {"hieght": {"drop": True}})


def test_a_column_of_mixed_kinds_is_refused_without_its_cells(frame):
    with pytest.raises(InputError, match="^sex: its cells are of several kinds") as refusal:
        synthesize(frame.assign(sex=[1, "MARKER"] * 300))
    assert "MARKER" not in str(refusal.value)


def test_audit_tells_a_copy_from_a_fresh_sample_in_pandas(town):
    training, holdout, fresh = (town(2000, seed).to_pandas() for seed in range(3))
    assert audit(training, training, holdout).find("exact_copies").verdict == "fail"
    assert audit(fresh, training, holdout).find("exact_copies").verdict == "pass"
    with pytest.raises(InputError, match="holds secret"):
        audit(fresh.assign(secret=1), training, holdout)


def test_audit_keeps_a_declared_rule_that_the_holdout_breaks(town):
    training, holdout, fresh = (town(1000, seed) for seed in range(3))
    rule = {"height": {"rules": ["height < 220"]}}
    holdout[0, "height"] = fresh[0, "height"] = 300.0
    assert audit(fresh, training, holdout, rule).find("rule_violations").verdict == "fail"
