"""A wage equation with known coefficients, and files that get it wrong."""

import numpy as np
import polars as pl
import pytest
from statsmodels.api import OLS

from synthgate.core.encoding import Encoding
from synthgate.measures.gate.verdict import hold_to
from synthgate.measures.inference.estimation import estimate
from synthgate.measures.utility.analyses import regression_error
from synthgate.measures.utility.regression import Regression
from synthgate.measures.utility.sample import Sample
from synthgate.schemas.rules.formulas import Formula
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.policy import Policy

WAGES = "wage ~ status + school * city + region"
COLUMNS = dict.fromkeys(["wage", "school"], Column(type="number")) | dict.fromkeys(
    ["status", "city", "region"], Column(type="category")
)


def workers(seed, rows=3000, premium=0.26, interaction=0.15, north=0.1):
    rng = np.random.default_rng(seed)
    married, city, school = rng.random(rows) < 0.4, rng.random(rows) < 0.4, rng.normal(size=rows)
    region = rng.choice(["south", "north", "isles"], rows, p=[0.58, 0.4, 0.02])
    wage = premium * married + (0.2 + interaction * city) * school + north * (region == "north")
    wage += rng.normal(size=rows) * (0.3 + 0.15 * np.abs(school))
    status = np.where(married, "wedded", "single")
    return pl.DataFrame({"wage": wage, "status": status, "city": city * 1, "school": school, "region": region})


def compared(real, file, formula=WAGES, completed=None, columns=COLUMNS):
    encoding = Encoding.fit(real, columns)
    tables = real, real if completed is None else completed, file
    observed, filled, made = (Sample.of(encoding.encode(table)) for table in tables)
    return Regression(Formula.parse(formula), observed, filled, encoding, columns).compare(made)


def judged(real, file, formula=WAGES, **options):
    return hold_to(Policy(), regression_error({formula: compared(real, file, formula, **options)}))


@pytest.mark.parametrize("formula", [WAGES, "status ~ wage + region"])
def test_fresh_samples_pass_nineteen_times_in_twenty_and_the_allowance_is_not_slack(formula):
    values = [judged(workers(seed, 800), workers(1000 + seed, 1000), formula).value for seed in range(60)]
    assert 0.6 < np.quantile(values, 0.95) <= 1


@pytest.mark.parametrize(
    ("fault", "term"), [({"premium": 0.15}, "status"), ({"interaction": 0}, "school:city"), ({"north": -0.1}, "region")]
)
def test_a_shrunk_lost_or_flipped_coefficient_fails_and_only_the_detail_names_levels(fault, term):
    check = judged(workers(0), workers(1, **fault))
    assert check.verdict == "fail"
    assert f"{term} in {WAGES}" in check.advice
    assert "[" in check.detail
    assert "[" not in check.model_dump_json(exclude={"columns"})


@pytest.mark.parametrize("region", [pl.col("region").replace("isles", "south"), pl.lit("south")])
def test_a_term_that_the_file_cannot_estimate_blocks(region):
    check = judged(workers(0), workers(1).with_columns(region=region))
    assert check.verdict != "pass"
    assert "cannot estimate region" in check.advice
    assert "isles" in check.detail
    assert "isles" not in check.model_dump_json()


def test_a_noisy_file_earns_no_wider_allowance():
    noise = np.random.default_rng(0).normal(0, 20, 3000)
    assert judged(workers(0), workers(1).with_columns(pl.col("wage") + noise)).verdict == "fail"


def test_a_regression_that_the_real_data_cannot_estimate_blocks():
    check = judged(workers(0).with_columns(wage=None), workers(1))
    assert (check.verdict, "The real data cannot estimate" in check.advice) == ("inconclusive", True)


def test_rare_cells_and_collinear_terms_are_left_out_on_both_sides():
    real = workers(0).with_columns(double=2 * pl.col("school"))
    isles = (pl.col("region") == "isles") & (pl.col("city") == 1)
    columns, formula = COLUMNS | {"double": Column(type="number")}, "wage ~ school + double + region * city"
    found = compared(real.filter(~isles | (isles.cum_sum() < 4)), real.filter(~isles), formula, columns=columns)
    assert not found.inestimable
    assert [one.term for one in found.coefficients][1:] == [
        "school",
        "region[north]",
        "region[isles]",
        "city[1]",
        "region[north]:city[1]",
    ]
    assert max(one.statistic for one in found.differences) < 1e-6


def test_a_sound_imputation_passes_and_a_poor_one_fails_though_the_file_follows_it():
    whole, rng = workers(0, 12_000), np.random.default_rng(0)
    refuses = rng.random(12_000) < 1 / (1 + np.exp(1 - 1.5 * whole["wage"].to_numpy()))
    observed = whole.with_columns(school=pl.when(~pl.Series(refuses)).then("school"))
    assert judged(observed, workers(1, 12_000)).verdict == "fail"  # respondents do differ from everyone
    assert judged(observed, workers(1, 12_000), completed=whole).verdict == "pass"
    guessed = observed.with_columns(pl.col("school").fill_null(pl.Series(rng.normal(size=12_000))))
    assert judged(observed, guessed, completed=guessed).verdict == "fail"


def test_an_ordinal_is_a_score_on_either_side_and_no_answer_is_left_out():
    levels, rng = ["low", "middle", "high", "refused"], np.random.default_rng(0)
    place = rng.integers(4, size=2000)
    table = pl.DataFrame({"trust": np.array(levels)[place], "vote": np.where(place < 3, 2 * place + 5, 0)})
    columns = {
        "trust": Column(type="ordinal", levels=levels, missing_codes=["refused"]),
        "vote": Column(type="ordinal"),
    }

    def estimates(formula):
        return {one.term: one.real[0] for one in compared(table, table, formula, columns=columns).coefficients}

    assert estimates("vote ~ trust") == pytest.approx({"intercept": 3, "trust": 2})
    assert estimates("trust ~ vote") == pytest.approx({"intercept": -1.5, "vote": 0.5})
    assert len(estimates("vote ~ C(trust)")) == 3


def test_the_estimates_have_their_known_values():
    real, units, ones = workers(0, 500), np.arange(500), np.ones(500)
    design = np.column_stack([ones, real["school"]])
    fit = estimate(design, real["wage"].to_numpy(), units, ones, is_logit=False)
    expected = OLS(real["wage"].to_numpy(), design).fit()
    assert fit.estimates + fit.half_widths == pytest.approx(expected.conf_int()[:, 1])
    assert fit.variances == pytest.approx(np.maximum(expected.HC3_se, expected.bse) ** 2)
    # In a two-by-two table, Firth's penalty adds a half to each cell. One is empty here.
    logit = estimate(np.column_stack([ones, units < 20]), 1.0 * (units >= 400), units, ones, is_logit=True)
    assert logit.estimates[1] == pytest.approx(np.log(0.5 / 20.5) - np.log(100.5 / 380.5), abs=1e-4)
