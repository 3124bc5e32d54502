import polars as pl

from synthgate.schemas.spec.columns import Column
from synthgate.schemas.validation.expectations import check_expectations


def test_a_candidate_is_held_to_the_inputs_profile(town, town_columns):
    baseline, table = check_expectations(town(2000), town_columns), town(2000, seed=1)
    assert check_expectations(table, town_columns, baseline).unmet == []
    spoilt = table.with_columns(pl.col("age") + 100, weight=pl.lit(None, pl.Float64))
    assert check_expectations(spoilt, town_columns, baseline).unmet == [
        "age: within its bounds",
        "weight: as many empty cells as the input",
    ]


def test_the_input_is_held_only_to_what_pandera_leaves_open(town, town_columns):
    assert check_expectations(town(100), town_columns).checked == 0
    columns = town_columns | {"id": Column(type="integer", role="identifier")}
    columns["weight"] = Column(type="number", role="weight")
    found = check_expectations(town(100).with_columns(id=1, weight=-1.0), columns)
    assert (found.checked, found.unmet) == (2, ["id: a different value on every row", "weight: no negative weight"])
