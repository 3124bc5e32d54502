import polars as pl
import pytest

from synthgate.core.errors import InputError
from synthgate.measures.risk.key_uniques import singled_out_share
from synthgate.schemas.spec.columns import Column

KEYS = {"age": Column(type="integer", role="key"), "*": Column(type="category", role="key")}


def test_a_blank_is_a_value_of_its_own_and_a_wholly_blank_record_is_not_counted():
    table = pl.DataFrame({"age": [30, 30, 30, 40, None], "*": ["f", "f", None, "m", None]})
    assert singled_out_share(table, KEYS) == 2 / 5
    assert singled_out_share(table, KEYS, fewest=3) == 4 / 5


def test_members_of_one_household_do_not_hide_each_other():
    table = pl.DataFrame({"age": [9, 9, 50, 50], "*": ["f"] * 4, "home": [1, 1, 2, 3]})
    assert singled_out_share(table, KEYS | {"home": Column(type="integer", role="household")}) == 0.5


def test_a_file_without_keys_cannot_be_cleared():
    with pytest.raises(InputError, match="role: key"):
        singled_out_share(pl.DataFrame({"age": [1, 1]}), {"age": Column(type="integer")})
