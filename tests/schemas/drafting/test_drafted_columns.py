import numpy as np
import polars as pl
import pytest

from synthgate.schemas.drafting import draft_columns
from synthgate.schemas.validation.pandera_schema import violations

ROWS = 2000


def skips(table):
    return {name: column.skip_if for name, column in draft_columns(table).items() if column.skip_if}


def with_holes(table, rate, seed):
    rng = np.random.default_rng(seed)
    return pl.DataFrame([series.set(pl.Series(rng.random(table.height) < rate), None) for series in table])


@pytest.mark.parametrize("rate", [0, 0.2])
def test_identifiers_are_found_and_amounts_are_left_alone(rate):
    rng = np.random.default_rng(0)
    identifiers = {
        "who": [f"person {n}" for n in range(ROWS)],
        "v1": rng.permutation(ROWS) + 5000,
        "v2": rng.choice(9 * 10**9, ROWS, replace=False) + 10**9,
        "CaseID": rng.choice(10**6, ROWS, replace=False),
        "hh_id": rng.integers(0, 700, ROWS),
    }
    others = {
        "population": np.unique(rng.lognormal(13, 2, 2 * ROWS).astype(int))[-ROWS:],
        "paid": rng.integers(0, 3000, ROWS),
        "v3": rng.integers(0, 10**6, ROWS),
        "v4": rng.normal(size=ROWS),
        "district_name": [f"district {n}" for n in rng.integers(0, 300, ROWS)],
    }
    columns = draft_columns(with_holes(pl.DataFrame(identifiers | others), rate, 1))
    assert [name for name, column in columns.items() if column.identifies] == list(identifiers)
    assert columns["hh_id"].role == "household"


def test_a_survey_weight_is_told_from_a_body_weight(town):
    assert draft_columns(town(300))["weight"].role is None
    assert draft_columns(town(300).drop("height"))["weight"].role == "weight"


def test_keys_are_proposed_only_as_a_set(town):
    keys = [name for name, column in draft_columns(town(300)).items() if column.role == "key"]
    assert keys == ["age", "sex", "region"]
    assert draft_columns(town(300).drop("region"))["age"].role is None


def test_codes_are_told_from_counts_and_amounts():
    rng = np.random.default_rng(0)
    amounts = rng.integers(0, 5000, ROWS)
    table = pl.DataFrame(
        {
            "a": rng.choice([10, 20, 31, 99], ROWS),
            "b": rng.poisson(2, ROWS),
            "c": np.where(amounts < 300, -8, np.where(amounts > 4900, 999_999_999, amounts)),
            "d": rng.integers(-2, 9, ROWS),
            "e": np.minimum(rng.integers(0, 110, ROWS), 99),
        }
    )
    drafted = [(column.type, column.special_codes) for column in draft_columns(table).values()]
    assert drafted == [
        ("category", []),
        ("integer", []),
        ("integer", [-8, 999_999_999]),
        ("integer", []),
        ("integer", []),
    ]


@pytest.mark.parametrize("rate", [0, 0.2])
def test_the_skips_that_hold_are_found_even_among_random_blanks(town, rate):
    table = with_holes(town(ROWS), rate, 2)
    assert skips(table) == dict.fromkeys(["job", "hours", "income"], "age < 15")
    assert violations(table, draft_columns(table)) == []


def test_one_answer_against_a_rule_rules_it_out(town):
    table = town(ROWS)
    baby = (table["age"] == 0).arg_true()[0]
    assert "income" not in skips(table.with_columns(table["income"].scatter(baby, 1)))


def test_a_rule_may_have_two_parts_and_odd_names(town):
    asked = (pl.col("sex") == "female") & (pl.col("age") >= 20)
    table = town(ROWS).select(pl.col("age").alias("age (years)"), "sex", births=pl.when(asked).then(1))
    assert skips(table) == {"births": "sex = 'male' or `age (years)` < 20"}


@pytest.mark.parametrize("rate", [0.05, 0.5, 0.9])
@pytest.mark.parametrize("rows", [100, ROWS])
def test_random_blanks_make_no_rule(rows, rate):
    rng = np.random.default_rng(3)
    table = pl.DataFrame({f"v{j}": rng.integers(0, 2 + 3 * j, rows) for j in range(30)})
    table = table.with_columns(table[name].cast(pl.String) for name in table.columns[::2])
    assert skips(with_holes(table, rate, 4)) == {}


def test_rules_never_rest_on_each_other_in_a_circle():
    table = pl.DataFrame({"a": ["x", None, "y", "y"] * 200, "b": [None, "u", "v", "v"] * 200})
    assert len(skips(table)) == 1


def test_a_scale_through_zero_has_no_special_codes():
    rng = np.random.default_rng(0)
    coded = np.where(rng.random(3000) < 0.1, rng.integers(-8, 0, 3000), rng.integers(0, 11, 3000))
    columns = draft_columns(pl.DataFrame({"centred": rng.integers(-6, 6, 3000), "coded": coded}))
    assert columns["centred"].special_codes == []
    assert columns["coded"].missing_codes == [str(code) for code in range(-8, 0)]


@pytest.mark.parametrize(("name", "role"), [("bwt", None), ("bwght", None), ("pwt", "weight")])
def test_a_birth_weight_is_no_sampling_weight(name, role):
    assert draft_columns(pl.DataFrame({name: np.random.default_rng(0).normal(120, 15, 300)}))[name].role == role


def test_a_square_a_bound_that_is_reached_and_refusals_above_a_count_are_drafted():
    rng = np.random.default_rng(0)
    age = rng.integers(15, 50, 1000)
    cells = {"age": age, "agesq": age**2, "first": np.minimum(age, rng.integers(14, 30, 1000))}
    cells["years"] = np.where(np.arange(1000) < 30, 77 + 11 * (np.arange(1000) % 2), rng.integers(0, 25, 1000))
    columns = draft_columns(pl.DataFrame(cells))
    assert {name: column.rules for name, column in columns.items() if column.rules} == {
        "agesq": ["agesq = age ^ 2"],
        "first": ["first <= age"],
    }
    assert {*columns["years"].special_codes, *map(float, columns["years"].missing_codes)} == {77, 88}
