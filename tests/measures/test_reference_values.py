"""The figures of R's synthpop 1.9-2 on one pair of tables, to five digits."""

from functools import reduce

import numpy as np
import polars as pl
import pytest

from synthgate.core.encoding import Encoding
from synthgate.measures.cells import Binning, combine
from synthgate.measures.risk.keys import attribution, identity
from synthgate.measures.utility.tables import table_pmse
from synthgate.schemas.spec.columns import Column

KEYS = ["sex", "age", "region", "placesize"]


@pytest.fixture(scope="module")
def cells(shared_data):
    """For some columns, the cell of each original row and of each synthetic row."""
    files = [
        pl.read_csv(shared_data / "reference" / f"{name}.csv", infer_schema=False) for name in ("original", "synthetic")
    ]
    both = pl.concat(files)
    encoding = Encoding.fit(both, {name: Column(type="category") for name in both.columns})
    rows = encoding.encode(both)
    cut = Binning(rows, encoding.fields, groups=10).of(rows)
    return lambda *names: np.split(reduce(combine, (cut[:, encoding.names.index(name)] for name in names)), 2)


def test_identity_disclosure(cells):
    assert [100 * found.mean() for found in identity(*cells(*KEYS))] == pytest.approx([67.5, 18.29167], rel=1e-6)


@pytest.mark.parametrize(
    ("target", "in_original", "figures"),
    [
        ("ls", 76.29167, [51.66667, 32.625, 12.16667, 17.80437]),
        ("marital", 88.66667, [51.66667, 41.5, 30.70833, 35.96597]),
    ],
)
def test_attribute_disclosure(cells, target, in_original, figures):
    (keys, their_keys), (levels, their_levels) = cells(*KEYS), cells(target)
    assert [100 * one.mean() for one in attribution(keys, levels, their_keys, their_levels)] == pytest.approx(
        figures, rel=1e-6
    )
    assert 100 * attribution(keys, levels, keys, levels).disclosed.mean() == pytest.approx(in_original, rel=1e-6)


@pytest.mark.parametrize(
    ("columns", "figures"),
    [
        (["ls"], (0.0001101909, 0.7052219, 6)),
        (["sex", "edu"], (0.0003385362, 1.857113, 7)),
        (["marital", "ls"], (0.00166378, 1.879093, 34)),
    ],
)
def test_pmse_of_tables(cells, columns, figures):
    assert table_pmse(*(np.bincount(side, minlength=100) for side in cells(*columns))) == pytest.approx(
        figures, rel=1e-5
    )
