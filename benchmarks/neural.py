"""Times the VAE and STaSy, and repeats the VAE study's headline figures over seeds.

    python benchmarks/neural.py tables TABLES_FOLDER adult magic shoppers --out FOLDER [--methods vae stasy]
    python benchmarks/neural.py sampling TABLES_FOLDER adult magic shoppers
    python benchmarks/neural.py ssdse TABLES_FOLDER ssdse_a_2024 [--seeds 5]

`tables` synthesizes each table as `synthgate synthesize` does, and writes TABLE.METHOD.parquet for any scorer.
`sampling` compares STaSy's two presets. Times are processor seconds: set OMP_NUM_THREADS=1.
"""

import argparse
import json
import time
from pathlib import Path

import isolation  # noqa: F401
import polars as pl

from synthgate.core.dataset import Dataset
from synthgate.core.encoding import Encoding
from synthgate.core.streams import stream
from synthgate.measures.utility.moments import moment_errors
from synthgate.measures.utility.regression import compare_coefficients
from synthgate.measures.utility.sample import Sample
from synthgate.models.release import synthesis_method
from synthgate.models.survey.strata import Population
from synthgate.models.synthesis.moment_matching import match_moments
from synthgate.models.synthesizers.vae import Vae, VaeSettings
from synthgate.schemas.drafting import draft_columns
from synthgate.schemas.spec.section import Method
from synthgate.schemas.spec.synthesis import Synthesis
from synthgate.studies.vae.stages import PAPER_REGRESSION

SAMPLED_ROWS = 1_000
# The paper's full network and sampler. Its training is cut short, since only its sampling is timed.
BRIEF_PAPER = Method.model_validate({"name": "stasy", "preset": "paper", "max_steps": 100, "fine_tune_epochs": 0})
BRIEF_TUNED = Method.model_validate({"name": "stasy", "max_steps": 100, "match_margins": False})


def timed(table: pl.DataFrame, method: Method, rows: int) -> tuple[pl.DataFrame, dict[str, float]]:
    start = time.process_time()
    model = synthesis_method(method, Synthesis())
    model.fit(Dataset.flat(table, draft_columns(table)), stream(0, "train"))
    fitted = time.process_time()
    made = model.generate(stream(0, "synthesize"), Population.of_size(rows)).tables[0]
    return made, {"fit_s": round(fitted - start, 2), "sample_s": round(time.process_time() - fitted, 2)}


def tables(name: str, table: pl.DataFrame, options: argparse.Namespace) -> None:
    options.out.mkdir(parents=True, exist_ok=True)
    for method in options.methods:
        made, times = timed(table, Method(name=method), table.height)
        made.write_parquet(options.out / f"{name}.{method}.parquet")
        print(json.dumps({"table": name, "method": method} | times), flush=True)


def sampling(name: str, table: pl.DataFrame, _: argparse.Namespace) -> None:
    paper, tuned = (timed(table, method, SAMPLED_ROWS)[1]["sample_s"] for method in (BRIEF_PAPER, BRIEF_TUNED))
    print(json.dumps({"table": name, "rows": SAMPLED_ROWS, "paper_s": paper, "tuned_s": tuned}), flush=True)


def ssdse(_: str, table: pl.DataFrame, options: argparse.Namespace) -> None:
    table = table.select(pl.selectors.numeric())
    encoding = Encoding.fit(table, draft_columns(table))
    real, fields = encoding.encode(table), encoding.fields
    for seed in range(options.seeds):
        rng = stream(seed)
        paper, tuned = Vae(fields, VaeSettings.parse({"preset": "paper", "latent": 3})), Vae(fields)
        paper.fit(real, rng)
        tuned.fit(real, rng)
        made = {
            "paper, k = 3, reconstructed": paper.reconstruct(real, rng),
            "paper, k = 3, generated": paper.sample(len(real), rng),
            "tuned": (generated := tuned.sample(len(real), rng)),
            "calibrated": match_moments(generated, real, fields),
        }
        for label, rows in made.items():
            errors, terms = (
                moment_errors(real, rows, fields),
                compare_coefficients(PAPER_REGRESSION, Sample.of(real), Sample.of(rows), encoding),
            )
            figures = {name: round(errors[name], 4) for name in ("maeo_median", "maem", "maec")}
            signs, overlap = sum(term.same_sign for term in terms), sum(term.overlap for term in terms) / len(terms)
            print(json.dumps({"seed": seed, "data": label, **figures, "signs": signs, "overlap": round(overlap, 3)}))


def main() -> None:
    parts = {"tables": tables, "sampling": sampling, "ssdse": ssdse}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--methods", nargs="+", default=["vae", "stasy"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--out", type=Path, default=Path("synthetic"))
    options = parser.parse_args()
    for name in options.tables:
        parts[options.part](name, pl.read_parquet(options.folder / f"{name}.parquet"), options)


if __name__ == "__main__":
    main()
