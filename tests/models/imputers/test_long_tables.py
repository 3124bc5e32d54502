import numpy as np
import polars as pl
import pytest

from synthgate.models import impute
from synthgate.models.imputers import classical


@pytest.mark.parametrize("method", ["mice", {"name": "missforest", "trees": 5}], ids=["mice", "missforest"])
def test_a_level_that_the_learning_sample_lacks_does_no_harm(method, monkeypatch):
    monkeypatch.setattr(classical._Chained, "most_cells", 2000)
    x = np.random.default_rng(0).normal(size=20_000)
    kind = np.where(x > 0, "high", "low").astype(object)
    kind[:8], kind[-500:] = list("abcdefgh"), None
    filled = impute(pl.DataFrame({"x": x, "kind": kind.tolist()}), method=method, point=True, seed=0)[-500:]
    assert ((filled["kind"] == "high") == (filled["x"] > 0)).mean() > 0.9
