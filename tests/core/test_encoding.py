from datetime import date

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from synthgate.core.encoding import Encoding
from synthgate.schemas.spec.columns import Column

ROWS = st.tuples(
    st.none() | st.integers(-(2**31), 2**31 - 1),
    st.none() | st.floats(-1e12, 1e12),
    st.none() | st.text(max_size=3),
    st.none() | st.booleans(),
    st.none() | st.dates(date(1900, 1, 1), date(2100, 1, 1)),
)
TYPES = {"integer": pl.Int32, "number": pl.Float64, "text": pl.String, "flag": pl.Boolean, "date": pl.Date}
COLUMNS = {name: Column(type="category" if name in ("text", "flag") else name) for name in TYPES}


@given(st.lists(ROWS, min_size=1, max_size=12))
def test_a_table_comes_back_from_its_encoding(rows):
    table = pl.DataFrame(rows, TYPES, orient="row")
    encoding = Encoding.fit(table, COLUMNS)
    back = encoding.decode(encoding.encode(table))
    assert back.drop("number").equals(table.drop("number"))
    np.testing.assert_allclose(back["number"], table["number"], rtol=1e-14)


def test_a_code_is_the_same_however_it_was_stored():
    encoding = Encoding.fit(pl.DataFrame({"code": [7, 7, 9]}), {"code": Column(type="category")})
    for stored in ([9.0, 7.0, 8.0], ["9", "7", "8"]):
        assert encoding.encode(pl.DataFrame({"code": stored})).ravel().tolist() == [1, 0, 2]
