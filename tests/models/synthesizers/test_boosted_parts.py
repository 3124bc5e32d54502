import lightgbm as lgb
import numpy as np
import pytest

from synthgate.core.boosting import REPRODUCIBLE
from synthgate.core.encoding import Field
from synthgate.models.synthesizers.boosted import mixture, network
from synthgate.models.synthesizers.boosted.predictors import BLANK, ColumnEncoder
from synthgate.models.synthesizers.boosted.probabilities import sort_positions, systematic_sample
from synthgate.models.synthesizers.boosted.selection import MOST_PREDICTORS, choose_predictors
from synthgate.models.synthesizers.boosted.trees import PARAMETERS, ResidualTrees

RNG = np.random.default_rng


@pytest.mark.parametrize(("goal", "outputs"), [({"objective": "binary"}, 1), ({"objective": "multiclass"}, 3)])
def test_stored_trees_score_as_lightgbm_does_even_for_blanks_and_unseen_codes(goal, outputs):
    rng = RNG(0)
    inputs = np.column_stack([rng.integers(90, size=6000), rng.normal(size=6000), rng.integers(-3, 4, 6000)])
    inputs[::9, 1] = BLANK
    labels = (inputs[:, 0] % 3 + (inputs[:, 1] > 0.3) + (inputs[:, 2] == 0)) % max(outputs, 2)
    settings = REPRODUCIBLE | PARAMETERS | goal | {"num_class": outputs, "num_leaves": 32, "min_data_per_group": 5}
    trees = lgb.train(settings, lgb.Dataset(inputs, labels, categorical_feature=[0]), 12)
    inputs[:50, 0] = 500
    scores = ResidualTrees(text=trees.model_to_string(), outputs=outputs).scores(inputs)
    assert pytest.approx(trees.predict(inputs, raw_score=True).reshape(6000, -1), abs=1e-5) == scores.T


def test_the_gradients_of_a_network_under_a_mixture_are_those_of_its_loss():
    rng = RNG(0)
    features, anchors, middle = rng.normal(size=(40, 3)), rng.normal(size=(2, 40)), rng.normal(size=40)
    scales, radius, rows = np.array([[0.7], [1.1]]), rng.uniform(0.01, 0.5, 40), np.arange(40)

    def loss(outputs, _):
        return mixture._loss(mixture.Components.of(outputs, anchors, scales), middle, radius, scales)

    size = (network.WIDTH + 6) * (3 + network.WIDTH)
    weights, step, gradients = rng.normal(0, 0.03, size), rng.normal(0, 1e-7, size), np.zeros(size)
    network.Layers.of(weights, 6).backward(features, rows, loss, network.Layers.of(gradients, 6))
    before, after = (loss(network.Layers.of(w, 6).forward(features)[0], rows)[0] for w in (weights, weights + step))
    assert (after - before).mean() == pytest.approx(gradients @ step, rel=1e-3)


def test_each_row_keeps_its_own_probability_and_each_cell_gets_its_expected_count():
    rng = RNG(0)
    cells, p, nodes = rng.integers(5, size=300), rng.choice([0, 0.1, 0.5, 0.8, 1], 300), np.zeros(300, int)
    chosen = np.array([systematic_sample(p, nodes, sort_positions([cells], 300, rng), rng) for _ in range(1000)])
    assert chosen.mean(axis=0) == pytest.approx(p, abs=0.07)
    assert not chosen[:, p == 0].any()
    assert chosen[:, p == 1].all()
    independent = (p * (1 - p))[cells == 2].sum()
    assert chosen[:, cells == 2].sum(axis=1).var() < independent / 5


def test_two_coins_drawn_in_the_same_order_are_uncorrelated():
    rng, count = RNG(0), 20_000
    cells = [rng.permutation(count)]
    coins = [
        systematic_sample(np.full(count, 0.5), np.zeros(count, int), sort_positions(cells, count, rng), rng)
        for _ in range(6)
    ]
    assert np.abs(np.corrcoef(coins) - np.eye(6)).max() < 0.03


def test_a_far_parent_is_chosen_before_many_copies_of_a_stronger_one():
    rng, field = RNG(0), Field("x")
    size, far = rng.normal(size=(2, 1000))
    columns = [far, *(size + rng.normal(0, 0.05, 1000) for _ in range(40)), 3 * size + far]
    chosen = choose_predictors(
        (ColumnEncoder.fit(values, field).encode(values, field) for values in columns), len(columns)
    )
    assert chosen[-1][1] == 0
    assert [sorted(own) for own in chosen[:4]] == [[], [0], [0, 1], [0, 1, 2]]
    assert len(chosen[-1]) == MOST_PREDICTORS
