import numpy as np
import pytest

from synthgate.core.encoding import Field
from synthgate.core.neighbours import kd_tree
from synthgate.core.neighbours.search import Space

FIELDS = [
    Field("few", levels=3),
    Field("many", levels=200),
    Field("coded", special_codes=(-8,)),
    Field("heaped"),
    Field("empty"),
]


def awkward(count, seed):
    rng = np.random.default_rng(seed)
    rows = np.column_stack(
        [
            rng.integers(0, 4, count),
            np.minimum(rng.zipf(1.3, count) - 1, 200),
            rng.choice([-8, *range(30)], count),
            rng.lognormal(0, 2, count) * (rng.random(count) < 0.5),
            np.full(count, np.nan),
        ]
    )
    return np.where(rng.random(rows.shape) < 0.1, np.nan, rows)


@pytest.fixture
def small_leaves(monkeypatch):
    def shrink():
        monkeypatch.setattr(kd_tree, "SUBTREE_ROWS", 128)
        monkeypatch.setattr(kd_tree, "LEAF_ROWS", 8)

    return shrink


def test_a_query_is_compared_on_the_cells_it_has():
    fields = [Field("a", levels=3), Field("b", levels=3), Field("c", levels=3)]
    references = np.array([[0, 1, 2], [1, 1, np.nan]])
    found = Space(references, fields).nearest(np.array([[0, np.nan, 2], [1, 1, 0]]), references, k=2)
    np.testing.assert_allclose(found.distances**2, [[0, 2], [1, 2]], atol=1e-6)
    assert found.indices.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("seed", range(3))
def test_pruning_finds_what_comparing_every_pair_finds(small_leaves, seed):
    references, queries = awkward(1000, seed), awkward(300, seed + 10)
    space = Space(references, FIELDS)
    whole = space.nearest(queries, references, 3)
    small_leaves()
    pruned = space.nearest(queries, references, 3)
    np.testing.assert_allclose(pruned.distances, whole.distances, atol=2e-3)
    is_copy = whole.distances == 0
    assert is_copy.any()
    assert (pruned.indices == whole.indices)[is_copy].mean() > 0.95  # rounding settles a few ties


def test_a_shortened_search_is_exact_between_its_two_limits(small_leaves):
    references, queries = awkward(1000, 0), awkward(300, 1)
    space = Space(references, FIELDS)
    true = space.nearest(queries, references).distances
    small_leaves()
    found = space.nearest(queries, references, within=0.5, enough=0.1).distances
    between = (true > 0.1) & (true <= 0.5)
    np.testing.assert_allclose(found[between], true[between], atol=1e-4)
    assert (found[true <= 0.1] <= 0.1).all()
    assert (found >= true - 2e-3).all()
    assert np.isinf(found).any()


def test_a_search_passes_over_a_household(small_leaves):
    rows = np.random.default_rng(0).normal(size=(900, 3))
    homes = np.arange(900) % 300
    rows[300:] = rows[homes[300:]] + 1e-3
    space = Space(rows, [Field(name) for name in "abc"])
    whole = space.nearest(rows, rows, 1, homes, homes)
    small_leaves()
    np.testing.assert_allclose(space.nearest(rows, rows, 1, homes, homes).distances, whole.distances, atol=1e-4)
    assert (homes[whole.indices[:, 0]] != homes).all()
    assert (homes[space.nearest(rows, rows, 1, np.arange(900)).indices[:, 0]] == homes).all()
