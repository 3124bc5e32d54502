import numpy as np
import polars as pl
import pytest

N = 800

FUNCTIONS = {
    "log": lambda x: np.log(x),
    "log1p": lambda x: np.log1p(x),
    "rounded log10": lambda x: np.log10(x).round(2),
    "single precision": lambda x: np.log(x).astype(np.float32).astype(float).round(14),
    "square": lambda x: x**2 / 100,
    "pounds": lambda x: (x * 2.20462).round(1),
    "fahrenheit": lambda x: (x * 1.8 + 32).round(1),
    "whole years": lambda x: x // 12,
    "threshold": lambda x: (x >= 500).astype(int),
    "middle band": lambda x: ((x >= 400) & (x < 600)).astype(int),
}


def wages(rng):
    return rng.lognormal(6, 0.5, N).round().astype(int)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_of_a_column_holds_after_smoothing_and_top_coding(name, synthesized, rng):
    function, wage = FUNCTIONS[name], wages(rng)
    made, notes = synthesized({"y": function(wage), "wage": wage})
    is_exact = np.isclose(made["y"], function(made["wage"].to_numpy()), rtol=1e-12, atol=0)
    assert is_exact.mean() >= (0.98 if name == "pounds" else 1)  # rounded values do not give every digit of a constant
    assert not set(made["wage"]) & set(np.sort(wage)[-4:])
    assert [note for note in notes if note.startswith("y: ") and "wage" in note]


def test_an_identity_its_square_and_a_band_hold_together_despite_typing_errors(synthesized, rng):
    age, educ = rng.integers(24, 60, N), rng.integers(6, 18, N)
    exper = age - educ - 6
    exper[:6] += [1, -2, 10, 30, 3, 90]
    groups = np.array(["young", "middle", "old"])
    group = groups[np.digitize(age, [35, 50])]
    made, notes = synthesized({"expersq": exper**2, "educ": educ, "exper": exper, "age": age, "group": group})
    assert (made["exper"] == made["age"] - made["educ"] - 6).all()
    assert (made["expersq"] == made["exper"] ** 2).all()
    assert (made["group"] == groups[np.digitize(made["age"], [35, 50])]).all()
    assert any(note.endswith("taken for errors: 6.") for note in notes)


def test_a_rounded_mean_of_ordered_items_is_computed_from_them(synthesized, rng):
    items = {name: rng.integers(1, 6, N) for name in "abc"}
    made, _ = synthesized(items | {"mean": (sum(items.values()) / 3).round(2)}, {"a": {"type": "category"}})
    assert np.allclose(made["mean"], (made["a"] + made["b"] + made["c"]) / 3, atol=0.0051)


def test_a_ratio_stays_inside_its_bounds_and_gives_no_extreme_of_a_few_units(synthesized, rng):
    height = rng.integers(150, 200, N)
    weight = (rng.uniform(18, 32, N) * (height / 100) ** 2).round()
    bmi = weight / (height / 100) ** 2
    made, _ = synthesized({"bmi": bmi, "height": height, "weight": weight}, {"bmi": {"min": 17}}, rows=8 * N)
    assert np.isclose(made["bmi"], made["weight"] / (made["height"] / 100) ** 2).mean() > 0.995
    assert bmi.min() < made["bmi"].min() < made["bmi"].max() < bmi.max()
    assert not set(made["bmi"].round(9)) & set(np.sort(bmi)[[0, 1, 2, 3, -4, -3, -2, -1]].round(9))


def test_a_band_that_few_units_hold_is_never_released(synthesized, rng):
    age = np.r_[rng.integers(18, 90, N - 3), 90, 90, 91]
    made, _ = synthesized({"age": age, "group": np.array(["adult", "old", "oldest"])[np.digitize(age, [65, 90])]})
    assert set(made["group"]) == {"adult", "old"}


def test_a_copy_is_zero_where_the_other_is_blank(synthesized, rng):
    spent = np.where(rng.random(N) < 0.2, np.nan, rng.normal(7, 1, N).round(5))
    made, _ = synthesized({"filled": np.nan_to_num(spent), "spent": spent})
    assert (made["filled"] == made["spent"].fill_null(0)).all()
    assert made["spent"].null_count() == pytest.approx(0.2 * N, rel=0.25)


def test_columns_with_blanks_of_their_own_are_equal_wherever_both_are_filled(synthesized, rng):
    wage = wages(rng)
    made, _ = synthesized({name: np.where(rng.random(N) < 0.3, np.nan, wage) for name in ("asked", "filed")})
    assert (made["asked"] == made["filed"]).all()
    assert made.null_count().row(0) == pytest.approx((0.3 * N, 0.3 * N), rel=0.25)


def test_special_codes_are_carried_over_and_never_computed_on(synthesized, rng):
    wage = np.where(rng.random(N) < 0.1, -8, wages(rng))
    codes = {"wage": {"special_codes": [-8]}, "yearly": {"special_codes": [-9]}}
    made, _ = synthesized({"wage": wage, "yearly": np.where(wage < 0, -9, 12 * wage)}, codes)
    assert (made["yearly"] == np.where(made["wage"] == -8, -9, 12 * made["wage"])).all()
    assert (made["wage"] == -8).any()


def test_a_group_that_breaks_a_threshold_is_not_taken_for_errors(synthesized, rng):
    age = rng.integers(40, 90, N)
    retired = (age >= 65).astype(int)
    retired[np.flatnonzero(retired)[:12]] = 0
    made, _ = synthesized({"age": age, "retired": retired}, rows=5 * N)
    assert 0 < ((made["age"] >= 65) & (made["retired"] == 0)).mean() < 0.03


def test_dummies_keep_their_sum_and_their_unions(synthesized, rng):
    region, family = np.r_[rng.integers(0, 6, N - 2), 6, 6], rng.choice(3, N, p=[0.7, 0.2, 0.1])
    cells = {"south": np.isin(region, [1, 2]).astype(int)} | {f"r{k}": (region == k).astype(int) for k in range(7)}
    made, _ = synthesized(cells | {name: np.where(family == k, "yes", "no") for k, name in enumerate(["both", "one"])})
    assert (made.select(pl.sum_horizontal(f"r{k}" for k in range(7))).to_series() == 1).all()
    assert (made["south"] == made["r1"] + made["r2"]).all()
    assert made["r6"].sum() == 0
    assert set(made.select("both", "one").rows()) == {("yes", "no"), ("no", "yes"), ("no", "no")}


def test_chance_and_close_correlation_make_no_relation(learnt, rng):
    base = rng.lognormal(5, 1, N)
    cells = {f"rare{k}": (rng.random(N) < 0.02).astype(int) for k in range(40)}
    cells |= {f"close{k}": (base * rng.lognormal(0, 0.02, N)).round(1) for k in range(6)}
    cells |= {f"item{k}": rng.integers(1, 6, N) for k in range(10)}
    cells |= {f"day{k}": np.datetime64("2020-01-01") + rng.integers(0, 900, N) for k in range(4)}
    assert learnt(cells)[0].changes_nothing


def test_many_rows_of_a_few_units_are_no_evidence(learnt, rng):
    person = np.repeat(np.arange(200), 10)
    wage = np.where(person < 8, rng.lognormal(6, 0.5, len(person)).round(), np.nan)
    cells = {"person": person, "wage": wage, "lwage": np.log(wage)}
    assert learnt(cells, {"person": {"role": "identifier"}})[0].changes_nothing
