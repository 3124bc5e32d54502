import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthgate.schemas.rules.formulas import Factor, Formula
from synthgate.schemas.rules.parser import Rule, quote_name
from synthgate.schemas.rules.skips import skipped
from synthgate.schemas.spec.columns import Column

TABLE = pl.DataFrame(
    {"age": [5, 15, 40, None], "job": [None, "01", "it's", "02"], "a b": [1, 2, 3, 4], "*": [0, 0, 1, 1]}
)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("age < 15", [0]),
        ("not age < 15", [1, 2]),
        ("age is empty or job is empty", [0, 3]),
        ("age >= 15 and job != '01'", [2]),
        ("job in [1, 2]", [1, 3]),
        ("job not in ['01']", [2, 3]),
        ("job = 'it''s'", [2]),
        ("age = 5 or age = 15 and `a b` > 2", [0]),
        ("(age = 5 or age = 15) and `a b` > 1", [1]),
        ("`*` = 1", [2, 3]),
        ("age - 2 * `a b` ^ 2 = 7", [1]),
        ("(age + 5) / `a b` >= 10 and -age < -10", [1, 2]),
        ("floor(age / 10) = round(0.5)", [1]),
        ("age / `*` > 0", [2]),
        ("log(age - 5) < 3", [1]),
        ("[age, job] in [[15, '01'], [40, '02']]", [1]),
        ("if age >= 15 then job = '01'", [0, 1, 3]),
    ],
)
def test_a_rule_holds_where_it_is_known_to_be_true(text, rows):
    assert TABLE.select(Rule(text).holds(TABLE.schema)).to_series().arg_true().to_list() == rows


@pytest.mark.parametrize(
    "text",
    [
        "",
        "age <",
        "age < 15 15",
        "open('secret')",
        "age.__class__()",
        "(" * 99 + "age",
        "-" * 999 + "1 > 0",
        "age + (age < 1) > 0",
        "age and job",
    ],
)
def test_anything_else_is_refused_without_being_repeated(text):
    with pytest.raises(ValueError, match="rule") as refusal:
        Rule(text)
    assert "secret" not in str(refusal.value)


@given(st.text(min_size=1))
def test_any_column_name_can_be_written_in_a_rule(name):
    assert Rule(f"{quote_name(name)} is empty").columns == [name]


def test_a_code_for_no_answer_is_not_high_on_its_scale():
    table = pl.DataFrame({"trust": ["2", "9", "77"], "why": [None] * 3, "probe": [None] * 3})
    columns = {
        "trust": Column(type="ordinal", missing_codes=["77"]),
        "why": Column(type="category", skip_if="trust > 5"),
        "probe": Column(type="category", skip_if="trust = 77"),
    }
    found = {name: rows.to_list() for name, rows in skipped(table, columns).items()}
    assert found == {"why": [False, True, False], "probe": [False, False, True]}


def test_a_square_in_a_formula_is_a_factor_crossed_with_itself():
    assert Formula.parse("y ~ I(a**2) + b:I(log(c) ^ 3)") == Formula.parse("y ~ a:a + b:log(c):log(c):log(c)")


def test_a_formula_expands_its_interactions():
    a, b = Factor("a b"), Factor("c", "C")
    assert Formula.parse("log(y) ~ `a b` * C(c)") == (Factor("y", "log"), [(a,), (b,), (a, b)])


@pytest.mark.parametrize("text", ["y", "y ~", "y ~ a + + b", "y ~ exec(a)", "y ~ a ~ b"])
def test_a_formula_is_never_code(text):
    with pytest.raises(ValueError, match="write a formula"):
        Formula.parse(text)
