"""Households, strata, weights, and files that keep real cells."""

import numpy as np
import polars as pl
import pytest

from synthgate.core.dataset import Dataset
from synthgate.core.errors import InputError
from synthgate.core.streams import stream
from synthgate.measures.gate.judge import Gate
from synthgate.models import synthesize
from synthgate.models.release import synthesis_method
from synthgate.models.survey.strata import Population
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.section import Method
from synthgate.schemas.spec.synthesis import Synthesis

VAE = {"name": "vae", "max_steps": 20}
COLUMNS = {
    "home": Column(type="integer", role="household"),
    "size": Column(type="integer"),
    "line": Column(type="integer"),
    "region": Column(type="category"),
    "rent": Column(type="integer"),
    "weight": Column(type="number", role="weight"),
    "age": Column(type="integer", rules=["if line = 1 then age >= 18"]),
    "sex": Column(type="category"),
}


@pytest.fixture(scope="module")
def homes():
    """An adult, then a partner of about the same age, then children. One household has fourteen members."""
    rng, people = np.random.default_rng(0), []
    for home, size in enumerate([14, *rng.choice([1, 2, 3, 4], 1200)]):
        region, age = rng.choice(["north", "south", "east"], p=[0.6, 0.3, 0.1]), rng.integers(20, 70)
        rent, weight = rng.integers(300, 900) + 100 * size, round(rng.uniform(50, 150), 2)
        ages = [age, age + rng.integers(-2, 3), *rng.integers(0, 17, 12)]
        people += [
            (home, size, line + 1, region, rent, weight, ages[line], "fm"[(home + line) % 2]) for line in range(size)
        ]
    return pl.DataFrame(people, list(COLUMNS), orient="row")


def sizes(table):
    return np.bincount(table.group_by("home").len()["len"], minlength=15) / table["home"].n_unique()


@pytest.mark.parametrize("method", ["boosted", "cart", "independent", VAE], ids=str)
def test_households_come_whole_with_exact_strata_and_none_unusually_large(homes, method):
    made = synthesize(homes, COLUMNS, method, seed=1, strata=["region"])
    by_home = made.group_by("home").agg(
        pl.col("size", "region", "rent", "weight").n_unique(), members=pl.len(), stated=pl.max("size")
    )
    assert by_home.select("size", "region", "rent", "weight").to_numpy().max() == 1
    assert (by_home["members"] == by_home["stated"]).all()
    assert made.select(pl.col("line") == pl.int_range(pl.len()).over("home") + 1).to_series().all()
    assert made.filter(line=1)["age"].min() >= 18
    assert made["size"].max() == 4
    assert not set(made["home"]) & set(homes["home"])
    assert dict(made["region"].value_counts().rows()) == dict(homes["region"].value_counts().rows())


def test_members_fit_together(homes, tmp_path):
    fitted, model = (synthesis_method(Method(name="boosted"), Synthesis()) for _ in range(2))
    fitted.fit(Dataset.flat(homes, COLUMNS), stream(1))
    fitted.save(tmp_path)
    model.restore(Dataset.flat(homes, COLUMNS), tmp_path)
    [made] = model.generate(stream(2), Population.of_size(homes.height)).tables
    couples = made.filter(line=1).join(made.filter(line=2), "home")
    assert (couples["age"] - couples["age_right"]).abs().median() <= 2
    assert (couples["sex"] != couples["sex_right"]).mean() > 0.98
    assert (made.filter(pl.col("line") > 2)["age"] < 18).mean() > 0.96
    assert np.abs(sizes(made) - sizes(homes)).sum() / 2 < 0.04  # the bootstrap's own error is about 0.02
    assert "were cut down before training: 1." in " ".join(model.notes)


def test_any_number_of_rows_keeps_the_weight_total_with_no_real_weight_of_its_own(homes):
    made = synthesize(homes, COLUMNS, "independent", rows=777, seed=1)
    assert made.height == 777
    assert made["weight"].sum() == pytest.approx(homes["weight"].sum(), rel=1e-5)
    same_size = synthesize(homes, COLUMNS, "independent", seed=1)
    assert same_size["weight"].is_in(homes["weight"].implode()).mean() < 0.3  # an eighth of all values are someone's


