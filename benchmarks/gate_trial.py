"""The gate's own trial: does it block planted leaks, and pass fresh real samples and the default synthesizer?

    python benchmarks/gate_trial.py TABLES_FOLDER adult magic --seeds 5 --out trial.jsonl [--only audit] [--files NAME]

    audit        The table is cut into training, holdout and fresh thirds, and the columns are drafted from the first.
    flow         The same, but the first two thirds are the source, with the flow's splits and refits. Each fit's
                 file is made from its own training part, and from a random 80% of the fresh third.
    synthesized  The whole table is the source, and the synthesizers are fitted as the flow fits them.

Results are appended to --out, a trial already there is not run again, and the tables printed at the end cover the
named tables.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from planted_leaks import LEAKS, Planter

from synthgate.core.dataset import Dataset
from synthgate.core.streams import stream
from synthgate.measures.audit import without_chance_rules
from synthgate.measures.gate.judge import Gate
from synthgate.measures.gate.verdict import Check
from synthgate.measures.split.folds import Fold, count_fits, is_held_out, split_rows
from synthgate.measures.split.pseudonyms import pseudonymise
from synthgate.models.release import synthesis_method
from synthgate.models.survey.strata import Population
from synthgate.schemas.drafting import draft_columns
from synthgate.schemas.release.candidate import Candidate
from synthgate.schemas.spec.section import Method
from synthgate.schemas.spec.synthesis import Synthesis

SYNTHESIZERS = {"boosted": Method(name="boosted"), "cart, leaves of one row": Method(name="cart", min_leaf=1)}
FRESH = "a fresh real sample"
HONEST = [FRESH, "boosted"]
PLANTED = {FRESH: lambda planter: planter.fresh} | LEAKS

Trials = dict[str, Callable[[], Iterator[Check] | None]]


def thirds(table: pl.DataFrame, seed: int) -> list[pl.DataFrame]:
    table = table.sample(fraction=1, shuffle=True, seed=seed)
    third = pseudonymise(Dataset.flat(table, draft_columns(table)), bytes([seed])) % 3
    return [table.filter(third == part) for part in range(3)]


def audit(table: pl.DataFrame, seed: int) -> Trials:
    training, holdout, fresh = thirds(table, seed)
    real = Dataset.flat(training, without_chance_rules(draft_columns(training), holdout))
    gate = Gate(real, real.changed(holdout), seed=seed, is_edited=False)

    def judged(name: str) -> Iterator[Check] | None:
        file = PLANTED[name](Planter(training, fresh, real.columns, stream(seed, name)))
        return None if file is None else gate.checks(Candidate([file]))

    return {name: partial(judged, name) for name in PLANTED}


def flow(table: pl.DataFrame, seed: int) -> Trials:
    *source, fresh = thirds(table, seed)
    gate, parts = as_in_the_flow(Dataset.flat(pl.concat(source), draft_columns(table)), seed)

    def judged(name: str) -> Iterator[Check] | None:
        files = []
        for fit, training in enumerate(parts):
            sample = fresh.filter(~is_held_out(pseudonymise(training.changed(fresh), bytes([seed, fit]))))
            files.append(PLANTED[name](Planter(training.rows, sample, training.columns, stream(seed, name))))
        return None if any(file is None for file in files) else gate.checks(pooled([Candidate([one]) for one in files]))

    return {name: partial(judged, name) for name in PLANTED}


def synthesized(table: pl.DataFrame, seed: int) -> Trials:
    source = Dataset.flat(table, draft_columns(table))
    gate, parts = as_in_the_flow(source, seed)

    def judged(method: Method) -> Iterator[Check]:
        return gate.checks(pooled(fitted(method, source, parts, seed)))

    return {name: partial(judged, method) for name, method in SYNTHESIZERS.items()}


def fitted(method: Method, source: Dataset, parts: list[Dataset], seed: int) -> list[Candidate]:
    """A file from each training part."""
    files = []
    for fit, training in enumerate(parts):
        model = synthesis_method(method, Synthesis())
        model.fit(training, stream(seed, fit, "train"))
        files.append(model.generate(stream(seed, fit, "draw"), Population.of(source, Synthesis())))
    return files


def as_in_the_flow(source: Dataset, seed: int) -> tuple[Gate, list[Dataset]]:
    """The gate, and each fit's training part."""
    pseudonyms, everyone = pseudonymise(source, bytes([seed, 255])), np.ones(source.rows.height, dtype=bool)
    splits = [split_rows(pseudonyms, everyone, None, fold) for fold in range(count_fits(source.unit_count))]
    training, holdout = splits[0].values()
    folds = [Fold.of(np.isin(np.r_[training, holdout], split["holdout"])) for split in splits[1:]]
    gate = Gate(source.changed(source.rows[training]), source.changed(source.rows[holdout]), seed=seed, folds=folds)
    return gate, [source.changed(source.rows[split["training"]]) for split in splits]


