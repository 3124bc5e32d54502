"""Is the gate's membership figure the best attack that we know? It is set beside an independent scorer's two attacks.

    python benchmarks/strongest_attack.py TABLES_FOLDER adult bfi --tools FOLDER --out FOLDER [--seed 0]

--tools holds yardstick.py, which splits each table into halves and scores each file. The gate audits the same files.
"""

import argparse
import json
import sys
from pathlib import Path

import polars as pl
from comparison import run, split

from synthgate.measures.audit import audit
from synthgate.models import synthesize

METHODS = {"boosted": "boosted", "cart": "cart", "cart, leaves of 30": {"name": "cart", "min_leaf": 30}}


def compared(options: argparse.Namespace, table: str, method: str) -> dict[str, object]:
    folder = split(options, table, options.seed)
    training, holdout = (pl.read_parquet(folder / f"{part}.parquet") for part in ("train", "holdout"))
    made = synthesize(training, method=METHODS[method], seed=options.seed)
    made.write_parquet(file := folder / "made.parquet")
    theirs = json.loads(run(options, sys.executable, options.tools / "yardstick.py", "synthetic", folder, file)[0])
    ours = {check.name: check.value for check in audit(made, training, holdout).checks}
    figures = {name: ours[name] for name in ("membership_auc", "counts_auc")}
    lead = max(figures.values()) - max(theirs["member"], theirs["counts"])
    return {
        "table": table,
        "method": method,
        "member": theirs["member"],
        "counts": theirs["counts"],
        **figures,
        "lead": lead,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--tools", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    results = pl.DataFrame([compared(options, table, method) for table in options.tables for method in METHODS])
    with pl.Config(tbl_formatting="MARKDOWN", tbl_rows=-1, tbl_width_chars=200, float_precision=3):
        print(results, f"The gate's least lead is {results['lead'].min():.3f}.", sep="\n")


if __name__ == "__main__":
    main()
