import polars as pl

from synthgate.schemas.validation.expectations import profile


def test_a_candidate_is_held_to_the_inputs_profile(town, town_columns):
    baseline, table = profile(town(2000), town_columns), town(2000, seed=1)
    assert profile(table, town_columns, baseline).unmet == []
    spoilt = table.with_columns(pl.col("age") + 100, weight=pl.lit(None, pl.Float64))
    assert profile(spoilt, town_columns, baseline).unmet == [
        "age: within its bounds",
        "weight: as many empty cells as the input",
    ]
