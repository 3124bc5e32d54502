"""Relations planted in a small table, which an analyst must find again in the default synthesizer's file."""

import numpy as np
import polars as pl
import pytest

from synthgate.core.dataset import Dataset
from synthgate.core.encoding import Field
from synthgate.core.streams import stream
from synthgate.models import synthesize
from synthgate.models.release import synthesis_method
from synthgate.models.survey.strata import Population
from synthgate.models.synthesizers.boosted.areas import AreaTable, find_areas
from synthgate.models.synthesizers.boosted.moments import Evidence, Scored, choose_moments
from synthgate.models.synthesizers.boosted.ordering import leading_determinants, visit_sequence
from synthgate.models.synthesizers.boosted.tilting import Tilt
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.section import Method
from synthgate.schemas.spec.synthesis import Synthesis

RNG = np.random.default_rng
NUMBER, CATEGORY = Column(type="number"), Column(type="category")


def least_squares(y, *regressors):
    """Each coefficient but the intercept, and its standard error."""
    x = np.column_stack([np.ones(len(y)), *regressors])
    inverse = np.linalg.inv(x.T @ x)
    beta = inverse @ x.T @ np.asarray(y)
    return beta[1:], (np.sqrt(inverse.diagonal()) * np.std(np.asarray(y) - x @ beta))[1:]


@pytest.mark.parametrize("kind", ["ordinal", "category", "integer"])
def test_a_battery_keeps_its_correlations_and_response_styles_however_it_is_typed(kind):
    rng = RNG(0)
    attitude, boldness = rng.normal(size=(1200, 1)), rng.lognormal(0, 0.5, (1200, 1))
    answers = np.clip(np.round(5 + boldness * (1.2 * attitude + 2 * rng.normal(size=(1200, 8)))), 0, 10).astype(int)
    real = pl.DataFrame(answers)
    made = synthesize(real, {name: {"type": kind} for name in real.columns}, seed=1).to_numpy()

    def mean_correlation(values):
        return np.corrcoef(values.T)[np.triu_indices(8, 1)].mean()

    assert mean_correlation(made) == pytest.approx(mean_correlation(answers), rel=0.1)
    assert mean_correlation(abs(made - 5)) == pytest.approx(mean_correlation(abs(answers - 5)), rel=0.25)


def test_most_of_a_modest_interaction_is_kept_beside_a_strong_slope():
    rng = RNG(0)
    a, b, *noise = rng.normal(size=(6, 1500))
    real = pl.DataFrame({"y": 0.5 * a + 0.3 * a * (b > 0) + rng.normal(size=1500), "a": a, "b": b > 0})
    real = real.hstack(pl.DataFrame(noise))
    files = [real, *(synthesize(real, seed=seed) for seed in range(3))]
    found = [least_squares(one["y"], one["a"], one["b"], one["a"] * one["b"])[0][2] for one in files]
    assert 0.6 < np.mean(found[1:]) / found[0] < 1.2


def test_a_declared_regression_is_kept_even_where_it_is_unclear_and_survives_storage(tmp_path):
    rng = RNG(0)
    job, married, age = rng.integers(8, size=1500), rng.random(1500) < 0.5, rng.uniform(20, 60, 1500)
    wage = np.exp(0.01 * age + married * rng.normal(0, 0.25, 8)[job] + rng.normal(0, 0.6, 1500))
    real = pl.DataFrame({"wage": wage, "job": np.array(list("abcdefgh"))[job], "married": married, "age": age})
    dataset = Dataset.flat(real, {"wage": NUMBER, "job": CATEGORY, "married": CATEGORY, "age": NUMBER})

    def fit(table):
        jobs = [table["job"] == name for name in "abcdefgh"]
        return least_squares(table["wage"].log(), table["age"], *jobs[1:], *(one & table["married"] for one in jobs))

    def error(regressions):
        """In standard errors, on a file so long that its own error is small."""
        fitted, restored = (synthesis_method(Method(name="boosted"), Synthesis(), regressions) for _ in range(2))
        fitted.fit(dataset, stream(1))
        fitted.save(tmp_path)
        restored.restore(dataset, tmp_path)
        (ours, errors), (theirs, _) = fit(real), fit(restored.generate(stream(2), Population.of_size(30_000)).stacked)
        return np.sqrt(np.mean(((theirs - ours) / errors) ** 2))

    assert error(["log(wage) ~ age + job * married"]) < 0.6
    assert error([]) > 1


def test_a_declared_response_is_kept_when_it_is_a_ratio_or_has_a_near_copy():
    rng = RNG(0)
    school, town, hours = rng.integers(8, 19, 1500), rng.integers(2, size=1500), rng.integers(10, 50, 1500)
    pay = np.round(hours * np.exp(2 + 0.08 * school + 0.03 * town * (school - 13) + rng.normal(0, 0.5, 1500)))
    real = pl.DataFrame({"gross": pay * rng.uniform(1.2, 1.3, 1500), "pay": pay, "hours": hours, "wage": pay / hours})
    real = real.with_columns(school=school, town=town)
    method = synthesis_method(Method(name="boosted"), Synthesis(), ["log(wage) ~ school * town"])
    method.fit(Dataset.flat(real, dict.fromkeys(real.columns, NUMBER)), stream(1))
    made = method.generate(stream(2), Population.of_size(30_000)).stacked
    (ours, errors), (theirs, _) = (
        least_squares(one["wage"].log(), one["school"], one["town"], one["school"] * one["town"])
        for one in (real, made)
    )
    assert (np.abs(theirs - ours) < errors).all()


