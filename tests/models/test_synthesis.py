import gc
import weakref

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthgate.core.dataset import Dataset
from synthgate.core.encoding import Field
from synthgate.core.errors import InputError
from synthgate.core.streams import stream
from synthgate.models import synthesize
from synthgate.models.release import synthesis_method
from synthgate.models.release.synthetic import FullySynthetic
from synthgate.models.survey.strata import Population
from synthgate.models.synthesis.pretreatment import PreTreatment
from synthgate.models.synthesis.smoothing import Smoother
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.section import Method
from synthgate.schemas.spec.synthesis import Synthesis

METHODS = ["boosted", "cart", "independent"]
NUMBER, CATEGORY = Column(type="integer"), Column(type="category")


@pytest.fixture(scope="module")
def people(town):
    return town(2000)


@pytest.mark.parametrize("method", METHODS)
def test_a_restored_model_gives_the_same_table_with_the_same_types_and_skips(people, town_columns, method, tmp_path):
    fitted, restored = (synthesis_method(Method(name=method), Synthesis()) for _ in range(2))
    fitted.fit(Dataset.flat(people, town_columns), stream(1))
    fitted.save(tmp_path)
    restored.restore(Dataset.flat(people, town_columns), tmp_path)
    [made] = fitted.generate(stream(2), Population.of_size(3000)).tables
    assert made.equals(restored.generate(stream(2), Population.of_size(3000)).tables[0])
    assert (made.schema, made.height) == (people.schema, 3000)
    assert made.filter(pl.col("age") < 15)["income"].is_null().all()


def test_the_seed_alone_decides_the_output_whatever_the_threads(people, town_columns, monkeypatch):
    made = []
    for threads, seed in (("1", 5), ("3", 5), ("1", 6)):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        made.append(synthesize(people[:600], town_columns, rows=9000, seed=seed))
    assert made[0].equals(made[1])
    assert not made[0].equals(made[2])


@pytest.mark.parametrize(("method", "kept"), [("boosted", True), ("cart", True), ("independent", False)])
def test_relations_are_kept_by_all_but_the_floor(people, town_columns, method, kept):
    made = synthesize(people, town_columns, method, seed=1)
    real, synthetic = (table.select(pl.corr("height", "weight")).item() for table in (people, made))
    assert (abs(real - synthetic) < 0.05) == kept


def test_a_nested_code_keeps_to_its_group_even_when_its_rare_levels_are_replaced():
    rng = np.random.default_rng(0)
    district = np.concatenate([rng.integers(0, 60, 3000), np.arange(60, 90)])
    table = pl.DataFrame({"region": district % 7, "size": rng.integers(0, 50, 3030), "district": district})
    made = synthesize(table, {"region": CATEGORY, "size": NUMBER, "district": CATEGORY}, seed=1)
    assert (made["district"] % 7 == made["region"]).all()
    assert set(made["district"]) == set(range(60))


@pytest.mark.parametrize("method", METHODS)
def test_what_belongs_to_a_few_units_is_not_reproduced(method):
    rng = np.random.default_rng(0)
    wealth = rng.lognormal(10, 1, 2000).astype(int)
    wealth[0] = 900_000_000
    table = pl.DataFrame(
        {
            "home": np.arange(2000) // 10 + 1,
            "name": [f"person {number}" for number in range(2000)],
            "language": ["rare"] * 20 + ["common", "other"] * 990,
            "wealth": wealth,
            "note": "x",
        }
    )
    columns = {
        "home": Column(type="integer", role="identifier"),
        "name": Column(type="text"),
        "language": CATEGORY,
        "wealth": NUMBER,
        "note": Column(type="category", drop=True),
    }
    made = synthesize(table, columns, method, rows=20_000, seed=1)
    assert made.columns == ["home", "name", "language", "wealth"]
    assert set(made["language"]) == {"common", "other"}
    assert not set(made["home"]) & set(table["home"])
    assert not set(made["name"]) & set(table["name"])
    assert not set(made["wealth"]) & {*np.sort(wealth)[:5], *np.sort(wealth)[-5:]}
    assert made["wealth"].max() < 10 * np.sort(wealth)[-2]


