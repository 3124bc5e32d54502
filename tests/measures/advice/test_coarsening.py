import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthgate.core.dataset import Dataset
from synthgate.measures.advice.coarsening import capped, coarsened, roundest
from synthgate.schemas.recoding.columns import mask_column
from synthgate.schemas.spec.columns import Column


def alone(values, **keys):
    return Dataset.flat(pl.DataFrame({"x": values}), {"x": Column(**keys)})


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(870, 1240, 1000), (31, 38, 35), (0.121, 0.134, 0.13), (-3, 7, 0), (-62, -44, -50)]
)
def test_the_roundest_number(low, high, expected):
    assert roundest(low, high) == expected


@given(st.integers(0, 10**6), st.floats(0, 0.9), st.integers(-3, 6))
def test_bands_and_caps_hold_enough_units_and_leave_special_codes_alone(seed, zeros, scale):
    rng = np.random.default_rng(seed)
    amounts = rng.lognormal(0, 1.5, 1000) * 10.0**scale * (rng.random(1000) > zeros)
    table = alone(np.r_[amounts, [-8] * 5], type="number", special_codes=[-8])
    bands, cap = coarsened(table, "x", 5).bands, capped(table, "x", 5)
    assert np.bincount(np.searchsorted(bands, amounts, "right")).min() >= 30
    assert (amounts >= cap.top).sum() >= 20
    assert cap.bottom is None or (cap.bottom >= 0 and (amounts <= cap.bottom).sum() >= 20)


def test_a_band_starts_where_a_skip_ends(town, town_columns):
    assert 15 in coarsened(Dataset.flat(town(1000), town_columns), "age", 5).bands


def test_rare_levels_are_pooled_under_a_new_name_and_no_answer_stays_apart():
    table = alone(
        np.repeat(["other", "b", "c", "d", "9"], [500, 440, 25, 25, 10]), type="category", missing_codes=["9"]
    )
    assert coarsened(table, "x", 5).groups == {"other 2": ["c", "d"]}
    assert coarsened(alone(["a", "b"] * 500, type="category"), "x", 5) is None


def test_an_ordinal_column_merges_neighbours_and_stays_ordered():
    table = alone(list("fedcba") * 200, type="ordinal", levels=list("fedcba"))
    _, column = mask_column(table.rows["x"], table.columns["x"], coarsened(table, "x", 5))
    assert (column.type, len(column.levels), column.levels[0][0], column.levels[-1][-1]) == ("ordinal", 3, "f", "a")
