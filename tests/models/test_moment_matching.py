import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthgate.core.encoding import Field
from synthgate.core.heaps import find_heaps
from synthgate.models.synthesis.moment_matching import match_moments

FIELDS = [
    Field("staff", decimals=0, low=1),
    Field("sales", decimals=2, special_codes=(-8,)),
    Field("exports", decimals=0),
    Field("margin", decimals=1, low=-20, high=30),
    Field("sector", levels=3),
]


def firms(count, seed, link=1.0):
    rng = np.random.default_rng(seed)
    size = rng.normal(size=count)
    staff, sales, exports = (np.exp(base + link * size + rng.normal(0, 0.6, count)) for base in (3, 8, 6))
    margin = 5 + 3 * link * size + rng.normal(0, 6, count)
    columns = [staff, sales, exports * (rng.random(count) < 0.3), margin, rng.integers(0, 3, count).astype(float)]
    return np.column_stack([field.tidy(column) for field, column in zip(FIELDS, columns, strict=True)])


def test_means_and_covariances_are_met_by_a_file_of_another_length():
    real, synthetic = firms(2000, 0), firms(3000, 1, link=0.7)
    calibrated = match_moments(synthetic, real, FIELDS)[:, :4]
    assert np.abs(np.corrcoef(synthetic[:, :4].T) - np.corrcoef(real[:, :4].T)).max() > 0.1
    assert calibrated.mean(axis=0) == pytest.approx(real[:, :4].mean(axis=0), rel=1e-3)
    assert np.cov(calibrated.T, ddof=0) == pytest.approx(np.cov(real[:, :4].T, ddof=0), rel=0.01)


def test_a_file_that_already_fits_is_left_alone():
    real = firms(500, 0)
    assert np.array_equal(match_moments(real[::-1], real, FIELDS), real[::-1])


def test_a_shift_of_under_half_a_unit_survives_rounding():
    synthetic = np.random.default_rng(0).integers(10, 60, (2000, 1)).astype(float)
    real = synthetic + (np.arange(2000) % 4 == 0)[:, None]
    assert match_moments(synthetic, real, [Field("age", decimals=0)]).mean() == pytest.approx(real.mean(), abs=0.01)


@given(st.integers(0, 1000), st.integers(0, 300), st.floats(0, 1.5))
def test_bounds_precision_zeros_blanks_codes_and_categories_are_kept(seed, count, link):
    real, synthetic = firms(300, seed), firms(count, seed + 1, link)
    for rows in (real, synthetic):
        rows[::7, 1], rows[::5, 3] = -8, np.nan
    calibrated = match_moments(synthetic, real, FIELDS)
    for field, before, after in zip(FIELDS, synthetic.T, calibrated.T, strict=True):
        assert np.array_equal(after, field.tidy(after), equal_nan=True)
        assert np.array_equal(field.is_amount(before), field.is_amount(after))
    assert np.array_equal(calibrated[:, 4], synthetic[:, 4])
    assert not calibrated[synthetic[:, 2] == 0, 2].any() and (calibrated[:, 2] >= 0).all()


def test_constant_and_empty_columns_are_carried_through():
    rows = np.tile([3.0, np.nan], (20, 1))
    assert np.array_equal(match_moments(rows, rows, [Field("constant"), Field("empty")]), rows, equal_nan=True)


def test_a_heap_stands_out_from_its_neighbours():
    hours = np.concatenate([np.repeat(np.arange(60.0), 20), np.zeros(300), np.full(500, 40.0)])
    assert find_heaps(hours).tolist() == [0, 40]
