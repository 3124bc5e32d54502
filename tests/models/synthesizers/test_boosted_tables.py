"""Structures that are planted in a table, and that the default synthesizer must give back."""

import numpy as np
import polars as pl
import pytest

from synthgate.core.dataset import Dataset
from synthgate.core.streams import stream
from synthgate.models import synthesize
from synthgate.models.interface import synthesize_table
from synthgate.models.release import synthesis_method
from synthgate.models.survey.strata import Population
from synthgate.models.synthesizers.boosted import sequence
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.section import Method
from synthgate.schemas.spec.synthesis import Synthesis

NUMBER, CATEGORY = Column(type="integer"), Column(type="category")
RNG = np.random.default_rng


@pytest.fixture(scope="module")
def accounts():
    rng = RNG(0)
    bill = rng.lognormal(13, 1, 4000).astype(int)
    paid = np.choose(rng.choice(3, 4000, p=[0.3, 0.2, 0.5]), [bill, 0, bill * rng.uniform(0.1, 0.9, 4000)]).astype(int)
    real = pl.DataFrame({"bill": bill, "paid": paid, "swing": (bill * rng.choice([-1, 1], 4000) * 0.3).astype(int)})
    return real, synthesize(real, dict.fromkeys(real.columns, NUMBER), seed=1)


def test_a_payment_repeats_its_bill_as_often_as_it_did_but_never_a_real_bill(accounts):
    real, made = accounts
    assert (made["paid"] == made["bill"]).mean() == pytest.approx(0.3, abs=0.03)
    assert (made["paid"] == 0).mean() == pytest.approx(0.2, abs=0.02)
    assert np.isin(made["paid"], real["bill"]).mean() < 0.01


def test_a_bound_and_the_gap_between_two_branches_are_kept(accounts):
    _, made = accounts
    assert (made["paid"] > made["bill"]).mean() < 0.02
    assert (made["swing"].abs() / made["bill"]).is_between(0.25, 0.35).mean() > 0.85


def test_a_category_with_hundreds_of_levels_keeps_them_and_their_region(tmp_path):
    town = RNG(0).integers(450, size=9000)
    real = pl.DataFrame({"coast": (town % 2) ^ (RNG(1).random(9000) < 0.01), "town": town})
    dataset = Dataset.flat(real, {"coast": CATEGORY, "town": CATEGORY})
    fitted, restored = (synthesis_method(Method(name="boosted"), Synthesis()) for _ in range(2))
    fitted.fit(dataset, stream(1))
    fitted.save(tmp_path)
    restored.restore(dataset, tmp_path)
    made = fitted.generate(stream(2), Population.of_size(9000)).stacked
    assert made.equals(restored.generate(stream(2), Population.of_size(9000)).stacked)
    assert made["town"].n_unique() > 440
    assert (made["town"] % 2 == made["coast"]).mean() > 0.9


def test_learning_from_a_sample_is_noted(monkeypatch):
    real = pl.DataFrame({"x": RNG(0).integers(9, size=500)})
    assert not synthesize_table(real, {"x": NUMBER}, Synthesis(), 1, None)[1]
    monkeypatch.setattr(sequence, "MOST_ROWS", 200)
    [note] = synthesize_table(real, {"x": NUMBER}, Synthesis(), 1, None)[1]
    assert "200 of the 500" in note


def test_caution_leaves_more_of_the_chance_patterns_out():
    rng = RNG(0)
    a, other = rng.integers(20, size=(2, 12_000))
    real = pl.DataFrame({"a": a, "b": np.where(rng.random(12_000) < 0.25, a, other)})

    def chance_pattern(table):
        counts = np.bincount(table["a"] * 20 + table["b"], minlength=400).reshape(20, 20)
        return counts[~np.eye(20, dtype=bool)]

    made = [
        synthesize(real, {"a": CATEGORY, "b": CATEGORY}, {"name": "boosted", "caution": caution}, seed=1)
        for caution in (0, 1, 5)
    ]
    bold, _, cautious = (np.cov(chance_pattern(table), chance_pattern(real))[0, 1] for table in made)
    assert cautious < bold
    assert (made[1]["a"] == made[1]["b"]).mean() == pytest.approx(0.25 + 0.75 / 20, abs=0.04)
