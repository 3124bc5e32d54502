"""Design-based intervals, against known answers and by their coverage."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import t
from statsmodels.formula.api import logit, ols

from synthgate.core.errors import InputError
from synthgate.measures.combining import fit_copies

DESIGN = {"weights": "w", "cluster": "home", "strata": "area"}


def survey(rng, homes=40, size=5):
    """Two areas of equal population, of which one has three quarters of the sample. The mean of y is 1."""
    area = np.repeat(np.arange(homes) < homes // 4, size) * 1
    x, shared = (np.repeat(rng.normal(size=homes), size) for _ in range(2))
    y = 2 * area + 0.5 * x + shared + rng.normal(0, 0.5, homes * size)
    return pl.DataFrame({"home": np.repeat(np.arange(homes), size), "area": area, "w": 1 + 2 * area, "x": x, "y": y})


def test_a_stratified_cluster_mean_has_the_textbook_variance_and_degrees_of_freedom():
    table = pl.DataFrame(
        {"area": list("aaaabbb"), "home": [1, 1, 2, 3, 1, 2, 2], "w": [1, 1, 1, 1, 2, 2, 2], "y": [1, 3, 2, 6, 4, 5, 5]}
    )
    # The mean is 4. The homes' totals of w (y - 4) / 10 are -0.4, -0.2 and 0.2 in one area, and 0 and 0.4 in the other.
    variance = 3 * np.var([-0.4, -0.2, 0.2], ddof=1) + 2 * np.var([0, 0.4], ddof=1)
    _, mean, error, _, high = fit_copies(table, "y ~ 1", 7, **DESIGN).row(0)
    assert (mean, error**2) == pytest.approx((4, 2 * variance))
    assert (high - mean) / error == pytest.approx(t.ppf(0.975, 5 - 2))


@pytest.mark.parametrize(("model", "formula"), [(ols, "y ~ x"), (logit, "high ~ x")])
def test_clusters_agree_with_statsmodels_and_rows_with_blanks_are_left_out(model, formula):
    table = survey(np.random.default_rng(0)).with_columns(high=(pl.col("y") > 1).cast(int))
    table = table.with_columns(x=pl.when(pl.int_range(200) % 5 > 0).then("x"))
    frame = table.drop_nulls().to_pandas()
    expected = model(formula, frame).fit(
        cov_type="cluster", cov_kwds={"groups": frame["home"], "use_correction": False}, disp=0
    )
    found = fit_copies(table, formula, 200, model.__self__.__name__.lower(), cluster="home")
    assert found["standard_error"].to_numpy() ** 2 == pytest.approx(2 * 40 / 39 * expected.bse**2, rel=1e-4)


def test_intervals_cover_with_the_design_and_not_without():
    rng, covered = np.random.default_rng(0), []
    for _ in range(80):
        source = survey(rng)
        drawn = np.r_[rng.integers(10, size=10), rng.integers(10, 40, size=30)]  # a perfect model of the source
        file = source[(5 * drawn[:, None] + np.arange(5)).ravel()].with_columns(home=source["home"])
        fits = (fit_copies(file, "y ~ 1", 200, **design) for design in (DESIGN, {"weights": "w"}))
        covered.append([fit["low"][0] < 1 < fit["high"][0] for fit in fits])
    with_design, weights_alone = np.mean(covered, axis=0)
    assert weights_alone < 0.85 < 0.9 <= with_design


@pytest.mark.parametrize(
    ("design", "advice"),
    [({"cluster": "house"}, "cluster: give"), ({"strata": ["area", 3]}, "strata: give"), ({"strata": "y"}, "coarser")],
)
def test_a_design_that_cannot_be_used_is_refused(design, advice):
    with pytest.raises(InputError, match=advice):
        fit_copies(survey(np.random.default_rng(0)), "y ~ x", 200, **design)


def test_a_condition_as_response_is_refused_and_not_reversed():
    table = survey(np.random.default_rng(0))
    with pytest.raises(InputError, match="one number"):
        fit_copies(table, "I(y > 1) ~ x", 200, "logit", **DESIGN)
    assert fit_copies(table, "I(1 * (y > 1)) ~ area", 200, "logit", **DESIGN)["estimate"][1] > 0
