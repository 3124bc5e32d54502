from pathlib import Path

import polars as pl
import pytest

from synthgate.measures.combining import fit_release


def test_copies_with_rules_and_weights_are_released_together_and_can_be_analysed(office, town, tmp_path):
    table = town(9000).with_columns(factor=100 + pl.col("age") % 7, double=2 * pl.col("age") + (pl.int_range(9000) < 9))
    finished = office(tmp_path, table).run(
        "--json",
        columns={
            "factor": {"type": "integer", "role": "weight"},
            "double": {"type": "integer", "rules": ["double = 2 * age"]},
        },
        synthesis={"copies": 2, "rows": 3000, "strata": ["sex"]},
        policy={"sign_off": False},
    )
    assert [check for check in finished.outcome["checks"] if check["verdict"] != "pass"] == []
    first, second = (pl.read_parquet(f"{finished.outcome['release']}/synthetic-{copy}.parquet") for copy in (1, 2))
    assert not first.equals(second)
    assert first["factor"].sum() == pytest.approx(table["factor"].sum(), rel=1e-3)
    assert (first["sex"] == "female").sum() == round((table["sex"] == "female").sum() / 3)
    assert (first["double"] == 2 * first["age"]).all()
    report = Path(finished.outcome["report"]).read_text(encoding="utf-8")
    assert "9 of 9,000 rows (0.1%) of the source broke an edit rule" in report
    slope = fit_release(finished.outcome["release"], "height ~ age").row(1, named=True)
    real = table.select(pl.cov("height", "age") / pl.var("age")).item()
    # Two copies can give the interval one degree of freedom, so its width is no test.
    assert abs(slope["estimate"] - real) < 3 * slope["standard_error"] < 0.25
