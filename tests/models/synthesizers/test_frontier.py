"""What each step of the frontier keeps, and what it gives up."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp, norm

from synthgate.core.encoding import Field
from synthgate.models import synthesize
from synthgate.models.synthesizers.boosted.detail import sampled
from synthgate.models.synthesizers.boosted.quantiles import smooth_quantiles
from synthgate.models.synthesizers.frontier import FRONTIER

RNG = np.random.default_rng


@pytest.mark.parametrize("step", range(1, len(FRONTIER)))
def test_every_step_keeps_the_structure_and_all_but_the_last_the_relations(town, town_columns, step):
    real = town(2000)
    made = synthesize(real, town_columns, FRONTIER[step].model_dump(), seed=0)
    assert made.schema == real.schema
    assert (made["job"].is_null() == (made["age"] < 15)).all()
    assert made["job"].null_count() == pytest.approx(real["job"].null_count(), rel=0.25)
    assert ks_2samp(made["weight"], real["weight"]).statistic < 0.08
    ours, theirs = (one.select(pl.corr("height", "weight", method="spearman")).item() for one in (made, real))
    assert ours == pytest.approx(0 if FRONTIER[step] is FRONTIER[-1] else theirs, abs=0.1)


def test_a_linear_fit_gives_up_an_interaction_that_a_smooth_one_keeps():
    a, b, noise = RNG(0).normal(size=(3, 3000))
    real = pl.DataFrame({"a": a, "b": b, "y": a * b + 0.3 * noise})
    smooth, linear = (
        synthesize(real, method={"name": "boosted", "detail": one}, seed=0) for one in ("smooth", "linear")
    )
    product = (pl.col("a") * pl.col("b") * pl.col("y")).mean()
    assert abs(linear.select(product).item()) < 0.15 < 0.6 < smooth.select(product).item()


def test_a_sample_takes_whole_units_and_loses_no_level():
    units = np.arange(3000) // 3
    kept = sampled(units, 0.4, RNG(0)).reshape(-1, 3)
    assert (kept == kept[:, :1]).all()
    assert kept.mean() == pytest.approx(0.4, abs=0.05)
    real = pl.DataFrame({"kind": [f"k{row // 6}" if row < 60 else "usual" for row in range(600)]})
    method = {"name": "boosted", "detail": "margins", "sample": 0.1}
    made = synthesize(real, {"kind": {"type": "category"}}, method, rows=50_000, seed=0)
    assert set(made["kind"]) == set(real["kind"])


def test_smoothed_quantiles_are_nearer_to_the_population_than_to_the_sample():
    truth, errors = np.exp(norm.ppf((np.arange(800) + 0.5) / 800)), []
    for seed in range(10):
        amounts = RNG(seed).lognormal(size=800)
        errors.append([ks_2samp(one, truth).statistic for one in (amounts, smooth_quantiles(amounts, Field("x")))])
    raw, smooth = np.mean(errors, axis=0)
    assert smooth < 0.8 * raw


@given(st.integers(0, 10_000), st.floats(0.1, 3), st.floats(-2, 2), st.sampled_from([1, 100]))
def test_smoothing_keeps_order_heaps_mean_range_and_grid(seed, skew, shift, step):
    amounts = np.round((RNG(seed).lognormal(0, skew, 500) + shift) * 1000) * step
    amounts[:60] = heap = 1500 * step
    smooth = smooth_quantiles(amounts, Field("x", decimals=0))
    free = np.flatnonzero(amounts != heap)
    assert (smooth[:60] == heap).all()
    assert (smooth != amounts).any()
    assert np.corrcoef(*(np.argsort(np.argsort(one[free])) for one in (amounts, smooth)))[0, 1] > 0.99
    assert smooth.mean() == pytest.approx(amounts.mean(), abs=step)
    assert amounts.min() <= smooth.min() <= smooth.max() <= amounts.max()
    assert not (smooth % step).any()


def test_the_points_of_a_scale_are_not_smoothed():
    midpoints = RNG(0).choice(np.arange(1, 41) ** 2 * 125.0, 2000)
    assert (smooth_quantiles(midpoints, Field("x", decimals=0)) == midpoints).all()
