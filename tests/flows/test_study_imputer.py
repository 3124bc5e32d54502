import json
from pathlib import Path

import numpy as np
import polars as pl


def test_the_study_runs_every_experiment_and_shows_published_figures(command, server, tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(150, 1)) + 0.3 * rng.normal(size=(150, 4))
    table = pl.DataFrame(values, ["Pregnancies", "Glucose", "<b>Pressure", "Age"]).with_columns(Outcome=pl.lit("no"))
    table.write_parquet(tmp_path / "pima.parquet")
    options = ["--baseline", "mean", "--baseline", "mice", "--max-steps", 2, "--home", tmp_path / "home", "--json"]
    done = command("study", "imputer", tmp_path / "pima.parquet", *options, env=server.env)
    assert done.returncode == 0, done.stderr
    study = json.loads(done.stdout)
    results = pl.DataFrame(study["results"], infer_schema_length=None)

    assert set(results["experiment"]) == {"mcar", "mar", "mnar", "sweep", "tokenizer"}
    assert results.filter(experiment="sweep")["rate"].n_unique() == 8
    mean, mice = (results.filter(method=name, rate=0.2)["rmse"][0] for name in ("mean", "mice"))
    assert mice < 0.6 * mean
    page = Path(study["report"]).read_text()
    assert page.count("<svg") == 4 and "0.0209" in page and "<b>Pressure" not in page