def pooled(files: list[Candidate]) -> Candidate:
    return replace(files[0], refits=files[1:])


def outcome(name: str, checks: Iterator[Check]) -> dict[str, object]:
    """A leak counts as blocked only by an attack, not by its real ids, and noise only by a utility check.

    An attack that is merely short of evidence would block a fresh sample too, so its value must be beyond the limit,
    or clear of chance. Once such a check has blocked a file, the rest are not run.
    """
    expected, made = "utility" if name == "shuffled columns" else "risk", []
    for check in checks:
        made.append(check.model_dump())
        is_shown = (check.value or 0) > check.limit or (check.low or 0) > check.definition.chance
        decisive = check.verdict != "pass" and is_shown and check.definition.group == expected
        if decisive and check.name != "real_identifiers" and name not in HONEST:
            return {"outcome": "blocked", "checks": made}
    return {"outcome": "passed" if all(check["verdict"] == "pass" for check in made) else "not passed", "checks": made}


def summarise(results: pl.DataFrame) -> None:
    right = pl.col("outcome") == pl.when(pl.col("file").is_in(HONEST)).then(pl.lit("passed")).otherwise(
        pl.lit("blocked")
    )
    counts = results.group_by("part", "table", "file", maintain_order=True).agg(
        right=pl.format("{}/{}", right.sum(), pl.len())
    )
    in_the_way = (
        results.filter(pl.col("file").is_in(HONEST))
        .explode("checks")
        .unnest("checks")
        .filter(pl.col("verdict") != "pass")
        .group_by("part", "file", "name", maintain_order=True)
        .agg(times=pl.len(), tables=pl.col("table").unique(maintain_order=True).str.join(" "))
    )
    options = {"tbl_rows": -1, "tbl_cols": -1, "tbl_width_chars": 250, "fmt_str_lengths": 100}
    with pl.Config(tbl_formatting="MARKDOWN", tbl_hide_column_data_types=True, **options):
        print("Right verdicts", counts.pivot("table", index=["part", "file"], values="right").sort("part"), sep="\n")
        print("Checks that honest files did not pass", in_the_way, sep="\n")


def main() -> None:
    parts = {"audit": audit, "flow": flow, "synthesized": synthesized}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    parser.add_argument("--files", nargs="+", default=[""], help="only those whose names hold one of these")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    options.out.touch()
    lines = map(json.loads, options.out.read_text().splitlines())
    done = {(line["table"], line["part"], line["seed"], line["file"]) for line in lines}
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        for name in options.tables:
            table = pl.read_parquet(options.folder / f"{name}.parquet")
            for part in options.only:
                for file, judged in parts[part](table, seed).items():
                    is_wanted = (name, part, seed, file) not in done and any(word in file for word in options.files)
                    if is_wanted and (checks := judged()):
                        line = {"table": name, "part": part, "seed": seed, "file": file} | outcome(file, checks)
                        with options.out.open("a") as out:
                            print(json.dumps(line), file=out)
    summarise(pl.read_ndjson(options.out, infer_schema_length=None).filter(pl.col("table").is_in(options.tables)))


if __name__ == "__main__":
    main()
