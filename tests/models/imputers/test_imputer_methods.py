"""What holds for every imputer, and what each is meant to be good at."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from sklearn.base import clone
from sklearn.impute import KNNImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from synthgate.core.encoding import Field
from synthgate.measures.utility.imputation import judge_trial, score_imputer
from synthgate.models.imputation.trial import impute_amputed, run_trial
from synthgate.models.imputers import IMPUTERS
from synthgate.models.imputers.base import rows_to_learn_from
from synthgate.models.imputers.classical import Knn
from synthgate.models.imputers.estimator import ImputingTransformer
from synthgate.models.imputers.gaussian import Gaussian
from synthgate.models.imputers.refinement import NeighbourRefinement
from synthgate.models.imputers.transformer_network import TOKENIZERS, MaskedTransformer
from synthgate.schemas.imputer_trial import AmputedData, ImputedValues
from synthgate.schemas.spec.imputation import Imputation
from synthgate.schemas.spec.section import Method

SMALL = {"transformer": {"steps": 150, "width": 16, "layers": 1}, "gain": {"steps": 1500}, "missforest": {"trees": 10}}
TINY = {"transformer": {"steps": 5}, "gain": {"steps": 5}, "missforest": {"trees": 2, "sweeps": 1}}


def amputed_of(truth, hidden, fields=None):
    fields = fields or [Field(str(j)) for j in range(truth.shape[1])]
    return AmputedData(truth, fields, np.zeros_like(hidden), hidden, "mcar", hidden.mean())


def one_factor(rows):
    rng = np.random.default_rng(0)
    factor = rng.normal(size=(rows, 1))
    truth = np.hstack([factor + 0.3 * rng.normal(size=(rows, 5)), np.digitize(factor, [-0.5, 0.5])])
    return amputed_of(truth, rng.random(truth.shape) < 0.2, [*map(Field, "abcde"), Field("kind", levels=3)])


def solved(amputed, name, aim="point", **settings):
    return impute_amputed(amputed, Method(name=name, **settings), aim, np.random.default_rng(0))


def scored(amputed, name, aim="point", **settings):
    values = solved(amputed, name, aim, **settings)
    return score_imputer(amputed, ImputedValues(Method(name=name), values, values))


@pytest.mark.parametrize("aim", ["point", "draw"])
@pytest.mark.parametrize("name", IMPUTERS)
def test_changing_the_hidden_true_values_changes_no_imputation(name, aim):
    amputed = one_factor(120)
    other = amputed._replace(truth=np.where(amputed.cells, 2 - amputed.truth * [9, 9, 9, 9, 9, 1], amputed.truth))
    first, second = (solved(each, name, aim, **TINY.get(name, {}))[amputed.cells] for each in (amputed, other))
    assert np.isfinite(first).all() and np.array_equal(first, second)


@pytest.mark.parametrize("name", [name for name in IMPUTERS if name != "mean"])
def test_every_method_beats_the_mean_on_numbers_and_categories(name):
    amputed = one_factor(500)
    score, floor = scored(amputed, name, **SMALL.get(name, {})), scored(amputed, "mean")
    assert score.rmse < 0.75 * floor.rmse
    assert score.wrong < (1 if name == "gain" else 0.75) * floor.wrong  # GAIN, as published, is weak on one-hot blocks


def test_a_method_without_draws_of_its_own_gets_the_right_spread_from_donors():
    amputed = one_factor(2000)
    assert scored(amputed, "mice", "draw").rmse / scored(amputed, "mice").rmse == pytest.approx(2**0.5, abs=0.15)


def test_the_gaussian_finds_a_known_conditional_mean():
    rng = np.random.default_rng(0)
    rows = rng.multivariate_normal([10, 0], [[4, 1.6], [1.6, 1]], 5000)
    rows[rows[:, 0] > 11, 1] = np.nan
    filled = Gaussian(rows, rng).fill(np.array([[12, np.nan], [np.nan, np.nan]]))
    assert filled.ravel() == pytest.approx([12, 0.8, 10, 0], abs=0.08)


def test_neighbour_refinement_gains_where_rows_lie_in_tight_clusters(monkeypatch):
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(150, 8))[rng.integers(150, size=3500)] + 0.1 * rng.normal(size=(3500, 8))
    amputed = amputed_of(truth, rng.random(truth.shape) < 0.2)
    both = scored(amputed, "boosted").rmse
    monkeypatch.setattr(NeighbourRefinement, "refine", lambda self, rows, filled: filled)
    assert both < 0.7 * scored(amputed, "boosted").rmse


def test_a_network_that_always_sees_its_target_cannot_impute():
    amputed, small = one_factor(500), SMALL["transformer"]
    copying = scored(amputed, "transformer", ratio="0:0:10", allow_no_fixed=True, **small)
    for settings in ({"tokenizer": "feature"}, {"tokenizer": "light", "loss": "mae"}):
        assert scored(amputed, "transformer", ratio="7:2:1", **small, **settings).rmse < 0.7 * copying.rmse


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_a_blank_cell_is_invisible_and_only_the_global_tokenizer_grows_with_the_square(tokenizer):
    networks = [MaskedTransformer(torch.arange(fields), tokenizer, 8, 1, 2) for fields in (100, 200)]
    small, large = (sum(weight.numel() for weight in network.parameters()) for network in networks)
    assert (large / small > 3.5) if tokenizer == "global" else (large / small <= 2)
    torch.nn.init.ones_(networks[0].head)
    blank = (torch.arange(100) < 10).float()[None]
    assert torch.equal(networks[0](torch.ones(1, 100), blank), networks[0](1 + 7 * blank, blank))


def test_a_tilt_corrects_self_masking():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(4000, 2))
    amputed = amputed_of(truth, (rng.logistic(size=truth.shape) < truth - 1) & [True, False])

    def bias(**settings):
        return (solved(amputed, "transformer", "draw", **SMALL["transformer"], **settings) - truth)[
            amputed.cells
        ].mean()

    assert bias() < -0.7 and abs(bias(tilt={"0": 1})) < 0.25


def test_propensity_weights_and_pattern_masking_fit_the_rows_that_have_the_blanks():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    y = x + 0.1 * rng.normal(size=3000)
    blocks = amputed_of(np.column_stack([x, y, y, y, y]), (rng.random((3000, 1)) < 0.3) & (np.arange(5) > 0))
    small = SMALL["transformer"] | {"mask_rate": 0.05}
    assert (
        scored(blocks, "transformer", masking="patterns", **small).rmse
        < 0.8 * scored(blocks, "transformer", **small).rmse
    )
    # Where x is high, y rises with it and often goes missing. A short training must choose which rows to fit.
    hidden = (rng.logistic(size=(3000, 1)) < 3 * x[:, None] - 4) & [False, True]
    mar, brief = amputed_of(np.column_stack([x, np.exp(x)]), hidden), small | {"steps": 40, "mask_rate": 0.3}
    assert scored(mar, "transformer", weighting="propensity", **brief).rmse < scored(mar, "transformer", **brief).rmse


def test_the_trial_picks_the_best_listed_method_beside_the_mean(town, town_columns):
    listed = Imputation(
        methods=[Method(name="gain", steps=1), Method(name="mice")], trial={"columns": ["height"], "mechanism": "mcar"}
    )
    trial = judge_trial(run_trial(town(600), town_columns, listed, np.random.default_rng(0)))
    assert [score.method for score in trial.scores] == ["gain (steps=1)", "mice", "mean"]
    assert (trial.best.name, trial.columns, trial.scores[0].wrong) == ("mice", ["height"], None)


def test_the_trial_replays_nonresponse_and_copes_with_a_table_too_small_to_test(town, town_columns):
    trial, none = (
        judge_trial(run_trial(town(rows), town_columns, Imputation(), np.random.default_rng(0))) for rows in (600, 5)
    )
    assert (trial.mechanism, trial.columns, trial.rate) == ("replay", ["hours"], pytest.approx(0.2, abs=0.01))
    assert (none.scores, none.best.name) == ([], "boosted")


def test_the_trial_finds_nonresponse_that_its_sample_would_miss(town, town_columns):
    table = town(20_000).with_columns(hours=pl.when(pl.int_range(pl.len()) > 0).then(40), age=30)
    cheap = Imputation(methods=[Method(name="mean")], trial={"most_rows": 100})
    assert run_trial(table, town_columns, cheap, np.random.default_rng(0)).amputed.mechanism == "replay"


def test_scores_have_known_values():
    truth, values = np.array([[0.0, 0], [10, 1], [5, 1]]), np.array([[3.0, 0], [6, 0], [5, 1]])
    amputed = amputed_of(truth, np.array([[True] * 2] * 2 + [[False] * 2]), [Field("x"), Field("k", levels=2)])
    score = score_imputer(amputed, ImputedValues(Method(name="any"), values, values))
    assert (score.rmse, score.wrong, score.shape) == pytest.approx((0.125**0.5, 0.5, 50))


def test_an_imputer_works_in_a_scikit_learn_pipeline():
    amputed = one_factor(200)
    features, label = np.where(amputed.cells, np.nan, amputed.truth)[:, :3], amputed.truth[:, 4]
    pipeline = make_pipeline(clone(ImputingTransformer(random_state=0)), LinearRegression())
    assert cross_val_score(pipeline, features, label, cv=2).min() > 0.75


def test_frames_come_back_as_they_went_in_even_if_training_had_no_blank():
    whole = pd.DataFrame({"x": np.arange(100.0), "side": ["low"] * 50 + ["high"] * 50}, index=range(100, 200))
    fitted = ImputingTransformer(random_state=0).fit(whole)
    filled = fitted.transform(pd.DataFrame({"x": [90, np.nan], "side": [None, "low"]}, index=[7, 3]))
    assert filled.loc[7, "side"] == "high" and filled.loc[3, "x"] < 40
    assert list(fitted.get_feature_names_out()) == ["x", "side"]
    assert fitted.transform(pl.DataFrame({"x": [5.0], "side": ["unseen"]})).row(0) == (5, "unseen")


def test_knn_predicts_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.integers(0, 4, 300), rng.normal(size=(300, 3))])
    rows[:, [0, 2, 3]] = np.where(rng.random((300, 3)) < 0.2, np.nan, rows[:, [0, 2, 3]])
    rows[0] = np.nan
    knn = Knn([Field("a", levels=4), *map(Field, "bcd")], Knn.Settings(), range(4), "point")
    knn.fit(rows, np.isnan(rows), rng)
    dense = knn.encoding.expand(rows)
    np.testing.assert_allclose(knn.predict(dense, rng), KNNImputer().fit_transform(dense))


def test_a_long_table_is_learnt_from_a_sample_that_keeps_rare_answers():
    known = np.column_stack([np.ones(100_000, dtype=bool), np.arange(100_000) % 1000 == 0])
    learnt = rows_to_learn_from(known, 5000, np.random.default_rng(0))
    assert 5000 <= len(learnt) <= 5100
    assert known[learnt, 1].sum() == 100