def test_the_layout_of_the_file_does_not_decide_the_order_of_the_draw():
    rng = RNG(0)
    values = rng.normal(size=(400, 1)) * [1, 0.2, 3, 0.6, 2] + rng.normal(size=(400, 5))
    values[:150, 2] = np.nan
    real, orders = pl.DataFrame(values, list("abcde"), nan_to_null=True), []
    for names in ("abcde", "cedba"):
        method = synthesis_method(Method(name="boosted"), Synthesis())
        method.fit(Dataset.flat(real.select(*names), dict.fromkeys(names, NUMBER)), stream(1))
        orders.append("".join(names[j] for j in method._structure.synthesizer._sequence.order))
    assert orders[0] == orders[1]
    assert orders[0][-2:] == "bc"


def test_areas_come_first_a_dependent_follows_its_source_and_an_analysis_comes_next():
    order = visit_sequence([0, 1, 2, 3, 4, 6], [4], given=[7], dependencies={5: 4}, areas={2: 6}, analyses=[[3, 5, 1]])
    assert order == [7, 6, 2, 4, 5, 3, 1, 0]


def test_a_long_classification_leads_only_if_it_is_well_filled_and_then_before_shorter_ones():
    rows = np.column_stack([np.arange(600) % count for count in (5, 100, 60)]).astype(float)
    rows[:200, 1] = np.nan
    assert leading_determinants(rows, [0, 1, 2], {3: 0, 4: 1, 5: 2}) == [2, 0]


def test_values_that_belong_to_an_area_stay_together_though_a_few_rows_differ():
    rng = RNG(0)
    state = rng.integers(30, size=2000)
    wage, fee = (rng.uniform(5, 15, 30).round(2)[state] for _ in range(2))
    fee[:40] = rng.permutation(fee[:40])
    real = pl.DataFrame({"score": rng.normal(size=2000) + wage / 5, "fee": fee, "wage": wage})
    made = synthesize(real, dict.fromkeys(real.columns, NUMBER), seed=1)
    usual = real.group_by("wage", "fee").len().filter(pl.col("len") >= 5)
    assert made.join(usual, ["wage", "fee"]).height > 0.95 * made.height


def test_an_areas_usual_value_is_not_drawn_too_often():
    rng = RNG(0)
    band = rng.integers(10, 30, 3000) * 1000.0
    usual = band * 7 % 20_000
    other = np.where(rng.random(3000) < 0.4, usual, usual + rng.uniform(-3000, 3000, 3000).round())
    real = pl.DataFrame({"band": band, "other": other / 1000})
    made = synthesize(real, dict.fromkeys(real.columns, NUMBER), seed=1)
    assert np.isclose(made["other"] * 1000, made["band"] * 7 % 20_000).mean() == pytest.approx(0.4, abs=0.03)


def test_a_smooth_relation_a_household_and_a_frequent_copy_are_no_areas():
    rng = RNG(0)
    age, home = rng.integers(20, 60, 3000), rng.integers(1000, size=3000)
    born = rng.integers(15, size=3000)
    alive = np.where(rng.random(3000) < 0.6, born, rng.integers(15, size=3000))
    rows = np.column_stack([age, age + rng.integers(-2, 3, 3000), home, rng.normal(size=1000)[home], born, alive])
    assert not find_areas(rows, [Field(name) for name in "abcdef"], np.arange(3000), [], range(6))


def test_a_cell_of_an_area_that_few_units_hold_is_never_drawn_from_its_table():
    values, units = np.repeat([1.0, 2.0, 3.0], [20, 4, 12]), np.r_[np.arange(24), [24] * 12]
    table, _ = AreaTable.fit(0, np.zeros(36), values, units, np.ones(36))
    drawn = table.draw(np.r_[np.zeros(360), 7], np.full(361, 9.0), RNG(0))
    assert dict(zip(*np.unique(drawn, return_counts=True), strict=True)) == {1: 200, 9: 161}


def test_only_clear_moments_are_matched():
    rng = RNG(1)
    earlier = np.vstack([np.ones(3000), rng.normal(size=(6, 3000))])
    own = 0.3 * earlier[2] + 0.3 * earlier[3] * earlier[5] + 0.9 * rng.normal(size=(1, 3000))
    drawn = Scored(np.tile(earlier, 4), np.zeros((1, 12_000)))
    moments, gaps, _ = choose_moments(Scored(earlier, own), drawn, False, Evidence(3000, 1, 0))
    assert sorted(map(sorted, moments[1:].T.tolist())) == [[0, 2], [3, 5]]
    assert gaps == pytest.approx([0.3, 0.3], abs=0.05)


@pytest.mark.parametrize(("caution", "share"), [(0, 0.95), (5, 0.68)])
def test_a_tilt_closes_its_gap_and_caution_holds_it_back(caution, share):
    x, first, second = RNG(0).normal(size=(3, 200_000))
    changes = ((second - first) * x)[None]
    tilt = Tilt.fit((first * x)[None], changes, np.array([0.1]), np.array([caution]))
    assert np.mean(tilt.reach * tilt.probabilities(changes) * changes) == pytest.approx(0.1 * share, rel=0.05)
