"""Edit rules hold in the output of every synthesizer, however badly it has learnt them."""

from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthgate.core.dataset import Dataset
from synthgate.core.errors import InputError
from synthgate.core.streams import stream
from synthgate.measures.gate.soundness import rule_violations
from synthgate.models import synthesize
from synthgate.models.editing.apportionment import apportion
from synthgate.models.release import synthesis_method
from synthgate.models.survey.strata import Population
from synthgate.schemas.drafting import draft_columns
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.section import Method
from synthgate.schemas.spec.synthesis import Synthesis
from synthgate.schemas.validation.set_aside import set_aside

ROWS = 1200
METHODS = [
    "boosted",
    "cart",
    "independent",
    {"name": "vae", "max_steps": 20},
    {"name": "stasy", "max_steps": 20, "sampling_steps": 4, "hidden": [32, 32]},
]
COLUMNS = {
    "born": Column(type="date"),
    "asked": Column(type="date", rules=["asked >= '2020-01-01'"]),
    "age": Column(type="integer", rules=["age = years(born, asked)"]),
    "marital": Column(type="category", rules=["if age < 16 then marital = 'single'"]),
    "job": Column(type="category", skip_if="age < 15"),
    "pay": Column(type="integer", special_codes=[-8], skip_if="job is empty", rules=["if job = 'none' then pay = -8"]),
    "began": Column(type="datetime"),
    "ended": Column(type="datetime", rules=["ended >= began and ended - began <= 30"]),
    "woke": Column(type="time"),
    "total": Column(type="number", decimals=2, rules=["total = food + rent", "total = cash + card"]),
    "food": Column(type="number", min=0),
    "rent": Column(type="number", min=0),
    "cash": Column(type="number", min=0),
    "card": Column(type="number", min=0),
    "share": Column(type="number", decimals=1, rules=["share = 100 * food / total"]),
    "region": Column(type="category", rules=["district within region"]),
    "district": Column(type="category"),
    "crop": Column(type="category", rules=["[crop, region] not in [['rice', 'r0'], ['rye', 'r1']]"]),
}


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    asked = [date(2020, 1, 1) + timedelta(days=int(n)) for n in rng.integers(0, 365, ROWS)]
    born = [day - timedelta(days=int(n)) for day, n in zip(asked, rng.integers(0, 30_000, ROWS), strict=True)]
    age = np.array([a.year - b.year - ((a.month, a.day) < (b.month, b.day)) for a, b in zip(asked, born, strict=True)])
    began = [datetime(2019, 1, 1) + timedelta(minutes=int(n)) for n in rng.integers(0, 200_000, ROWS)]
    food, rent = rng.integers(100, 90_000, (2, ROWS))
    cash, district, job = rng.integers(0, food + rent), rng.integers(0, 12, ROWS), rng.choice(["none", "shop"], ROWS)
    table = pl.DataFrame(
        {
            "born": born,
            "asked": asked,
            "age": age,
            "marital": np.where(age < 16, "single", rng.choice(["single", "married"], ROWS)),
            "job": job,
            "pay": np.where(job == "none", -8, rng.integers(900, 5000, ROWS)),
            "began": began,
            "ended": [
                start + timedelta(minutes=int(n)) for start, n in zip(began, rng.integers(0, 40_000, ROWS), strict=True)
            ],
            "woke": [time(5 + n // 12, n % 12 * 5) for n in rng.integers(0, 48, ROWS)],
            **{
                name: cents / 100
                for name, cents in {
                    "total": food + rent,
                    "food": food,
                    "rent": rent,
                    "cash": cash,
                    "card": food + rent - cash,
                }.items()
            },
            "share": (100 * food / (food + rent)).round(1),
            "region": [f"r{n % 3}" for n in district],
            "district": [f"d{n}" for n in district],
            "crop": [rng.choice([["rye", "oats"], ["rice", "oats"], ["rye", "rice"]][n % 3]) for n in district],
        }
    )
    return table.with_columns(pl.when(pl.col("age") >= 15).then(pl.col("job", "pay")))


@pytest.mark.parametrize("method", METHODS, ids=lambda method: Method.model_validate(method).name)
def test_every_kind_of_rule_holds_in_the_output(survey, method):
    made = synthesize(survey, COLUMNS, method, seed=1, most_set_aside=0)
    assert (made.height, made.schema) == (ROWS, survey.schema)
    for row in made.iter_rows(named=True):  # in plain Python, so that a fault in the rule language cannot hide one here
        born, asked = row["born"], row["asked"]
        assert row["age"] == asked.year - born.year - ((asked.month, asked.day) < (born.month, born.day))
        assert row["age"] >= 16 or row["marital"] == "single"
        assert row["age"] >= 15 or row["job"] is row["pay"] is None
        assert row["job"] != "none" or row["pay"] in (-8, None)
        assert timedelta(0) <= row["ended"] - row["began"] <= timedelta(days=30)
        assert (
            round(100 * row["total"])
            == round(100 * (row["food"] + row["rent"]))
            == round(100 * (row["cash"] + row["card"]))
        )
        assert min(row["cash"], row["card"]) >= 0
        assert abs(row["share"] - 100 * row["food"] / row["total"]) < 0.0501
        assert row["region"] == f"r{int(row['district'][1:]) % 3}"
        assert (row["crop"], row["region"]) not in [("rice", "r0"), ("rye", "r1")]
        assert row["woke"].minute % 5 == row["woke"].second == row["began"].second == 0
    assert rule_violations(made, COLUMNS).estimate.value == 0


def test_the_rows_that_needed_repair_are_counted(survey):
    columns = {name: COLUMNS[name] for name in ("region", "district")}
    model = synthesis_method(Method(name="independent"), Synthesis())
    model.fit(Dataset.flat(survey.select(*columns), columns), stream(1))
    model.generate(stream(2), Population.of_size(900))
    repaired, rest = model.notes[-1].split(" of ", 1)
    assert int(repaired) == pytest.approx(600, abs=50)
    assert rest.startswith("900 drawn rows needed repair")


def test_real_rows_that_break_a_rule_are_set_aside_and_counted_up_to_a_share(survey):
    spoilt = survey.with_columns(pl.col("rent") + (pl.int_range(ROWS) < 30))
    sound, notes = set_aside(spoilt, COLUMNS, most=0.05)
    assert np.flatnonzero(~sound).tolist() == list(range(30))
    assert notes[0].startswith("30 of 1,200 rows (2.5%)")
    assert rule_violations(spoilt, COLUMNS).estimate.value == 1
    with pytest.raises(InputError, match=r"total, rule 1: broken on 30 rows \(1, 2, 3"):
        set_aside(spoilt, COLUMNS, most=0.02)


def test_contradictory_rules_get_an_error_and_no_endless_loop(survey):
    table = survey.select("food", "rent")
    columns = {
        "food": Column(type="number", rules=["food = rent + 1"]),
        "rent": Column(type="number", rules=["rent = food + 1"]),
    }
    with pytest.raises(InputError, match="contradict"):
        synthesize(table, columns)
    model = synthesis_method(Method(name="independent"), Synthesis())
    model.fit(Dataset.flat(table, columns), stream(1))
    with pytest.raises(InputError, match="can all hold at once"):
        model.generate(stream(2), Population.of_size(20))


def test_init_finds_the_sums_nestings_and_derived_columns_and_no_others(survey):
    rng = np.random.default_rng(1)
    table = survey.select("total", "food", "rent", "cash", "card", "region", "district", "crop").with_columns(
        height=rng.integers(140, 200, ROWS), mass=rng.integers(45, 110, ROWS)
    )
    table = table.with_columns(bmi=(10_000 * pl.col("mass") / pl.col("height") ** 2).round(1))
    assert {rule for column in draft_columns(table).values() for rule in column.rules} == {
        "total = food + rent",
        "total = cash + card",
        "district within region",
        "bmi = 10000 * mass / height ^ 2",
    }


@given(st.integers(0, 10**9), st.lists(st.floats(0.001, 1e6), min_size=1, max_size=9))
def test_parts_add_up_exactly_and_keep_their_proportions(total, sizes):
    [parts] = apportion(np.array([total]), np.array([sizes]))
    assert parts.sum() == total
    assert np.abs(parts - total * np.array(sizes) / sum(sizes)).max() < 1.001
