import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

from synthgate.core.encoding import Encoding, Field
from synthgate.measures.utility.discrimination import discrimination
from synthgate.measures.utility.sample import Sample
from synthgate.schemas.spec.columns import Column


def scored(real, synthetic, fields):
    return discrimination(Sample.of(real), Sample.of(synthetic), fields)


def test_it_agrees_with_synthpop(shared_data):
    real, synthetic = (
        pl.read_csv(shared_data / "reference" / f"{name}.csv", null_values="NA") for name in ("original", "synthetic")
    )
    columns = {name: Column(type="integer" if name == "age" else "category") for name in real.columns}
    encoding = Encoding.fit(pl.concat([real, synthetic]), columns)
    scores = scored(encoding.encode(real), encoding.encode(synthetic), encoding.fields)
    assert (scores["pmse"], scores["s_pmse"], scores["df"]) == pytest.approx((0.0009321113, 0.9673804, 37), rel=1e-5)


def test_a_shifted_normal_is_told_apart_as_theory_says():
    real, synthetic = np.random.default_rng(0).normal(size=(2, 8000, 1))
    scores = scored(real, synthetic + 2, [Field("x")])
    for name in ("accuracy", "accuracy_cv", "recall", "precision", "f"):
        assert scores[name] == pytest.approx(norm.cdf(1), abs=0.01)


def test_real_rows_are_the_positive_class():
    real, synthetic = np.zeros((100, 1)), np.repeat([[0.0], [1.0]], 50, axis=0)
    scores = scored(real, synthetic, [Field("kind", levels=2)])
    assert (scores["accuracy"], scores["recall"], scores["precision"], scores["f"]) == (0.75, 1, 2 / 3, 0.8)


def test_a_verbatim_copy_gets_the_best_score(town, town_columns):
    encoding = Encoding.fit(town(500), town_columns)
    rows = encoding.encode(town(500))
    scores = scored(rows, rows, encoding.fields)
    assert (scores["accuracy"], scores["pmse"]) == pytest.approx((0.5, 0))


def test_many_levels_are_capped_and_constant_columns_count_for_nothing():
    real, synthetic = np.random.default_rng(0).integers(0, 5000, (2, 2000, 1)).astype(float)
    assert scored(real, synthetic, [Field("code", levels=5000)])["df"] == 160
    flat = np.tile([0.1, np.nan], (20, 1))
    scores = scored(flat, flat, [Field("constant"), Field("empty")])
    assert scores["df"] == 0 and "s_pmse" not in scores
