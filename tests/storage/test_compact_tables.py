import polars as pl
from polars.testing import assert_frame_equal

from synthgate.core.dataset import Dataset
from synthgate.measures.gate.judge import Gate
from synthgate.schemas.release.candidate import Candidate
from synthgate.storage.vault import artifacts


def test_a_long_table_held_compactly_gets_the_same_verdicts(town, town_columns, tmp_path, monkeypatch):
    monkeypatch.setattr(artifacts, "LONG_TABLE", 500)
    plain, compact = [town(600, seed) for seed in range(3)], []
    for table in plain:
        table.write_parquet(tmp_path / "table.parquet")
        compact.append(artifacts.read_compactly(tmp_path / "table.parquet"))
    assert compact[0]["job"].dtype == pl.Categorical
    assert_frame_equal(compact[0].cast({pl.Categorical: pl.String}), plain[0])
    found = []
    for training, holdout, file in (plain, compact):
        real = Dataset.flat(training, town_columns)
        found.append(list(Gate(real, real.changed(holdout)).checks(Candidate([file]))))
    assert found[0] == found[1]
