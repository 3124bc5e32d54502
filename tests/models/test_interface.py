import pandas as pd
import polars as pl
import pytest

from synthgate.core.errors import InputError
from synthgate.measures.audit import audit
from synthgate.models import impute, impute_multiple, inject, synthesize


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
    holdout[0, "height"] = 300.0
    fresh = fresh.with_columns(fresh["height"].scatter(range(30), 300.0))
    assert audit(fresh, training, holdout, rule).find("rule_violations").verdict == "fail"


def test_a_missing_term_of_a_ratio_follows_from_the_rest(town):
    table = (
        town(500)
        .select("age", "height", "weight")
        .with_columns(bmi=(1e4 * pl.col("weight") / pl.col("height") ** 2).round(6))
    )
    rule = {"bmi": {"type": "number", "decimals": 6, "rules": ["bmi = 10000 * weight / height ^ 2"]}}
    for name in ("weight", "height"):
        assert impute(inject(table, "mcar", 0.2, rule, only=name, seed=1), rule, seed=1).equals(table)
    both = table.with_columns(pl.when(pl.int_range(500) > 99).then(pl.col("weight", "height")))
    with pytest.warns(UserWarning, match="cells stay empty"):
        impute(both, rule, seed=1)


@pytest.mark.parametrize(
    "spelling", [lambda code: code + ".0", lambda code: code.str.strip_prefix("0"), lambda code: "R" + code]
)
def test_a_copy_is_found_however_its_codes_are_spelt(town, spelling):
    training, labels = town(1000), {f"0{n}": f"R0{n}" for n in range(1, 7)}
    copy = training.with_columns(region=spelling(pl.col("region")))
    assert (
        audit(copy, training, town(1000, seed=1), {"region": {"labels": labels}}).find("exact_copies").verdict == "fail"
    )


def test_audit_refuses_other_codes_and_a_holdout_that_was_trained_on(town):
    with pytest.raises(InputError, match="sex: none of its levels"):
        audit(town(500, seed=2).with_columns(pl.col("sex").str.head(1)), town(500), town(500, seed=1))
    with pytest.raises(InputError, match="100% of the holdout"):
        audit(town(500, seed=2), town(1000), town(1000)[500:])
