import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgate.models.synthesizers.declared import Extension
from synthgate.schemas.rules.formulas import Formula


def survey(rng, n=600):
    age, educ, region = rng.integers(24, 60, n), rng.integers(6, 18, n), rng.integers(0, 4, n)
    wage = rng.lognormal(6, 0.5, n).round()
    start = np.busday_offset("2020-01-01", rng.integers(0, 600, n))
    return {
        "age": age,
        "educ": educ,
        "exper": age - educ - 6,
        "expersq": (age - educ - 6) ** 2,
        "old": (age >= 50).astype(int),
        "wage": wage,
        "lwage": np.log(wage),
        **{f"r{k}": (region == k).astype(int) for k in range(4)},
        "start": start,
        "end": start + rng.integers(0, 12, n),
    }


def holds(made):
    return {
        "exper": (made["exper"] == made["age"] - made["educ"] - 6).mean(),
        "lwage": np.isclose(made["lwage"], made["wage"].log(), equal_nan=True).mean(),
        "region": (made["r0"] + made["r1"] + made["r2"] + made["r3"] == 1).mean(),
        "stay": (made["end"] - made["start"]).dt.total_days().is_between(0, 11).mean(),
    }


ALL_HOLD = pytest.approx(dict.fromkeys(["exper", "lwage", "region", "stay"], 1), abs=0.002)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.05, 0.3]))
def test_the_working_rows_give_the_real_ones_back_except_at_the_extremes(learnt, seed, blank):
    rng = np.random.default_rng(seed)
    cells = survey(rng)
    minutes = np.where(rng.random(600) < 0.5, 15, 1) * rng.integers(32, 68, 600)
    cells["asked"] = (np.datetime64("2023-01-01") + rng.integers(0, 90, 600) + minutes.astype("m8[m]")).astype("M8[ms]")
    born = np.datetime64("1950-01-01") + rng.integers(0, 15000, 600)
    cells["born"] = np.where(rng.random(600) < 0.7, born.astype("M8[M]"), born.astype("M8[Y]")).astype("M8[D]")
    table = pl.DataFrame(cells).with_columns(
        pl.when(pl.Series(rng.random(600) >= blank)).then(name) for name in ("lwage", "start", "asked", "born")
    )
    working, rows, working_rows = learnt(table)
    back, outside = working.invert(working_rows, rng)
    assert not {"exper", "expersq", "lwage", "r0"} & set(working.names)
    assert "old" in working.names  # a band stays, as a predictor
    assert outside.mean() < 0.15
    np.testing.assert_allclose(back[~outside], rows[~outside], rtol=1e-14)
    np.testing.assert_array_equal(learnt(table)[2], working_rows)


def test_regressions_name_a_set_of_dummies_by_its_category_and_can_compute_the_rest(learnt, rng):
    cells = survey(rng)
    working, _, rows = learnt(cells)
    formulas, computed, _ = working.rewrite([Formula.parse("lwage ~ expersq * r1 + r2 + old")])
    assert formulas == [Formula.parse("lwage ~ expersq * `r0 to r3` + old")]
    extension = Extension(working.fields, computed)
    found = dict(zip((field.name for field in extension.fields), extension.of(rows).T, strict=True))
    assert all(np.isclose(found[name], cells[name]).mean() > 0.97 for name in ("lwage", "expersq"))


def test_a_total_of_the_answered_items_stays_one(synthesized, rng):
    items = np.where(rng.random((4, 800)) < 0.15, np.nan, rng.integers(0, 20, (4, 800)))
    made, _ = synthesized(dict(zip("abcd", items, strict=True)) | {"total": np.nansum(items, axis=0)})
    assert (made["total"] == made.select("a", "b", "c", "d").sum_horizontal()).mean() > 0.99


def test_strata_keep_their_counts_and_a_weight_is_never_part_of_a_relation(synthesized, rng):
    cells = survey(rng)
    cells |= {"part": rng.choice(["a", "b"], 600), "w": 2 * cells["wage"]}
    made, notes = synthesized(cells, {"w": {"role": "weight"}}, strata=["part"], rows=1200)
    assert holds(made) == ALL_HOLD
    assert (made["part"] == "a").sum() == 2 * (cells["part"] == "a").sum()
    assert made["w"].sum() == pytest.approx(cells["w"].sum(), rel=0.01)
    assert not [note for note in notes if note.startswith("w:")]


def test_a_household_still_shares_what_is_computed_for_it(synthesized, rng):
    homes = np.repeat(np.arange(300), sizes := rng.integers(1, 4, 300))
    income, asked = (
        rng.integers(500, 5000, 300)[homes],
        np.busday_offset("2020-01-01", rng.integers(0, 600, 300))[homes],
    )
    shared = {"size": sizes[homes], "income": income, "per_head": income / sizes[homes], "asked": asked}
    made, _ = synthesized({"home": homes} | shared | survey(rng, len(homes)), {"home": {"role": "household"}}, "cart")
    assert holds(made) == ALL_HOLD
    assert made.select("home", *shared).n_unique() == made["home"].n_unique()
    assert np.allclose(made["per_head"], made["income"] / made["size"])
    assert (made["asked"].dt.weekday() < 6).all()


def test_a_relation_holds_again_after_an_edit_rule_has_changed_its_source(synthesized, rng):
    cells = survey(rng)
    cells["wage"] = np.where(cells["age"] > 55, np.nan, cells["wage"])
    cells |= {"lwage": np.log(cells["wage"]), "gross": cells["wage"] + rng.integers(0, 900, 600)}
    made, _ = synthesized(cells, {"wage": {"skip_if": "age > 55", "rules": ["wage <= gross"]}})
    assert holds(made) == ALL_HOLD
    assert (made["wage"] <= made["gross"]).all()
    assert (made["lwage"].is_null() == (made["age"] > 55)).all()


def test_partial_synthesis_computes_from_replaced_columns_and_never_from_kept_ones_alone(synthesized, rng):
    cells = survey(rng)
    made, notes = synthesized(cells, method="cart", partial={"columns": ["wage", "lwage", "end", "old"]})
    assert holds(made) == pytest.approx(ALL_HOLD.expected, abs=0.03)
    assert {note.split(":")[0] for note in notes} == {"lwage", "end"}
