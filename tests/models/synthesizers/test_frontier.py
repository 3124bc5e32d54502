"""What each step of the frontier keeps, and what it gives up."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp, norm

from synthgate.core.encoding import Field
from synthgate.models import synthesize
from synthgate.models.synthesizers.boosted.areas import AreaTable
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
    assert (made["hours"] == 40).mean() == pytest.approx((real["hours"] == 40).mean(), abs=0.06)
    assert ks_2samp(made["income"].drop_nulls(), real["income"].drop_nulls()).statistic < 0.08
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


def test_a_linear_fit_keeps_the_margins_at_the_end_of_a_chain_that_is_not_linear():
    rng, chain = RNG(0), [RNG(1).lognormal(0, 1.5, 1500)]
    for _ in range(8):
        chain.append(chain[-1] * rng.lognormal(0, 0.05 + 0.6 * (chain[-1] < np.median(chain[-1]))) + rng.random(1500))
    real = pl.DataFrame(chain)
    made = synthesize(real, method={"name": "boosted", "detail": "linear"}, rows=6000, seed=0)
    assert np.mean([ks_2samp(made[name], real[name]).statistic for name in real.columns]) < 0.038


def test_a_soft_threshold_keeps_an_area_cell_more_often_the_more_units_hold_it():
    areas = np.repeat(np.arange(90.0), np.tile([5, 12, 20], 30))
    count = len(areas)
    sharp, soft = (
        AreaTable.fit(0, areas, areas, np.arange(count), np.ones(count), softness)[0]
        for softness in (0.0, RNG(0).random(count))
    )
    kept = [
        [(~np.isnan(one.draw(areas, np.full(count, np.nan), RNG(1))))[areas % 3 == k].mean() for k in range(3)]
        for one in (sharp, soft)
    ]
    assert kept == [[1, 1, 1], [0, pytest.approx(0.47, abs=0.1), 1]]


def test_two_modes_survive_smoothing():
    amounts = RNG(0).normal(np.repeat([0, 7], 1000))
    assert ks_2samp(amounts, smooth_quantiles(amounts, Field("x"))).statistic < 0.03
