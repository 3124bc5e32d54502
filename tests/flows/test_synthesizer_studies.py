import json
from pathlib import Path

import pytest

from synthgate.core.errors import InputError
from synthgate.storage.vault.home import Home
from synthgate.studies.stasy import stages as study_stasy
from synthgate.studies.stasy.report import ABLATION, exhibits, find_published
from synthgate.studies.vae import stages as study_vae
from synthgate.studies.vae.report import PUBLISHED_REGRESSIONS


@pytest.fixture(scope="module")
def folder(tmp_path_factory, town):
    folder = tmp_path_factory.mktemp("studies")
    town(200).select("height", "weight", "income", "sex").write_csv(folder / "town.csv")
    return folder


def test_table_4a_is_reproduced_to_the_cent(shared_data, tmp_path):
    numbers = study_vae.read_numbers.__wrapped__(shared_data / "files" / "SSDSE-A-2024.csv", None)
    study = study_vae.report.__wrapped__(Home.open(tmp_path), numbers, [])
    original = study.results[0]
    found = [term["estimate"] for term in original["coefficients"].values()] + [original["r2"]]
    assert tuple(round(value, 2) for value in found) == PUBLISHED_REGRESSIONS["original"]
    assert [cell.count("*") for cell in study.exhibits[2].rows[0][1:7]] == [3, 3, 3, 3, 3, 0]


def test_the_vae_study_compares_every_output_and_releases_nothing(command, folder, server):
    options = ["--latent", 2, "--max-steps", 20, "--regression", "weight ~ height", "--json"]
    done = command("study", "vae", "town.csv", *options, cwd=folder, env=server.env)
    assert done.returncode == 0, done.stderr
    study = json.loads(done.stdout)
    results = {(result["method"], result["output"]): result for result in study["results"]}
    assert len(results) == 8
    assert results["tuned VAE", "calibrated"]["overlap"] > 0.95
    assert results["tuned VAE", "calibrated"]["maec"] < results["paper VAE", "generated"]["maec"]
    page = Path(study["report"]).read_text(encoding="utf-8")
    assert "<svg" in page and "Table 4" in page and "[0." not in page  # the paper has no figures for this table
    assert "vault" in Path(study["report"]).parts and not list(folder.glob("*/releases/*"))


def test_the_stasy_study_prints_its_budget_and_every_variant(command, folder, server):
    done = command(
        "study", "stasy", "town.csv", "--target", "weight", "--steps", 5, "--hidden", 4, cwd=folder, env=server.env
    )
    assert done.returncode == 0, done.stderr
    for text in ("train for 5 steps at most", *ABLATION, "tuned", "alpha_0 0.05", "beta_0 0.9", "ancestral + Langevin"):
        assert text in done.stdout


def test_published_figures_stand_beside_ours_for_the_papers_tables_only():
    results = [{"table": table, "part": "ablation", "variant": "both", "f1": f1} for table in "ab" for f1 in (0.4, 0.6)]
    published = {"a": find_published([*"123456789", "Contraceptive_method"]), "b": find_published(["class", "x"])}
    assert exhibits(results, published)[1].rows[-1] == ["both", "0.500 [0.451]", "–", "0.500", "–"]


def test_a_column_that_is_not_there_is_named(folder):
    with pytest.raises(InputError, match="Did you mean weight"):
        study_stasy.split_table.__wrapped__(folder / "town.csv", "wieght", 0)
    with pytest.raises(InputError, match="sex is not a numeric column"):
        study_vae.read_numbers.__wrapped__(folder / "town.csv", "weight ~ sex")
