"""The default synthesizer beside its peers: quality, risk and time.

    python benchmarks/comparison.py TABLES_FOLDER --tools FOLDER --peer-python PYTHON --out FOLDER [--chart FILE]

--tools holds yardstick.py, which splits and scores, and peers.py, which runs a peer. --peer-python belongs to an
environment that has the peers. Every method is a program of its own with the same threads, timed from start to exit.
Results are kept in --out, and one that is already there is not made again.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import isolation  # noqa: F401
import polars as pl
from comparison_chart import draw_chart

TABLES = ["bfi", "college", "vietnam", "card", "doctor", "cps1988", "sd2011", "nhanes", "adult", "acs_national2019"]
IDENTIFIERS = {"ssdse_a_2025": ["Code", "Prefecture", "Municipality"], "nhanes": ["ID"]}
MEASURES = ["slopes", "interactions", "missed", "detect", "member", "counts", "margins", "seconds"]
OURS, REORDERED = "boosted", "reordered"
"""The second is the first, on a file whose columns are shuffled."""
HERE = Path(__file__).parent


def run(options: argparse.Namespace, *command: object) -> tuple[str, float]:
    """The program's last line, and its processor seconds."""
    threads = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"], str(options.threads))
    environment = os.environ | threads | {"DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout.strip().rpartition("\n")[2], sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def split(options: argparse.Namespace, table: str, seed: int) -> Path:
    folder, source = options.out / table / str(seed), options.folder / f"{table}.parquet"
    if not (folder / "holdout.parquet").exists():
        settings = ["--seed", seed, "--drop", *IDENTIFIERS.get(table, [])]
        run(options, sys.executable, options.tools / "yardstick.py", "split", source, folder, *settings)
    return folder


def scored(options: argparse.Namespace, table: str, method: str, seed: int) -> dict[str, object]:
    folder = split(options, table, seed)
    made, result = folder / f"{method}.parquet", folder / f"{method}.json"
    if not result.exists():
        if method in (OURS, REORDERED):  # from CSV, as users bring it, so that the types must be drafted
            training, source = pl.read_parquet(folder / "train.parquet"), folder / f"{method}.source.csv"
            names = pl.Series(training.columns)
            training.select(*names.shuffle(seed) if method == REORDERED else names).write_csv(source)
            program, made = Path(sys.executable).with_name("synthgate"), made.with_suffix(".csv")
            _, seconds = run(options, program, "synthesize", source, "-o", made, "--seed", seed)
        else:
            peer = [options.peer_python, options.tools / "peers.py", method]
            _, seconds = run(options, *peer, folder, "--threads", options.threads)
        scores, _ = run(options, sys.executable, options.tools / "yardstick.py", "synthetic", folder, made)
        result.write_text(json.dumps(json.loads(scores) | {"seconds": seconds}))
    return {"table": table, "method": method, **json.loads(result.read_text())}


def million_rows(options: argparse.Namespace, method: str) -> float:
    folder = split(options, "adult", 0)
    result = folder / f"{method}.million.json"
    if not result.exists():
        python = sys.executable if method == OURS else options.peer_python
        result.write_text(run(options, python, HERE / "million_rows.py", method, folder / "train.parquet")[0])
    return json.loads(result.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tools", type=Path, required=True)
    parser.add_argument("--peer-python", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--chart", type=Path, help="a .png or .svg file")
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--methods", nargs="+", default=[OURS, "argn"], help=f"also {REORDERED}, or any in peers.py")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peer-seeds", type=int, default=1)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    runs = [
        scored(options, table, method, seed)
        for table in options.tables
        for method in options.methods
        for seed in range(options.seeds if method in (OURS, REORDERED) else options.peer_seeds)
    ]
    means = pl.DataFrame(runs).fill_nan(None).group_by("table", "method", maintain_order=True).agg(pl.mean(*MEASURES))
    # synthpop needs R, so its figures are those of an earlier run on the split of seed 0.
    recorded = pl.read_csv(HERE / "synthpop_recorded.csv").filter(pl.col("table").is_in(options.tables))
    results = pl.concat([means, recorded], how="diagonal_relaxed")
    with pl.Config(tbl_formatting="MARKDOWN", tbl_rows=-1, tbl_cols=-1, tbl_width_chars=250, float_precision=3):
        print(results.sort(pl.col("table").cast(pl.Enum(options.tables)), maintain_order=True))
    if options.chart:
        draw_chart(results, options.chart)
    for method in options.methods:
        if "adult" in options.tables and method in (OURS, "argn"):
            print(f"{method}: a million rows of adult in {million_rows(options, method):.1f} processor seconds")


if __name__ == "__main__":
    main()
