"""The stages of the imputation study. Models see real rows, so nothing here leaves the vault."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from ...core.columns import Columns, modelled
from ...core.errors import InputError
from ...core.streams import stream
from ...measures.utility.imputation import score_imputer
from ...models.imputation.tables import check_methods
from ...models.imputation.trial import ampute_sample, impute_amputed
from ...schemas.imputer_trial import AmputedData, ImputedValues
from ...schemas.spec.columns import Column
from ...schemas.spec.imputation import Trial
from ...schemas.spec.section import Method
from ...storage.tables import open_table
from ...storage.vault.artifacts import obtain
from ...storage.vault.hashes import file_digest
from ...storage.vault.home import Home
from ...tasks.stage import stage
from ..exhibits import Results, Study, write_study
from .report import INTRODUCTION, TITLE, exhibits

PAPER_LABELS = {
    "breast": "diagnosis",
    "spam": "spam",
    "letter": "lettr",
    "credit": "default_payment_next_month",
    "pima": "Outcome",
}
"""The paper's tables, each known by its class label, which the experiments leave out."""
FEWEST_ROWS = 100  # the least that a trial samples


@dataclass(frozen=True)
class StudyTable:
    name: str
    paper_name: str | None
    digest: str
    dropped: list[str]
    frame: pl.DataFrame
    columns: Columns


@dataclass(frozen=True)
class Experiment:
    name: str
    table: StudyTable
    trial: Trial
    methods: dict[str, Method]


@stage
def read_table(path: Path, drop: Sequence[str]) -> StudyTable:
    frame, columns = open_table(path)
    paper_name = next((name for name, label in PAPER_LABELS.items() if name in path.stem and label in columns), None)
    dropped = [name for name in columns if name in (*drop, PAPER_LABELS.get(paper_name or ""))]
    frame = pl.DataFrame([frame[name] for name in modelled(columns) if name not in dropped])
    if paper_name:  # the paper takes every feature for a number, coded ones included
        frame = frame.cast(pl.Float64, strict=False)
        columns = dict.fromkeys(frame.columns, Column(type="number"))
    columns = {name: columns[name] for name in frame.columns}
    if sum(column.is_number for column in columns.values()) < 3 or frame.height < FEWEST_ROWS:
        raise InputError(f"{path.name}: this study needs at least three numeric columns and {FEWEST_ROWS} rows.")
    return StudyTable(path.name, paper_name, file_digest(path), dropped, frame, columns)


@stage
def design(
    tables: list[StudyTable], drop: Sequence[str], baselines: Sequence[str], rows: int, max_steps: int | None
) -> list[Experiment]:
    """Each experiment runs on the paper's table for it, or else on the first."""
    if unknown := set(drop).difference(*(table.dropped for table in tables)):
        raise InputError(f"--drop: no table has a column called {min(unknown)}.")
    if len({table.name for table in tables}) < len(tables):
        raise InputError("Two tables have the same file name. Rename one.")
    budget = {"steps": max_steps} if max_steps else {}

    def transformer(ratio: str, **settings: Any) -> Method:
        return Method.model_validate(dict(name="transformer", ratio=ratio, allow_no_fixed=True, **settings, **budget))

    def table_for(name: str) -> StudyTable:
        return next((table for table in tables if table.paper_name == name), tables[0])

    def mcar(table: StudyTable, rate: float = 0.2) -> Trial:
        return Trial(mechanism="mcar", rate=rate, most_rows=rows, most_columns=table.frame.width)

    others = {name: Method.model_validate({"name": name} | (budget if name == "gain" else {})) for name in baselines}
    check_methods(list(others.values()))
    ratios = {f"transformer {ratio}": transformer(ratio) for ratio in ("0:0:10", "7:2:1", "10:0:0")}
    experiments = [Experiment("mcar", table, mcar(table), others | ratios) for table in tables]

    pima = table_for("pima")
    numbers = [name for name, column in pima.columns.items() if column.is_number]
    driver = next((name for name in numbers if name.lower() == "age"), numbers[0])
    # The paper does not say which columns it blanked. In Pima, these two are glucose and blood pressure.
    blanked = [name for name in numbers[1:] if name != driver][:2]
    biased = partial(Trial, rate=0.1, columns=blanked, most_rows=rows)
    weighted = others | ratios | {"transformer 7:2:1, weighted": transformer("7:2:1", weighting="propensity")}
    tilted = others | ratios | {"transformer 7:2:1, weighted": transformer("7:2:1", tilt=dict.fromkeys(blanked, 1))}
    experiments.append(Experiment("mar", pima, biased(mechanism="mar-sorted", drivers=[driver]), weighted))
    experiments.append(Experiment("mnar", pima, biased(mechanism="mnar-limit"), tilted))

    credit, letter = table_for("credit"), table_for("letter")
    swept = others | {"transformer 7:2:1": ratios["transformer 7:2:1"]}
    experiments += [Experiment("sweep", credit, mcar(credit, tenths / 10), swept) for tenths in range(1, 9)]
    tokenizers = {"global": transformer("7:2:1")} | {n: transformer("7:2:1", tokenizer=n) for n in ("feature", "light")}
    return [*experiments, Experiment("tokenizer", letter, mcar(letter), tokenizers)]


@stage
def impute_and_score(home: Home, experiment: Experiment, seed: int, repeat: int) -> Results:
    """One mask, and every method's point predictions for it. A fit that two experiments share is made once."""
    table, trial = experiment.table, experiment.trial
    amputed = ampute_sample(table.frame, table.columns, trial, stream(seed, "mask", repeat))
    if amputed is None:
        raise InputError(f"{table.name}: too few known cells to hide any.")

    def build(amputed: AmputedData, method: Method, folder: Path) -> None:
        predictions = impute_amputed(amputed, method, "point", stream(seed, "fit", repeat))
        score = score_imputer(amputed, ImputedValues(method, predictions, predictions))
        (folder / "score.json").write_text(score.model_dump_json(include={"rmse", "wrong"}))

    results = []
    for label, method in experiment.methods.items():
        inputs = [table.digest, table.dropped, trial, method, seed, repeat]
        stored = obtain(home, "study-imputer", inputs, partial(build, amputed, method))
        place = {"experiment": experiment.name, "table": table.name, "paper_table": table.paper_name}
        mask = {"columns": trial.columns, "drivers": trial.drivers, "rate": trial.rate, "achieved": amputed.rate}
        score = json.loads((stored.folder / "score.json").read_text())
        results.append(place | mask | {"repeat": repeat, "method": label} | score)
    return results


@stage
def report(home: Home, results: Results, rows: int, repeats: int) -> Study:
    opening = INTRODUCTION.format(rows=rows, masks="one mask" if repeats == 1 else f"the mean over {repeats} masks")
    return write_study(home, "imputer", TITLE, opening, exhibits(results), results)
