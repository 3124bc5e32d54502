"""Codes for nonresponse, ordinal answers, and cells that a rule determines."""

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from synthgate.cli.main import app
from synthgate.core.dataset import Dataset
from synthgate.core.errors import InputError
from synthgate.models import impute, inject
from synthgate.models.release.imputed import ImputedRecords
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.imputation import ImputedRelease

LEVELS = ["stone", "bronze", "iron", "steel"]


def coded_table():
    rng = np.random.default_rng(0)
    answers = [77, 88, 66, None] * 10 + rng.integers(1, 6, 160).tolist()
    return pl.DataFrame({"answer": answers, "age": rng.integers(20, 24, 200)})


@pytest.mark.parametrize(("kind", "key"), [("integer", "special_codes"), ("category", "missing_codes")])
@pytest.mark.parametrize(
    ("declared", "left"), [([77, 88], {66, None}), ([77, ""], {88, 66}), (True, {77, 88, 66})], ids=str
)
def test_only_declared_nonresponse_is_imputed_and_only_with_answers(kind, key, declared, left):
    table = coded_table()
    codes = [code for code in left if code]  # the others count as such by being nonresponse
    filled = impute(table, {"answer": {"type": kind, key: codes, "nonresponse": declared}}, seed=1)["answer"]
    for before, after in zip(table["answer"], filled, strict=True):
        assert after == before if before in {*left, 1, 2, 3, 4, 5} else after in range(1, 6)


def test_a_code_is_found_where_it_was_written_with_a_decimal():
    table = pl.DataFrame({"answer": ["1.0", "1.0", "2.0", "77.0"]})
    assert impute(table, {"answer": {"type": "category", "nonresponse": [77]}}, "mean")["answer"][3] == "1.0"


def test_a_refused_filter_question_leaves_its_follow_up_to_be_imputed():
    table = pl.DataFrame({"smokes": [1, 2, 77] * 40, "daily": [10, None, None] * 40})
    columns = {
        "smokes": Column(type="category", nonresponse=["77"]),
        "daily": Column(type="integer", skip_if="smokes != 1", nonresponse=True),
    }
    assert set(impute(table, columns, "mean").rows()) == {(1, 10), (2, None)}


@pytest.mark.parametrize(
    "keys",
    [
        {"type": "integer", "nonresponse": ["refused"]},
        {"type": "date", "nonresponse": [99]},
        {"type": "integer", "nonresponse": 77},
        {"type": "integer", "nonresponse": [77], "empty": ["77"]},
    ],
)
def test_codes_that_cannot_be_meant_are_refused(keys):
    with pytest.raises(InputError, match="nonresponse"):
        Column.parse(keys)


def test_the_command_counts_codes_among_the_filled_cells(tmp_path):
    coded_table().write_csv(data := tmp_path / "a.csv")
    (spec := tmp_path / "a.yaml").write_text(
        "name: a\nsource: {path: a.csv}\ncolumns:\n  age: {type: integer}\n"
        "  answer: {type: ordinal, levels: [1, 2, 3, 4, 5], missing_codes: [66], nonresponse: [77, 88]}"
    )
    shown = CliRunner().invoke(app, ["impute", str(data), "--spec", str(spec), "-o", str(tmp_path / "b.csv")]).output
    assert "answer: 20 filled; 10 left empty (not declared as nonresponse)" in shown


def test_an_imputed_release_flags_the_replaced_codes():
    table, rng = coded_table(), np.random.default_rng(0)
    columns = {
        "answer": Column(type="ordinal", missing_codes=["66"], nonresponse=["77", "88"]),
        "age": Column(type="category", role="key"),
    }
    method = ImputedRecords(ImputedRelease(), 5, table)
    method.fit(Dataset.flat(impute(table, columns, "mean"), columns), rng)
    flagged = method.generate(rng).stacked.filter("answer_imputed")
    assert flagged["answer"].to_list() == [3] * 20


@pytest.mark.parametrize("method", ["boosted", "mice", "mean"])
def test_a_point_prediction_is_the_median_level(method):
    rng = np.random.default_rng(0)
    # The commonest levels are the two ends.
    values = rng.choice(LEVELS, 1500, p=[0.44, 0.0, 0.12, 0.44]).tolist() + [None] * 50
    table = pl.DataFrame({"era": values, "noise": rng.integers(0, 2, 1550)})
    filled = impute(table, {"era": {"type": "ordinal", "levels": LEVELS}}, method, point=True, seed=1)
    assert filled["era"].tail(50).mode().to_list() == ["iron"]


def test_the_order_is_used_in_predictors_and_in_hiding():
    places = np.random.default_rng(0).integers(0, 4, 400)
    table = pl.DataFrame({"era": np.array(LEVELS)[places], "size": np.where(places == 2, np.nan, 10.0 * places)})
    columns = {"era": {"type": "ordinal", "levels": LEVELS}, "size": {"type": "number"}}
    assert impute(table, columns, "mice", point=True, seed=1)["size"].to_numpy() == pytest.approx(10 * places, abs=0.5)
    hidden = inject(table, "mnar-limit", 0.1, columns, seed=1, only="era")["era"].is_null()
    assert set(table["era"].filter(hidden)) == {"steel"}


@pytest.mark.parametrize("point", [False, True])
def test_what_the_rules_determine_is_exact(point):
    rng = np.random.default_rng(0)
    age, item, other = rng.integers(18, 90, 300), rng.integers(1, 6, 300), rng.integers(0, 50, 300)
    truth = pl.DataFrame({"age": age, "agesq": age**2, "born": 2020 - age, "item": item, "other": other})
    truth = truth.with_columns(total=pl.col("item") + pl.col("other"))
    columns = {name: {"type": "integer"} for name in truth.columns} | {
        "agesq": {"type": "integer", "rules": ["agesq = age ^ 2"]},
        "born": {"type": "integer", "rules": ["born + age = 2020"]},
        "item": {"type": "ordinal"},
        "total": {"type": "integer", "rules": ["total = item + other"]},
    }
    hidden = pl.Series(np.arange(300) < 60)
    table = truth.with_columns(truth[name].set(hidden, None) for name in ("age", "born", "item"))
    assert impute(table, columns, "mean", point=point).equals(truth)


def test_a_square_gives_the_root_that_the_other_rules_allow():
    change = np.arange(-20, 21)
    truth = pl.DataFrame({"change": change, "square": change**2, "ceiling": change + 1})
    columns = {
        "change": {"type": "integer", "rules": ["change < ceiling"]},
        "square": {"type": "integer", "rules": ["square = change ^ 2"]},
        "ceiling": {"type": "integer"},
    }
    table = truth.with_columns(truth["change"].scatter([3, 7], None))
    assert impute(table, columns, "mean")["change"].to_list() == change.tolist()
