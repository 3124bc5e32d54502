import json

import numpy as np
import polars as pl
import pytest

from synthgate.core.errors import InputError
from synthgate.measures.combining import combine, fit_copies, fit_release
from synthgate.models import synthesize
from synthgate.reports.codebook import codebook
from synthgate.schemas.spec.columns import Column


def test_the_rules_give_their_formulas():
    q, u = np.array([[1.0], [2.0], [3.0]]), np.full((3, 1), 0.25)
    row_linked = combine(q, u, imputed=False)
    assert row_linked.standard_error**2 == pytest.approx(0.25 + 1 / 3)
    assert row_linked.degrees_of_freedom == pytest.approx(2 * (1 + 3 * 0.25) ** 2)
    assert combine(q[:1], u[:1], size_ratio=1).standard_error ** 2 == pytest.approx(2 * 0.25)
    assert combine(q, u, size_ratio=2).standard_error ** 2 == pytest.approx(0.25 * (2 + 2 / 3) + 4 / 3 * 0.75)


def test_plain_effects_are_not_shrunk_even_in_a_small_table():
    rng = np.random.default_rng(0)
    group, x = rng.integers(2, size=800), rng.normal(size=800)
    y, works = 0.5 * (x + group) + rng.normal(size=800), 0.5 * (x + group) + rng.logistic(size=800) > 0
    real = pl.DataFrame({"group": group, "x": x, "y": y, "works": works * 1})
    columns = {name: Column(type="number" if name in "xy" else "category") for name in real.columns}
    copies = [synthesize(real, columns, rows=4000, seed=seed) for seed in range(5)]
    for formula, model in (("y ~ x + group", "ols"), ("works ~ x + group", "logit")):
        ours, theirs = fit_copies(copies, formula, 800, model), fit_copies([real], formula, 800, model)
        # One copy of the real table's size is given root two times its plain standard error.
        plain = theirs["standard_error"].to_numpy() / np.sqrt(2)
        assert (np.abs(ours["estimate"] - theirs["estimate"]).to_numpy() < plain).all()
        assert (ours["standard_error"].to_numpy() / plain > 0.95).all()
        assert (ours["standard_error"].to_numpy() / plain < 1.4).all()


@pytest.fixture(scope="module")
def people():
    rng = np.random.default_rng(0)
    age, region = rng.integers(20, 80, 3000), rng.integers(3, size=3000)
    weight = 1.0 + 9 * (region == 2)
    table = pl.DataFrame(
        {"age": age, "region": region + 1, "w": weight, "y": 0.01 * age**2 + 5 * (region == 1) + rng.normal(size=3000)}
    )
    return table.cast({"age": pl.Int8})


def test_copies_share_one_reference_level_and_small_integers_do_not_overflow(people):
    frame = people.to_pandas().astype({"region": "category"})
    found = fit_copies(
        [frame.sort_values("region"), frame.sort_values("region", ascending=False)], "y ~ region + I(age**2)", 3000
    )
    assert found["term"].to_list() == ["Intercept", "region[T.2]", "region[T.3]", "I(age ** 2)"]
    assert found["estimate"].to_list()[1:] == pytest.approx([5, 0, 0.01], abs=0.1, rel=0.05)
    assert found["estimate"][3] == pytest.approx(0.01, rel=0.01)


def test_a_release_is_fitted_with_its_codebooks_categories_and_on_request_its_weights(people, tmp_path):
    people.write_parquet(tmp_path / "synthetic.parquet")
    manifest = {"kind": "synthetic", "imputed": False, "training_rows": 3000, "sha256": {"synthetic.parquet": ""}}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "codebook.json").write_text(
        json.dumps({"columns": codebook(people.select("region"), {"region": Column(type="category")})})
    )
    assert fit_release(tmp_path, "log(age) ~ region")["term"].to_list() == ["Intercept", "region[T.2]", "region[T.3]"]
    [mean] = fit_release(tmp_path, "y ~ 1", weights="w")["estimate"]
    assert mean == pytest.approx(np.average(people["y"], weights=people["w"]))
    with pytest.raises(InputError, match="cannot be fitted"):
        fit_release(tmp_path, "y ~ Age")


@pytest.mark.parametrize("stated", [{}, {"special_codes": ["999"]}])
def test_a_special_code_is_no_amount_in_a_release(people, tmp_path, stated):
    coded = people.with_columns(age=pl.when(pl.int_range(pl.len()) < 30).then(999).otherwise("age"))
    coded.write_parquet(tmp_path / "synthetic.parquet")
    manifest = {"kind": "synthetic", "imputed": False, "training_rows": 3000, "sha256": {"synthetic.parquet": ""}}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    [entry] = codebook(coded.select("age"), {"age": Column(type="number", special_codes=[999])})
    (tmp_path / "codebook.json").write_text(json.dumps({"columns": [entry | stated]}))
    assert fit_release(tmp_path, "age ~ 1")["estimate"].item() == pytest.approx(people["age"][30:].mean())


def test_the_specs_spellings_are_fitted_as_the_gate_fits_them_or_refused(people):
    table = people.with_columns(high=(pl.col("region") == 3).cast(pl.Int64))
    plain, wrapped = (fit_copies(table, f"{y} ~ age", 3000, "logit") for y in ("high", "C(high)"))
    assert plain.equals(wrapped)
    with pytest.raises(InputError, match=r"I\(age\*\*2\)"):
        fit_copies(table, "y ~ age + age:age", 3000)


def test_a_weighted_logit_takes_a_category_as_response_and_leaves_out_blanks(people):
    table = people.with_columns(
        high=pl.when(pl.col("region") == 3).then(pl.lit("yes")).otherwise(pl.lit("no")),
        age=pl.when(pl.col("age") > 25).then("age"),
    )
    found = fit_copies(table, "high ~ age", 3000, "logit", weights="w")
    assert found["low"][0] < np.log(10 / 2) < found["high"][0]