def test_weights_are_raked_to_control_totals_and_stay_equal_within_a_household(homes):
    totals = {"region": {"north": 2e5, "south": 1e5, "east": 1e5}, "sex": {"f": 2.1e5, "m": 1.9e5}}
    made = synthesize(homes, COLUMNS, "independent", seed=1, totals=totals)
    for name, wanted in totals.items():
        assert dict(made.group_by(name).agg(pl.sum("weight")).rows()) == pytest.approx(wanted, rel=1e-5)
    assert made.group_by("home").agg(pl.n_unique("weight"))["weight"].max() == 1
    with pytest.raises(InputError, match="add up to the same"):
        synthesize(homes, COLUMNS, "independent", seed=1, totals=totals | {"sex": {"f": 1, "m": 1}})


@pytest.mark.parametrize("method", ["boosted", {"name": "vae", "max_steps": 400}], ids=str)
def test_a_stratum_gets_the_rows_asked_for_and_they_belong_to_it(town, town_columns, method):
    counts = {"degree": 500, "none": 300}
    made = synthesize(town(1500), town_columns, method, seed=1, strata=["schooling"], stratum_rows=counts)
    assert dict(made["schooling"].value_counts().rows()) == counts
    assert made.filter(schooling="degree")["income"].mean() > 1.3 * made.filter(schooling="none")["income"].mean()
    assert made["weight"].n_unique() > 300


def candidate(table, columns, method, **settings):
    model = synthesis_method(Method.model_validate(method), Synthesis(**settings))
    model.fit(Dataset.flat(table, columns), stream(1))
    return model.generate(stream(2), Population.of_size(table.height))


def test_partial_synthesis_replaces_only_the_named_columns_and_is_gated_by_its_keys(town, town_columns):
    real = town(3000)
    training = Dataset.flat(real, town_columns | {"weight": Column(type="number", role="key")})
    gate = Gate(training, training.changed(town(3000, seed=1)))
    found = {}
    for replaced in (["sex"], ["age", "sex", "region", "weight"]):
        made = candidate(real, town_columns, "boosted", partial={"columns": replaced})
        table, source = made.tables[0], real[made.link]
        assert made.kind.name == "row_linked"
        assert table["schooling"].equals(source["schooling"])
        assert 0.4 < (table["sex"] == source["sex"]).mean() < 0.6
        found[len(replaced)] = {check.name: check.verdict for check in gate.checks(made)}["direct_linkage"]
    assert found == {1: "fail", 4: "pass"}


def test_partial_synthesis_can_leave_all_but_the_risky_rows(town, town_columns):
    real = town(6000)
    made = candidate(real, town_columns, "independent", partial={"rows": "risky"})
    risky = real.select(pl.len().over("age", "sex", "region") < 5).to_series()[made.link]
    changed = made.tables[0]["region"] != real["region"][made.link]
    assert not changed.filter(~risky).any()
    assert changed.filter(risky).mean() > 0.7


def test_a_hybrid_lies_between_the_real_and_the_reconstructed_rows(town, town_columns):
    real, errors = town(800), []
    for share in (0, 0.75):
        made = candidate(real, town_columns, VAE | {"output": "reconstructed"}, hybrid=share)
        errors.append((made.tables[0]["height"] - real["height"][made.link]).abs().mean())
    assert made.kind.name == "row_linked"
    assert errors[1] == pytest.approx(errors[0] / 4, rel=0.3)
    with pytest.raises(InputError, match="reconstructs"):
        candidate(real, town_columns, "boosted", hybrid=0.5)


def test_a_file_drawn_in_parts_keeps_its_households_and_exact_strata(homes, monkeypatch):
    monkeypatch.setattr("synthgate.models.release.synthetic.CELLS_AT_ONCE", 5000)
    made = synthesize(homes, COLUMNS, "cart", seed=1, strata=["region"])
    assert dict(made["region"].value_counts().iter_rows()) == dict(homes["region"].value_counts().iter_rows())
    assert made.select((pl.len().over("home") == pl.col("size")).all()).item()
    assert made["region"].head(300).n_unique() == 3


def test_a_second_weight_that_is_constant_stays_so_across_strata(homes):
    columns = COLUMNS | {"national": Column(type="number", role="weight")}
    made = synthesize(homes.with_columns(national=2.5), columns, "independent", rows=900, seed=1, strata=["region"])
    assert made["national"].n_unique() == 1
    assert made["national"].sum() == pytest.approx(2.5 * homes.height, rel=0.05)