def test_blurring_keeps_the_total_the_heaps_and_the_rounding():
    rng = np.random.default_rng(0)
    step = rng.choice([1, 100], 5000)
    real = np.where(rng.random(5000) < 0.3, 0, np.round(rng.lognormal(11, 1.2, 5000) / step) * step)
    blur = Smoother(real, np.arange(5000), Field("pay", decimals=0), min_units=5)
    made = blur.apply(np.tile(blur.pool_tails(real), 10), rng)
    assert made.mean() == pytest.approx(real.mean(), rel=0.005)
    assert (made == 0).mean() == pytest.approx((real == 0).mean(), abs=0.002)
    assert (made % 100 == 0).mean() == pytest.approx((real % 100 == 0).mean(), abs=0.02)
    exact = np.tile(real % 100 != 0, 10)
    assert (made == np.tile(real, 10))[exact].mean() < 0.03


@given(st.lists(st.integers(-(10**6), 10**6) | st.integers(0, 9), min_size=12, max_size=80), st.integers(0, 99))
def test_no_extreme_of_a_few_units_ever_comes_out(values, seed):
    real = np.array(values, dtype=float)
    blur = Smoother(real, np.arange(len(real)), Field("x", decimals=0), min_units=5)
    made = np.round(blur.apply(np.r_[blur.pool_tails(real), real, 1e9, -1e9], np.random.default_rng(seed)))
    assert real.min() <= made.min() <= made.max() <= real.max()
    ordered = np.sort(real)
    assert not set(made) & {*real[real > ordered[-5]], *real[real < ordered[4]]}


def test_a_handful_of_rows_is_refused_with_the_number_needed(people, town_columns):
    with pytest.raises(InputError, match="At least 100"):
        synthesize(people[:30], town_columns)


def test_a_misspelt_method_or_setting_is_named(people, town_columns):
    with pytest.raises(InputError, match="Did you mean boosted"):
        synthesize(people, town_columns, "bosted")
    with pytest.raises(InputError, match="Did you mean min_leaf"):
        synthesize(people, town_columns, {"name": "cart", "minleaf": 3})


def test_a_fitted_method_keeps_no_real_table(town, town_columns):
    method, real = synthesis_method(Method(name="cart"), Synthesis()), town(500)
    method.fit(Dataset.flat(real, town_columns), stream(1))
    reference = weakref.ref(real)
    del real
    gc.collect()
    assert (reference(), method.generate(stream(2)).stacked.height) == (None, 500)


class FromSpec(FullySynthetic):
    pretreatment = PreTreatment


def test_a_method_can_take_its_domain_from_the_spec_alone():
    """Whatever is changed after the synthesizer, as a rare value is by default, would escape a formal guarantee."""
    real = pl.DataFrame({"id": range(1, 201), "kind": ["rare"] + ["usual"] * 199, "pay": [10**6] + [7] * 199})
    columns = {
        "id": Column(type="integer", role="identifier"),
        "kind": Column(type="category", levels=["unused", "rare", "usual"]),
        "pay": Column(type="integer", max=500),
    }
    method = FromSpec(Method(name="independent"), Synthesis())
    method.fit(Dataset.flat(real, columns), stream(1))
    made = method.generate(stream(2), Population.of_size(5000)).stacked
    assert (set(made["kind"]), set(made["pay"]), made["id"].min()) == ({"rare", "usual"}, {7, 500}, 1)
    with pytest.raises(InputError, match="takes its levels from the spec"):
        method.fit(Dataset.flat(real, columns | {"kind": Column(type="category")}), stream(1))


def test_in_a_fine_column_a_value_is_kept_more_often_the_more_hold_it():
    rng, values, holders = np.random.default_rng(0), np.array([0.25, 0.5, 0.75]), [5, 12, 20]
    real = np.r_[rng.random(2000), values.repeat(holders)]
    smoother = Smoother(real, np.arange(len(real)), Field("score"), min_units=5)
    kept = [np.mean(smoother.apply(np.full(4000, value), rng) == value) for value in values]
    assert kept == pytest.approx([1 / 16, 0.5, 1], abs=0.03)


def test_smoothing_keeps_the_shape_and_last_digits_of_a_densely_recorded_number():
    rng = np.random.default_rng(0)
    real = np.r_[rng.normal(20, 5, 1500), rng.normal(75, 20, 5500)].round(1)
    made = Smoother(real, np.arange(len(real)), Field("kilos", decimals=1), min_units=5).apply(real, rng)
    edges = np.quantile(real, np.linspace(0, 1, 21))
    assert np.histogram(made, edges)[0] == pytest.approx(np.histogram(real, edges)[0], rel=0.15)
    assert np.bincount((made * 10).round().astype(int) % 10) == pytest.approx([700] * 10, rel=0.15)
