"""The figures in docs/imputation.md.

    python benchmarks/imputation.py accuracy FOLDER... -- --point     options after -- go to `synthgate impute`
    python benchmarks/imputation.py coverage [--repeats 200]

Each FOLDER holds truth.parquet, a complete table of numbers, and masked.parquet, which `synthgate inject` can make.
Set OMP_NUM_THREADS=1 to compare processor seconds.
"""

import argparse
import json
import resource
import subprocess
import sys
from pathlib import Path

import isolation  # noqa: F401
import numpy as np
import polars as pl

from synthgate.core.encoding import Field
from synthgate.measures.combining import pool
from synthgate.measures.utility.imputation import score_imputer
from synthgate.models.imputation.amputation import inject
from synthgate.models.imputation.tables import impute_multiple
from synthgate.schemas.imputer_trial import AmputedData, ImputedValues
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.imputation import Injection
from synthgate.schemas.spec.section import Method

COLUMNS = dict.fromkeys("xzy", Column(type="number", nonresponse=True))
TRUTH = {"mean": 1.0, "slope": 0.5}


def accuracy(folder: Path, options: list[str]) -> dict[str, object]:
    """Seconds are those of the whole command, start-up and files included."""
    program, out = Path(sys.executable).with_name("synthgate"), folder / "filled.parquet"
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [program, "impute", folder / "masked.parquet", "-o", out, "--seed", "0", *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    truth, masked, filled = (
        pl.read_parquet(folder / f"{name}.parquet").cast(pl.Float64).to_numpy()
        for name in ("truth", "masked", "filled")
    )
    hidden, fields = np.isnan(masked), [Field(str(j)) for j in range(truth.shape[1])]
    amputed = AmputedData(truth, fields, hidden, hidden, "mcar", 0)
    score = score_imputer(amputed, ImputedValues(Method(name=""), filled, filled))
    true, found = (np.corrcoef(rows.T)[np.triu_indices(len(fields), 1)] for rows in (truth, filled))
    return {
        "folder": folder.name,
        "rmse": score.rmse,
        "shape": score.shape,
        "variance_ratio": float(np.mean(filled.var(axis=0) / truth.var(axis=0))),
        "correlation_ratio": float(true @ found / (true @ true)),
        "seconds": seconds,
    }


def coverage(repeats: int, rows: int, draws: int, method: str) -> dict[str, object]:
    """y = 1 + 0.5 x + 0.5 z + noise. 30% of y and of x go missing, the more often the higher z is."""
    covered, complete_cases, estimates = [], [], []
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        z = rng.normal(size=rows)
        x = 0.5 * z + rng.normal(size=rows)
        table = pl.DataFrame({"x": x, "z": z, "y": 1 + 0.5 * x + 0.5 * z + rng.normal(size=rows)})
        masked, _ = inject(table, COLUMNS, Injection(mechanism="mar", rate=0.3, columns=["x", "y"], drivers=["z"]), rng)
        results = np.array([_analyse(each) for each in impute_multiple(masked, draws, COLUMNS, method, seed)])
        pooled, truth = pool(results[:, 0], results[:, 1], rows - 3), np.array(list(TRUTH.values()))
        covered.append((pooled.low <= truth) & (truth <= pooled.high))
        estimates.append([*pooled.estimate, *(pooled.high - pooled.low)])
        estimate, variance = _analyse(masked.drop_nulls())
        complete_cases.append(np.abs(estimate - truth) <= 1.96 * np.sqrt(variance))
    figures = {"coverage": covered, "complete_case_coverage": complete_cases, "estimates_and_widths": estimates}
    return {"truth": TRUTH} | {name: np.mean(values, axis=0).round(3).tolist() for name, values in figures.items()}


def _analyse(table: pl.DataFrame) -> np.ndarray:
    """The mean of y and the slope of x, then their variances."""
    y, design = table["y"].to_numpy(), table.select("x", "z", one=1.0).to_numpy()
    slopes, squares, *_ = np.linalg.lstsq(design, y)
    slope_variance = squares[0] / (len(y) - 3) * np.linalg.inv(design.T @ design)[0, 0]
    return np.array([[y.mean(), slopes[0]], [y.var(ddof=1) / len(y), slope_variance]])


def main() -> None:
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["accuracy", "coverage"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--method", default="boosted")
    args = parser.parse_args(sys.argv[1:split])
    if args.what == "coverage":
        print(json.dumps(coverage(args.repeats, args.rows, args.draws, args.method)))
    for folder in args.folders:
        print(json.dumps(accuracy(folder, sys.argv[split + 1 :])), flush=True)


if __name__ == "__main__":
    main()
