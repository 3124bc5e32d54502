"""Do schedules last? Editions of a real table go through the release flow, with a drafted spec and default limits.

    python benchmarks/schedules.py DATA_FOLDER [--trials monthly quarterly trending forced leak] [--rows 5000]
        [--method boosted] [--key 0] [--no-carry-over]

DATA_FOLDER has tables/cps1988.parquet. The first edition is a sample of it, and newcomers come from the rest.
`forced` asks for a release in each of six months, and is the control for `leak`, which ends at its first block.
`--method default` names no method in the spec.
"""

import argparse
import contextlib
import io
import os
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

if __name__ == "__main__":  # the server's process imports this file too, and must keep the settings that it is given
    import isolation

import numpy as np
import polars as pl
import yaml

from synthgate.cli.inspect import init
from synthgate.cli.server import own_server
from synthgate.core.dataset import Dataset
from synthgate.measures.gate.outcome import Outcome
from synthgate.measures.gate.verdict import UNION
from synthgate.models.release import FullySynthetic
from synthgate.schemas.release.candidate import Candidate
from synthgate.storage.vault.artifacts import read_record
from synthgate.storage.vault.candidates import read_carried
from synthgate.storage.vault.home import Home

REVISED, REPLACED = 0.01, 0.2
GROWTH = 1.03
"""Of everyone's wage, in each quarter of a trend."""
TILT = 0.15
"""In each quarter of a trend, this is added to the log odds that a newcomer is from the west."""
LEAKED = 0.002
"""Of each file's rows. One file with so few passes the gate."""


def monthly(people: pl.DataFrame, rows: int, rng: np.random.Generator) -> Iterator[pl.DataFrame]:
    table = people.head(rows)
    for _ in range(24):
        yield table
        is_revised = rng.permutation(rows) < REVISED * rows
        table = table.with_columns((pl.col("wage") * np.where(is_revised, rng.lognormal(0, 0.3, rows), 1)).round(2))


def forced(people: pl.DataFrame, rows: int, rng: np.random.Generator) -> Iterator[pl.DataFrame]:
    return islice(monthly(people, rows, rng), 6)


def quarterly(
    people: pl.DataFrame, rows: int, rng: np.random.Generator, trends: bool = False
) -> Iterator[pl.DataFrame]:
    table, pool, count = people.head(rows), people[rows:], round(REPLACED * rows)
    for quarter in range(12):
        yield table.with_columns((pl.col("wage") * GROWTH ** (quarter * trends)).round(2))
        odds = TILT * (quarter + 1) * trends * (pool["region"] == "west").to_numpy()
        pool = pool[np.argsort(-odds - rng.gumbel(size=pool.height))]
        table, pool = pl.concat([table[rng.permutation(rows)[count:]], pool.head(count)]), pool[count:]


def trending(people: pl.DataFrame, rows: int, rng: np.random.Generator) -> Iterator[pl.DataFrame]:
    return quarterly(people, rows, rng, trends=True)


@contextlib.contextmanager
def leaking() -> Iterator[None]:
    """Every file, refits included, gets copies of training rows, in place of any that it carried over.

    So no one file holds more than `LEAKED`. Outliers are spared, as the gate would refuse a single one.
    """
    restore, generate, planted = FullySynthetic.restore, FullySynthetic.generate, set()

    def restore_with_rows(self: Any, dataset: Dataset, folder: Path) -> None:
        restore(self, dataset, folder)
        usual = [pl.col(name).rank().is_between(0.05 * pl.len(), 0.95 * pl.len()) for name in ("wage", "experience")]
        self.real = dataset.rows.drop("person").filter(*usual, ethnicity="cauc", parttime="no")

    def generate_with_copies(self: Any, rng: np.random.Generator, *more: Any) -> Candidate:
        file = generate(self, rng, *more)
        [table], count = file.tables, round(LEAKED * file.tables[0].height)
        rows = table.select(self.real.columns).rows()
        places = np.argsort(rng.random(len(rows)) - [row in planted for row in rows])[:count]
        copies = self.real[rng.permutation(self.real.height)[:count]].rows()
        for place, copy in zip(places, copies, strict=True):
            rows[place] = copy
        planted.update(copies)
        if file.carried is not None:
            file.carried[places] = False
        file.tables[0] = table.with_columns(pl.DataFrame(rows, self.real.schema, orient="row"))
        return file

    FullySynthetic.restore, FullySynthetic.generate = restore_with_rows, generate_with_copies
    try:
        yield
    finally:
        FullySynthetic.restore, FullySynthetic.generate = restore, generate


