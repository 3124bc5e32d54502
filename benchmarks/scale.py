"""Time and peak memory of the release flow and of every command, method and Python function, on tables of growing size.

    python benchmarks/scale.py SCRATCH_FOLDER flow TABLE...
    python benchmarks/scale.py SCRATCH_FOLDER commands TABLE... [--only WORD...]

A TABLE is a file, a number of rows of an invented census of 15 columns, or ROWSxCOLUMNS of an invented questionnaire.
Each command runs as a user would run it, in a process of its own. Processor time is summed over its threads and its
children, such as Prefect's server. Memory is that of the largest process.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import isolation  # noqa: F401

SYNTHESIZERS = ["boosted", "cart", "independent", "vae", "stasy"]
IMPUTERS = ["boosted", "mean", "knn", "mice", "missforest", "gain", "transformer"]
PREPARING = ("inspect", "init", "inject")
"""Later commands read what these write, so they always run."""
CALLS = {
    "open_table": "from synthgate.storage.tables import open_table; open_table('data.csv')",
    "synthesize": "from synthgate.models import synthesize; synthesize(read('data'), seed=0)",
    "inject": "from synthgate.models import inject; inject(read('data'), 'mar', 0.1, seed=0)",
    "impute": "from synthgate.models import impute; impute(read('holes'), point=True, seed=0)",
    "impute_multiple": "from synthgate.models import impute_multiple; impute_multiple(read('holes'), 2, seed=0)",
    "ImputingTransformer": "from synthgate.models.imputers.estimator import ImputingTransformer; "
    "ImputingTransformer().fit_transform(read('holes').select_dtypes('number'))",
    "audit": "from synthgate.measures.audit import audit; audit(read('fresh'), read('training'), read('holdout'))",
    "fit_copies": "from synthgate.measures.combining import fit_copies; "
    "data = read('data').select_dtypes('number').iloc[:, :2].set_axis(list('ya'), axis=1); "
    "fit_copies([data] * 5, 'y ~ a', len(data))",
}
READ = "import pandas; read = lambda name: pandas.read_parquet(name + '.parquet'); "
PROGRAM = Path(sys.executable).with_name("synthgate")


def prepare(table: str, folder: Path, thirds: bool) -> None:
    """It runs in a process of its own, as a command would inherit this one's peak memory."""
    import numpy as np
    import polars as pl
    from invented import census, wide

    rng = np.random.default_rng(0)
    if Path(table).is_file():
        rows = pl.read_parquet(table)
    else:
        rows = census(int(table), rng) if table.isdigit() else wide(*map(int, table.split("x")), rng)
    rows.write_parquet(folder / "data.parquet")
    for third, name in enumerate(["training", "holdout", "fresh"] if thirds else []):
        rows.sample(fraction=1, shuffle=True, seed=0)[third::3].write_parquet(folder / f"{name}.parquet")


def commands() -> Iterator[str]:
    yield "inspect data.parquet -o data.csv"
    yield "init data.csv -o drafted.yaml"
    yield "inject data.parquet -o holes.parquet --mechanism mcar --rate 0.1 --seed 0"
    yield "audit fresh.parquet --training training.parquet --holdout holdout.parquet --home home --json"
    yield from (f"synthesize --method {name} data.parquet -o out.parquet --seed 0" for name in SYNTHESIZERS)
    yield from (f"impute --method {name} holes.parquet -o out.parquet --seed 0" for name in IMPUTERS)
    yield from (f"python {name}" for name in CALLS)


def measure(command: str, folder: Path) -> str:
    start, printed, errors = time.perf_counter(), folder / "printed", folder / "errors"
    first, *rest = command.split()
    words = [sys.executable, "-c", READ + CALLS[rest[0]]] if first == "python" else [PROGRAM, first, *rest]
    with printed.open("w") as out, errors.open("w") as err:
        process = subprocess.Popen(words, cwd=folder, stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
    outcome = ""
    if os.waitstatus_to_exitcode(status) not in (0, 3):
        outcome = errors.read_text().strip()[-300:]
    elif "--json" in command:
        result = json.loads(printed.read_text())
        outcome = " ".join([result["status"], *(one["name"] for one in result["checks"] if one["verdict"] != "pass")])
    times = f"{time.perf_counter() - start:7.1f} s wall {usage.ru_utime + usage.ru_stime:7.1f} s processor"
    return f"{times} {usage.ru_maxrss / 2**20:5.2f} GB  {command}  {outcome}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=["flow", "commands"])
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--only", nargs="+", default=[""], help="The commands that hold any of these words.")
    options = parser.parse_args()
    flow = ["init data.parquet -o spec.yaml", "run spec.yaml --home home --json"]
    for table in options.tables:
        with tempfile.TemporaryDirectory(dir=options.folder) as scratch:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                process.submit(prepare, table, Path(scratch), options.part == "commands").result()
            print(table, flush=True)
            for command in flow if options.part == "flow" else commands():
                if command.startswith(PREPARING) or any(word in command for word in options.only):
                    print(measure(command, Path(scratch)), flush=True)


if __name__ == "__main__":
    main()
