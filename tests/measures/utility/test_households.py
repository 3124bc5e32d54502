"""Rows of one household are alike, and the intervals allow for it."""

import numpy as np
import polars as pl
import pytest
from statsmodels.api import OLS

from synthgate.core.dataset import Dataset
from synthgate.measures.utility.comparison import Comparison
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.document import Analysis

COLUMNS = {
    "home": Column(type="integer", role="household"),
    "x": Column(type="number"),
    "y": Column(type="number"),
    "owns": Column(type="category"),
}


def households(rng, count=1000, size=8, shift=0.0, slope=1.0):
    def shared():
        return np.repeat(rng.normal(size=count), size) + rng.normal(0, 0.1, count * size)

    x = shared()
    owns = np.where(slope * x + shared() > shift, "yes", "no")
    table = {"home": np.repeat(np.arange(count), size), "x": x + shift, "y": slope * x + shared() + shift, "owns": owns}
    return pl.DataFrame(table)


def compare(training, holdout, analysis, seed):
    real = Dataset.flat(training, COLUMNS)
    return Comparison(real, real.changed(holdout), analysis, seed)


def test_the_jackknife_error_is_the_spread_between_samples():
    rng, found = np.random.default_rng(0), {"column_distance": [], "lost_association": []}
    for seed in range(60):
        comparison = compare(households(rng), households(rng), Analysis(), seed)
        findings = comparison.findings(comparison.sample(households(rng, shift=0.25, slope=0.5)), z=1)
        for estimates, finding in zip(found.values(), findings, strict=False):
            estimates.append(finding.estimate)
    for name, estimates in found.items():
        value, low, high = np.array(estimates).T
        assert 0.7 < np.maximum(high - value, value - low).mean() / value.std() < 1.5, name


def test_regression_intervals_cover_as_often_as_they_say():
    rng, covered = np.random.default_rng(0), []
    for seed in range(100):
        real = households(rng, 100)
        comparison = compare(real, real, Analysis(regressions=["y ~ x", "owns ~ x"]), seed)
        compared = comparison.compare_regressions(comparison.sample(households(rng, 100)))
        linear, logit = (one.coefficients for one in compared.values())
        for term, truth in ((linear[1], 1), (logit[0], 0)):
            covered.append([low < truth < high for _, low, high in (term.real, term.synthetic)])
    assert np.reshape(covered, (-1, 4)).mean(axis=0) == pytest.approx([0.95] * 4, abs=0.06)


def test_the_sandwich_agrees_with_statsmodels():
    real = households(np.random.default_rng(0))
    comparison = compare(real, real, Analysis(regressions=["y ~ x"]), 0)
    model = OLS(real["y"].to_numpy(), np.column_stack([np.ones(real.height), real["x"]]))
    expected = model.fit(cov_type="cluster", cov_kwds={"groups": real["home"].to_numpy()}, use_t=True).conf_int()
    [_, slope] = comparison.compare_regressions(comparison.training)["y ~ x"].coefficients
    assert slope.real[1:] == pytest.approx(expected[1], abs=1e-4)