def run_schedule(trial: str, editions: Iterator[pl.DataFrame], options: argparse.Namespace) -> None:
    from synthgate.flows.release import release  # Prefect reads the server's address as it is imported

    folder, statuses = isolation.SCRATCH / trial, Counter()
    home, data, spec = Home.open(folder / "home"), folder / "people.parquet", folder / "spec.yaml"
    (home.vault / "key").write_bytes(bytes([options.key]) * 32)
    print(f"\n{trial}\nedition  status     CPU s  carried  purpose   wage  west  relations  detection  tightest check")
    for number, table in enumerate(editions, 1):
        table.write_parquet(data)
        started = time.process_time()
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            if number == 1:
                write_spec(data, spec, options, keep_release=trial not in ("forced", "leak"))
            before = set(home.vault.glob("runs/*"))
            state = release(spec, home.root, return_state=True)
        [run] = set(home.vault.glob("runs/*")) - before
        if not (run / Outcome.file_name).exists():
            raise SystemExit(state.message)
        outcome = read_record(run, Outcome)
        statuses[outcome.status] += 1
        seconds = time.process_time() - started
        print(f"{number:7}  {outcome.status:9} {seconds:6.0f}  {describe(outcome, run, table)}", flush=True)
        if trial == "leak" and outcome.status == "blocked":
            break
    print(dict(statuses))


def write_spec(data: Path, spec: Path, options: argparse.Namespace, keep_release: bool) -> None:
    init([data], spec)
    drafted = yaml.load(spec.read_text(), yaml.BaseLoader)
    drafted["policy"] = {"sign_off": False}
    drafted["editions"] = {"keep_release": keep_release, "carry_over": options.carry_over}
    drafted["synthesis"] = {"methods": [options.method] * (options.method != "default")}
    spec.write_text(yaml.safe_dump(drafted, sort_keys=False))


def describe(outcome: Outcome, run: Path, edition: pl.DataFrame) -> str:
    """The file in force, against this edition: its errors in the mean log wage and in the west's share, in SEs."""
    checks = {one.name: one for one in outcome.checks}
    if not outcome.release:
        return "by " + ", ".join(
            f"{name} {checks[name].value:.3g} ({checks[name].verdict})" for name in outcome.blocked_by
        )
    figures = [pl.col("wage").log(), (pl.col("region") == "west").cast(pl.Float64)]
    real, file = (
        one.select(figures).to_numpy() for one in (edition, pl.read_parquet(outcome.release / "synthetic.parquet"))
    )
    wage, west = (file.mean(axis=0) - real.mean(axis=0)) / real.std(axis=0) * np.sqrt(len(real))
    if outcome.status == "unchanged":
        return f"{'':17} {wage:5.1f} {west:5.1f}"
    carried = 0 if (rows := read_carried(run)) is None else rows.mean()
    unions = [one for one in outcome.checks if one.name.startswith(UNION)]
    tightest = max(
        unions or [one for one in outcome.checks if one.definition.group == "risk"],
        key=lambda one: one.share_of_limit or 0,
    )
    return (
        f"{carried:7.0%}  {outcome.purpose:8} {wage:5.1f} {west:5.1f}  {checks['lost_relations'].value:9.2f}  "
        f"{checks['detection_auc'].value:9.2f}  {tightest.name}, at {tightest.share_of_limit:.0%} of its room"
    )


def main() -> None:
    trials = {"monthly": monthly, "quarterly": quarterly, "trending": trending, "forced": forced, "leak": forced}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", nargs="+", choices=list(trials), default=list(trials))
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--method", default="boosted")
    parser.add_argument("--key", type=int, default=0)
    parser.add_argument("--carry-over", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    people = pl.read_parquet(options.folder / "tables" / "cps1988.parquet").sample(
        fraction=1, shuffle=True, seed=options.key
    )
    people = people.insert_column(0, pl.format("P{}", pl.int_range(pl.len()) + 100_000).alias("person"))
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
    with own_server(Home.open(isolation.SCRATCH / "server"), None, lambda: None):
        for trial in options.trials:
            with leaking() if trial == "leak" else contextlib.nullcontext():
                run_schedule(trial, trials[trial](people, options.rows, np.random.default_rng(options.key)), options)


if __name__ == "__main__":
    main()
