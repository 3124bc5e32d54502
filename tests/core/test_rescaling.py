"""An earlier release's numbers in the present unit. The true conversion is known."""

import numpy as np
import polars as pl
import pytest

from synthgate.core.linkage.rescaling import find_rescaling, rescaled
from synthgate.schemas.spec.columns import Column

COLUMNS = {"pay": Column(type="number", decimals=2, special_codes=[-8])}
BEFORE = pl.Series("old", np.random.default_rng(0).lognormal(7, 1, 5000).round(2)).scatter(range(3000), 0)
RELEASED = pl.Series("pay", [0, 1000, None, -8])


@pytest.mark.parametrize(("factor", "offset"), [(12, 0), (1.95583, 0), (0.001, 0), (1.8, 32), (-1, 1)])
def test_a_linear_change_is_found_among_zeros_codes_blanks_and_revisions(factor, offset):
    now = (offset + factor * BEFORE).round(2).alias("pay")
    now = now.scatter(range(3000, 3050), 7).scatter(range(3050, 3100), None).scatter(range(3100, 3900), -8)
    zero, amount, blank, code = rescaled(RELEASED, find_rescaling(now, BEFORE, COLUMNS), COLUMNS)
    assert (zero, amount) == pytest.approx((offset, offset + factor * 1000), abs=0.011)
    assert (blank, code) == (None, -8)


@pytest.mark.parametrize("now", [BEFORE.shuffle(1), BEFORE.sqrt(), BEFORE.cast(pl.String), BEFORE.clear(5000)])
def test_any_other_change_is_no_conversion(now):
    assert find_rescaling(now.alias("pay"), BEFORE, COLUMNS) is None
