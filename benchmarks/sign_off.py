"""How many tables reach sign-off with a drafted spec, the default limits and one run, and what the search costs.

    python benchmarks/sign_off.py TABLES_FOLDER bfi adult --keys 1 2 3 --out runs.jsonl [--purpose code] [--method M]

Each table goes through `init` and the release flow, in a new home whose key is made from the number. A name such as
5000x500 is an invented questionnaire. `--method boosted` makes the single candidate that the search is timed against.
Times are this process's processor seconds, without Prefect's start. Results are appended to --out, and a run that is
already there is not made again.
"""

import argparse
import contextlib
import hashlib
import io
import json
import os
import shutil
import time
from pathlib import Path

if __name__ == "__main__":  # the server's process imports this file too, and must keep the settings that it is given
    import isolation

import numpy as np
import polars as pl
from invented import wide

from synthgate.cli.inspect import init
from synthgate.cli.server import own_server
from synthgate.measures.gate.outcome import Outcome
from synthgate.measures.gate.search import Search
from synthgate.storage.vault.artifacts import read_record
from synthgate.storage.vault.home import Home
from synthgate.storage.vault.ledger import read_ledger


def run_once(name: str, key: int, options: argparse.Namespace) -> dict[str, object]:
    from synthgate.flows.release import release  # Prefect reads the server's address as it is imported

    shutil.rmtree(folder := isolation.SCRATCH / "run", ignore_errors=True)
    home, data, spec = Home.open(folder / "home"), options.folder.absolute() / f"{name}.parquet", folder / "spec.yaml"
    (home.vault / "key").write_bytes(hashlib.sha256(str(key).encode()).digest())
    if not data.exists():
        wide(*map(int, name.split("x")), np.random.default_rng(0)).write_parquet(data := folder / "wide.parquet")
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        init([data], spec)
        with spec.open("a") as file:
            file.write(f"\npolicy: {{purpose: {options.purpose}}}\n" if options.purpose else "")
            file.write(f"\nsynthesis: {{methods: [{options.method}]}}\n" if options.method else "")
        started = time.process_time()
        state = release(spec, home.root, return_state=True)
    seconds = round(time.process_time() - started)
    if not (ended := list(home.vault.glob(f"runs/*/{Outcome.file_name}"))):
        return {"status": "failed", "seconds": seconds, "blocked_by": [state.message]}
    outcome = read_record(ended[0].parent, Outcome)
    searches = [read_record(file.parent, Search) for file in home.vault.rglob(Search.file_name)]
    return {
        "status": outcome.status,
        "fit_for": outcome.purpose,
        "taken": read_ledger(home)[-1].method,
        "seconds": seconds,
        "blocked_by": [f"{one.name} {one.value:.3g} ({one.note})" for one in outcome.checks if one.verdict != "pass"],
        "trials": [" ".join([str(one.method), *one.too_risky, *one.too_poor]) for s in searches for one in s.trials],
    }


def summarise(runs: pl.DataFrame) -> None:
    passed = pl.col("status") == "awaiting_sign_off"
    counts = {"runs": pl.len(), "sign_off": passed.sum(), "teaching": (passed & (pl.col("fit_for") != "code")).sum()}
    seconds = runs.pivot("method", index="table", values="seconds", aggregate_function="mean")
    with pl.Config(tbl_formatting="MARKDOWN", tbl_rows=-1, fmt_str_lengths=100, tbl_width_chars=200):
        print(runs.group_by("purpose", "method").agg(**counts), runs.filter(passed)["taken"].value_counts(), sep="\n")
        print(runs.filter(~passed).select("table", "key", "taken", pl.col("blocked_by").list.join(", ")))
        if {"search", "boosted"} <= {*seconds.columns}:
            print(seconds.drop_nulls().with_columns(ratio=(pl.col("search") / pl.col("boosted")).round(2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--keys", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--purpose")
    parser.add_argument("--method")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    out, setting = (
        options.out.absolute(),
        {"purpose": options.purpose or "default", "method": options.method or "search"},
    )
    out.touch()
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
    with own_server(Home.open(isolation.SCRATCH / "server"), None, lambda: None):
        for key, name in ((key, name) for key in options.keys for name in options.tables):
            asked = {"table": name, "key": key, **setting}
            if not any(asked.items() <= json.loads(line).items() for line in out.read_text().splitlines()):
                line = json.dumps(asked | run_once(name, key, options))
                with out.open("a") as file:
                    print(line, file=file)
    summarise(pl.read_ndjson(out, infer_schema_length=None))


if __name__ == "__main__":
    main()
