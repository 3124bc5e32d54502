import polars as pl
import pytest

from synthgate.core.errors import InputError
from synthgate.schemas.recoding.columns import mask_column
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.imputation import Masking


def test_codes_that_pandas_stored_as_floats_are_merged_and_a_mask_that_does_nothing_is_refused():
    series, column = pl.Series("region", [1.0, 2.0, 3.0, None]), Column(type="category")
    assert mask_column(series, column, Masking(groups={"north": ["1", "2"]}))[0].to_list() == [
        "north",
        "north",
        "3",
        None,
    ]
    with pytest.raises(InputError, match="no listed level"):
        mask_column(series, column, Masking(groups={"north": ["01", "02"]}))
