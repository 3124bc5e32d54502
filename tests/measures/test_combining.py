import numpy as np
import pytest
from scipy import stats

from synthgate.core.errors import InputError
from synthgate.measures.combining import pool


def test_a_case_worked_by_hand():
    # Within 2, between 1, so the total is 2 + 4/3 and two fifths of it is due to nonresponse.
    pooled = pool([1, 2, 3], [1, 2, 3])
    assert (pooled.estimate, pooled.standard_error**2) == pytest.approx((2, 10 / 3))
    assert (pooled.missing_share, pooled.degrees_of_freedom) == pytest.approx((0.4, 12.5))
    assert pooled.high == pytest.approx(2 + stats.t.ppf(0.975, 12.5) * (10 / 3) ** 0.5)


def test_the_small_sample_correction():
    observed = 17 * 0.6 * 18 / 20
    assert pool([1, 2, 3], [1, 2, 3], complete_df=17).degrees_of_freedom == pytest.approx(1 / (1 / 12.5 + 1 / observed))


def test_tables_that_agree_give_the_usual_interval_for_each_parameter():
    pooled = pool([[5, 1]] * 3, [[4, 0]] * 3)
    assert pooled.low == pytest.approx([5 - 1.959964 * 2, 1])


@pytest.mark.parametrize("given", [([1], [1]), ([1, 2], [1]), ([1, np.nan], [1, 1]), ([1, 2], [1, -1])])
def test_unusable_results_are_refused(given):
    with pytest.raises(InputError):
        pool(*given)
