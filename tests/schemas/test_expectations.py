import polars as pl

from synthgate.schemas.spec.columns import Column
from synthgate.schemas.validation.expectations import profile


def test_a_candidate_is_held_to_the_inputs_profile(town, town_columns):
    baseline, table = profile(town(2000), town_columns), town(2000, seed=1)
    assert profile(table, town_columns, baseline).unmet == []
    spoilt = table.with_columns(pl.col("age") + 100, weight=pl.lit(None, pl.Float64))
    assert profile(spoilt, town_columns, baseline).unmet == [
        "age: within its bounds",
        "weight: as many empty cells as the input",
    ]


def test_the_input_is_held_only_to_what_pandera_leaves_open(town, town_columns):
    assert profile(town(100), town_columns).checked == 0
    columns = town_columns | {"id": Column(type="integer", role="identifier")}
    columns["weight"] = Column(type="number", role="weight")
    found = profile(town(100).with_columns(id=1, weight=-1.0), columns)
    assert (found.checked, found.unmet) == (2, ["id: a different value on every row", "weight: no negative weight"])
