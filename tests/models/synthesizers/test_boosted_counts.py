"""The default synthesizer must not give the training counts back, nor lose what is real in them."""

import numpy as np
import polars as pl
import pytest

from synthgate.models import synthesize
from synthgate.models.synthesizers.boosted.bootstrap import bootstrap_weights
from synthgate.models.synthesizers.boosted.probabilities import weighted_ranks
from synthgate.models.synthesizers.boosted.shrinkage import shrink_counts

RNG = np.random.default_rng
COLUMNS = {"first": {"type": "category"}, "age": {"type": "integer"}, "job": {"type": "category"}}
LEVELS = 60


@pytest.fixture(scope="module")
def people():
    return pl.DataFrame(RNG(0).integers(LEVELS, size=(1500, 3)), list(COLUMNS))


def counts(table, name, rows=1500):
    return np.bincount(table[name], minlength=LEVELS) * rows / table.height


def chi_square(a, b):
    """For each cell: 1 where `a` is a simple random sample from `b`."""
    return np.mean((a - b) ** 2) / np.mean(b)


def test_a_file_ten_times_as_long_still_has_the_error_of_sampling_in_its_counts(people):
    made = synthesize(people, COLUMNS, rows=15_000, seed=1)
    for name in COLUMNS:
        assert 0.7 < chi_square(counts(made, name), counts(people, name)) < 3.5


def test_the_errors_of_two_editions_under_one_seed_do_not_cancel(people):
    corrected = people.with_columns(people["age"].clone().scatter(0, people["age"][1]))
    first, *others = (synthesize(table, COLUMNS, seed=1) for table in (people, people, corrected, people[:-1]))
    assert first.equals(others[0])
    for other in others[1:]:
        for name in ("first", "job"):
            assert chi_square(counts(first, name), counts(other, name)) > 1.4


def test_levels_that_are_drawn_within_groups_have_that_error_too():
    real = pl.DataFrame({"town": np.arange(900).repeat(8)})
    made = synthesize(real, {"town": {"type": "category", "identifier": False}}, rows=72_000, seed=1)
    assert chi_square(np.bincount(made["town"], minlength=900) / 10, np.full(900, 8)) > 1


def test_small_cells_get_more_noise_than_sampling_gives_and_large_ones_about_as_much():
    sizes, rng = np.array([20, 1980]), RNG(0)
    values = np.repeat([0, 1], sizes)
    totals = np.array([np.bincount(values, bootstrap_weights(values, np.arange(2000), rng)) for _ in range(1000)])
    assert totals.mean(axis=0) == pytest.approx(sizes, rel=0.03)
    assert totals.var(axis=0) / sizes == pytest.approx([2.17, 1.04], rel=0.15)


def test_the_members_of_a_household_share_a_weight():
    weights = bootstrap_weights(np.arange(6.0), np.array([7, 7, 3, 3, 3, 9]), RNG(0))
    assert weights[0] == weights[1] != weights[2] == weights[4] != weights[5]


def test_chance_counts_are_shrunk_to_the_curve_and_a_heap_is_kept():
    expected = np.linspace(200, 50, 150)
    expected[40] = 900
    observed = RNG(0).poisson(expected)
    values = np.arange(150).repeat(observed)
    shrunk = np.bincount(values, shrink_counts(values, np.ones(len(values))))
    assert chi_square(shrunk[50:], expected[50:]) < chi_square(observed[50:], expected[50:]) / 3
    assert shrunk[35:46] == pytest.approx(observed[35:46], rel=0.1)
    assert shrunk.sum() == pytest.approx(observed.sum(), rel=0.005)


def test_a_short_scale_is_not_shrunk():
    values = np.arange(5).repeat([30, 34, 29, 33, 31])
    assert (shrink_counts(values, np.ones(len(values))) == 1).all()


def test_ranks_are_drawn_by_weight_and_stay_in_their_range():
    cumulative, low = np.cumsum([0, 9, 1, 3, 9]), np.ones(5, dtype=int)
    assert weighted_ranks(cumulative, low, low + 2, np.array([0, 0.24, 0.26, 0.9, 1])).tolist() == [1, 1, 2, 2, 2]
