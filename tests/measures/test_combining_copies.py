import numpy as np
import polars as pl
import pytest

from synthgate.measures.combining import combined_variance, fit_copies
from synthgate.models import synthesize
from synthgate.schemas.columns import Column


def test_the_rules_give_their_formulas():
    q, u = np.array([[1.0], [2.0], [3.0]]), np.full((3, 1), 0.25)
    assert np.ravel(combined_variance(q, u, 1, row_linked=True)) == pytest.approx(
        [0.25 + 1 / 3, 2 * (1 + 3 * 0.25) ** 2]
    )
    assert combined_variance(q[:1], u[:1], 1, row_linked=False)[0] == pytest.approx(2 * 0.25)
    assert combined_variance(q, u, 2, row_linked=False)[0] == pytest.approx(0.25 * (2 + 1 / 3) + 4 / 3 * 0.75)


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
        assert (np.abs(ours["estimate"] - theirs["estimate"]).to_numpy() < 0.6 * plain).all()
        assert (ours["standard_error"].to_numpy() / plain > 0.95).all()
        assert (ours["standard_error"].to_numpy() / plain < 1.4).all()
