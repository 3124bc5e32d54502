"""Times ingesting and validating a large CSV against DuckDB's own `read_csv` into a table.

    python benchmarks/ingest.py SCRATCH_FOLDER [--megabytes 1000]

The file is invented, and removed afterwards. Each side runs in a process of its own, so that its memory is its own.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import duckdb
import isolation  # noqa: F401
import numpy as np
import polars as pl

from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.source import Source
from synthgate.storage.readers.drafts import read_and_draft
from synthgate.storage.vault.versions import check_version, ingest

ROWS_AT_ONCE = 200_000
COLUMNS = {
    "id": Column(type="integer", role="identifier"),
    "age": Column(type="integer", min=0, max=115),
    "sex": Column(type="category", levels=["female", "male"]),
    "region": Column(type="category", levels=[f"{code:02}" for code in range(47)]),
    "job": Column(type="category"),
    "born": Column(type="date"),
    "hours": Column(type="integer", empty=["N"], skip_if="age < 15"),
    "income": Column(type="number", min=0),
    "rent": Column(type="integer", min=0),
    "rooms": Column(type="integer"),
    "score": Column(type="number"),
    "weight": Column(type="number", min=0),
}


def invent(path: Path, size: int) -> None:
    rng, rows, start = np.random.default_rng(0), ROWS_AT_ONCE, 0

    def draw(levels: list[str]) -> pl.Series:
        return pl.Series(levels).gather(rng.integers(0, len(levels), rows))

    with path.open("wb") as file:
        while file.tell() < size:
            age = rng.integers(0, 90, rows)
            part = {
                "id": np.arange(start, start + rows),
                "age": age,
                "sex": draw(["female", "male"]),
                "region": draw(COLUMNS["region"].levels or []),
                "job": draw([f"occupation group {code}" for code in range(40)]),
                "born": pl.Series(rng.integers(-9000, 18_000, rows)).cast(pl.Date),
                "hours": pl.Series(rng.integers(0, 60, rows)).set(pl.Series(age < 15), None),
                "income": rng.lognormal(10, 1, rows).round(2),
                "rent": rng.integers(0, 3000, rows),
                "rooms": rng.integers(0, 9, rows),
                "score": rng.normal(size=rows).round(4),
                "weight": rng.uniform(50, 900, rows).round(3),
            }
            pl.DataFrame(part).write_csv(file, include_header=start == 0, null_value="N")
            start += rows


def measure(side: str, path: Path) -> str:
    wall, processor, source = time.perf_counter(), time.process_time(), Source(path=path)
    if side == "DuckDB read_csv":
        connection = duckdb.connect()
        connection.execute("SET enable_progress_bar = false")
        connection.execute("CREATE TABLE records AS FROM read_csv(?)", [str(path)])
    elif side == "ingest and validate":
        check_version(ingest(source, COLUMNS, path.parent), COLUMNS)
    else:
        read_and_draft(source, compact=True)
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{side:<20} {wall:6.1f} s wall {processor:6.1f} s processor {peak:5.2f} GB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megabytes", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as scratch:
        data = Path(scratch) / "survey.csv"
        invent(data, arguments.megabytes * 10**6)
        for name in ("DuckDB read_csv", "ingest and validate", "inspect"):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                print(process.submit(measure, name, data).result(), flush=True)
