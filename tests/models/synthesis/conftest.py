import numpy as np
import polars as pl
import pytest

from synthgate.core.dataset import Dataset
from synthgate.core.encoding import Encoding
from synthgate.models.interface import synthesize_table
from synthgate.models.synthesis.reparametrisation import Constraints, Reparametrisation
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.synthesis import Synthesis

TYPES = {pl.Date: "date", pl.Datetime: "datetime", pl.Time: "time", pl.String: "category", pl.Int64: "integer"}


def _described(cells, given):
    """As a hand-written spec without rules would describe it."""
    table = pl.DataFrame(cells).fill_nan(None)
    plain = {series.name: {"type": TYPES.get(series.dtype.base_type(), "number")} for series in table}
    return table, {name: Column(**(keys | (given or {}).get(name, {}))) for name, keys in plain.items()}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def synthesized():
    """The file and its notes. Drawing each column alone keeps no relation by itself, so any that holds was put back."""

    def make(cells, columns=None, method="independent", **settings):
        checked = Synthesis.parse({"methods": [method], **settings}, "synthesis")
        made, notes, _ = synthesize_table(*_described(cells, columns), checked, 1, None)
        return made.tables[0], notes

    return make


@pytest.fixture(scope="session")
def learnt():
    """The reparametrisation, the encoded rows, and the working rows."""

    def learn(cells, columns=None):
        table, described = _described(cells, columns)
        encoding, dataset = Encoding.fit(table, described), Dataset.flat(table, described)
        rows = encoding.encode(table)
        working, working_rows = Reparametrisation.learn(rows, encoding, dataset, 5, Constraints())
        return working, rows, working_rows

    return learn
