import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from synthgate.core.encoding import Field
from synthgate.models.neural.features import FeatureDataset, Features

FIELDS = [
    Field("kind", levels=200),
    Field("income", decimals=0, special_codes=(-8, 999_999_999)),
    Field("constant"),
    Field("empty"),
    Field("group", levels=4),
]


def invent(count, seed):
    rng = np.random.default_rng(seed)
    kind, income = rng.integers(0, 200, count), rng.lognormal(8, 1, count).round()
    income = np.choose(rng.choice(5, count, p=[0.4, 0.4, 0.1, 0.05, 0.05]), [income, 0, -8, 999_999_999, np.nan])
    return np.column_stack([kind, income, np.full(count, 7), np.full(count, np.nan), kind % 4])


def vectors(rows, features):
    return FeatureDataset(rows, features, torch.device("cpu"))[torch.arange(len(rows))].double().numpy()


@given(st.integers(1, 3000), st.integers(0, 100), st.sampled_from(["min_max", "normal"]))
def test_rows_come_back_from_their_vectors(count, seed, scaling):
    rows = invent(count, seed)
    features = Features.fit(rows, FIELDS, scaling)
    assert np.allclose(features.decode(vectors(rows, features)), rows, rtol=1e-5, equal_nan=True)


@pytest.mark.parametrize("scaling", ["min_max", "normal"])
def test_any_vector_decodes_to_real_levels_and_pairs_and_to_amounts_in_range(scaling):
    rows = invent(3000, 0)
    features = Features.fit(rows, FIELDS, scaling)
    made = features.decode(np.random.default_rng(0).normal(0, 3, (2000, features.width)))
    assert set(made[:, 0]) <= set(rows[:, 0]) and np.array_equal(made[:, 4], made[:, 0] % 4)
    real, amounts = (part[FIELDS[1].is_amount(part[:, 1]), 1] for part in (rows, made))
    assert real.min() <= amounts.min() and amounts.max() <= real.max()


def test_five_thousand_levels_take_a_few_dozen_entries():
    rows = np.repeat(np.arange(5000.0), 2)[:, None]
    assert Features.fit(rows, [Field("place", levels=5000)], "normal").blocks == [18, 18, 18]


def test_matched_amounts_have_the_real_distribution_whatever_the_networks():
    rng = np.random.default_rng(0)
    rows, askew = rng.lognormal(size=(2000, 1)), rng.exponential(size=(20_000, 1))
    features = Features.fit(rows, [Field("income")], "normal")
    features.match_amounts([askew])
    ranks = [0.01, 0.25, 0.5, 0.9, 0.99]
    assert np.quantile(features.decode(askew), ranks) == pytest.approx(np.quantile(rows, ranks), rel=0.03)
