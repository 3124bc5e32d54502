"""The gate's own trial: does it block planted leaks, and pass fresh real samples and the default synthesizer?

    python benchmarks/gate_trial.py TABLES_FOLDER adult magic --seeds 5 --out trial.jsonl [--only planted]

For the planted files a table is cut into three equal parts: training, holdout and fresh. The synthesizers get the
release flow's own split. Results are appended to --out, a trial already there is not run again, and the tables
printed at the end cover the named tables.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from planted_leaks import planted_files

from synthgate.core.columns import Columns
from synthgate.core.dataset import Dataset
from synthgate.core.streams import stream
from synthgate.measures.gate.judge import Gate
from synthgate.measures.gate.verdict import Check
from synthgate.measures.split.holdout import is_held_out, pseudonymise
from synthgate.models.release import synthesis_method
from synthgate.models.survey.strata import Population
from synthgate.schemas.drafting import draft_columns
from synthgate.schemas.release.candidate import Candidate
from synthgate.schemas.spec.section import Method
from synthgate.schemas.spec.synthesis import Synthesis

SYNTHESIZERS = {"boosted": Method(name="boosted"), "cart, leaves of one row": Method(name="cart", min_leaf=1)}
FRESH = "fresh real sample"
HONEST = [FRESH, "boosted"]

Trials = Iterator[tuple[str, Iterator[Check]]]


def planted(table: pl.DataFrame, columns: Columns, seed: int) -> Trials:
    thirds = pseudonymise(Dataset.flat(table, columns), bytes([seed])) % 3
    training, holdout, fresh = (table.filter(thirds == part) for part in range(3))
    gate = Gate(Dataset.flat(training, columns), Dataset.flat(holdout, columns), seed=seed)
    for name, file in ({FRESH: fresh} | planted_files(training, fresh, columns, stream(seed))).items():
        yield name, gate.checks(Candidate([file]))


def synthesized(table: pl.DataFrame, columns: Columns, seed: int) -> Trials:
    held_out = is_held_out(pseudonymise(Dataset.flat(table, columns), bytes([seed])))
    training = table.filter(~held_out)
    gate = Gate(Dataset.flat(training, columns), Dataset.flat(table.filter(held_out), columns), seed=seed)
    for name, method in SYNTHESIZERS.items():
        model = synthesis_method(method, Synthesis())
        model.fit(Dataset.flat(training, columns), stream(seed, "train"))
        yield (
            name,
            gate.checks(model.generate(stream(seed, "draw"), Population.of(Dataset.flat(table, columns), Synthesis()))),
        )


def outcome(name: str, checks: Iterator[Check]) -> dict[str, object]:
    """A leak counts as blocked only by an attack, not by its real ids, and noise only by a utility check.

    Once such a check has blocked a file, the rest are not run.
    """
    expected, made = "utility" if name == "shuffled columns" else "risk", []
    for check in checks:
        made.append(check.model_dump())
        decisive = check.verdict != "pass" and check.definition.group == expected and check.name != "real_identifiers"
        if decisive and name not in HONEST:
            return {"outcome": "blocked", "checks": made}
    return {"outcome": "passed" if all(check["verdict"] == "pass" for check in made) else "not passed", "checks": made}


def summarise(results: pl.DataFrame) -> None:
    right = pl.col("outcome") == pl.when(pl.col("file").is_in(HONEST)).then(pl.lit("passed")).otherwise(
        pl.lit("blocked")
    )
    counts = results.group_by("table", "file", maintain_order=True).agg(right=pl.format("{}/{}", right.sum(), pl.len()))
    bounds = (
        results.explode("checks")
        .unnest("checks")
        .group_by("name", maintain_order=True)
        .agg(
            pl.col("limit").first(),
            highest_fresh=pl.col("high").filter(pl.col("file") == FRESH).max(),
            highest_boosted=pl.col("high").filter(pl.col("file") == "boosted").max(),
        )
    )
    with pl.Config(tbl_formatting="MARKDOWN", tbl_rows=-1, tbl_cols=-1, tbl_width_chars=250, float_precision=4):
        print("Right verdicts", counts.pivot("table", index="file", values="right"), "Upper bounds", bounds, sep="\n")


def main() -> None:
    parts = {"planted": planted, "synthesized": synthesized}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    options.out.touch()
    done = {
        (line["table"], line["part"], line["seed"]) for line in map(json.loads, options.out.read_text().splitlines())
    }
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        for name in options.tables:
            table = pl.read_parquet(options.folder / f"{name}.parquet")
            for part in [options.only] if options.only else parts:
                if (name, part, seed) in done:
                    continue
                lines = [
                    {"table": name, "part": part, "seed": seed, "file": file} | outcome(file, found)
                    for file, found in parts[part](table, draft_columns(table), seed)
                ]
                with options.out.open("a") as out:
                    out.writelines(json.dumps(line) + "\n" for line in lines)
    summarise(pl.read_ndjson(options.out, infer_schema_length=None).filter(pl.col("table").is_in(options.tables)))


if __name__ == "__main__":
    main()
