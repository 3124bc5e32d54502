import numpy as np
import pytest

from synthgate.core.encoding import Field
from synthgate.measures.utility.moments import moment_errors

TWO = [Field("a"), Field("b")]


def test_a_case_worked_by_hand():
    real = np.array([[1.0, 2], [2, 4], [3, 6]])
    synthetic = np.array([[2.0, 6], [4, 4], [6, 2]])
    errors = moment_errors(real, synthetic, TWO)
    assert errors["maeo"] == pytest.approx((1 + 1 + 1 + 2 + 0 + 2 / 3) / 6)
    assert (errors["maeo_median"], errors["maem"], errors["maec_median"]) == pytest.approx((1, 0.5, 2))
    assert errors["maec"] == pytest.approx(2 / 3)  # one pair, over the paper's r(r+1)/2 = 3


def test_zeros_blanks_codes_and_constants_are_dropped_and_counted():
    fields = [Field("a", special_codes=(-8,)), Field("b"), Field("constant"), Field("kind", levels=2)]
    real = np.array([[0, 1, 0.1, 0], [2, 2, 0.1, 1], [-8, 5, 0.1, 0], [4, np.nan, 0.1, 1], [6, 9, 0.1, 1]])
    synthetic = np.where(real == -8, np.nan, real)
    synthetic[:, 3] = 0
    errors = moment_errors(real, synthetic, fields)
    assert (errors["maeo"], errors["maem"], errors["maec"]) == pytest.approx((0, 0, 0))
    assert (errors["maeo_dropped"], errors["maem_dropped"], errors["maec_dropped"]) == (3, 0, 2)


def test_what_is_undefined_is_left_out():
    rows = np.array([[0.0], [1], [1]])
    assert moment_errors(rows, rows, [Field("kind", levels=2)]) == {}
    assert "maec" not in moment_errors(rows, rows[:2], [Field("a")])
