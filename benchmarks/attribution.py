"""Does the advice name the right columns and levels? Leaks of known place are planted in a fresh third of each table.

python benchmarks/attribution.py TABLES_FOLDER adult sd2011 --seeds 3
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from gate_trial import thirds

from synthgate.core.columns import modelled
from synthgate.core.dataset import Dataset
from synthgate.core.streams import stream
from synthgate.measures.advice.attribution import find_carriers
from synthgate.measures.advice.results import Carriers
from synthgate.measures.gate.file_under_test import FileUnderTest, RealData
from synthgate.schemas.drafting import draft_columns
from synthgate.schemas.release.candidate import Candidate
from synthgate.schemas.spec.document import Analysis
from synthgate.schemas.spec.policy import Limits

MOST_ROWS = 15_000


def trials(table: pl.DataFrame, seed: int) -> Iterator[tuple[str, bool]]:
    training, holdout, fresh = thirds(table.sample(min(MOST_ROWS, table.height), seed=seed), seed)
    real, rng = Dataset.flat(training, draft_columns(table)), stream(seed, "attribution")
    data, names = RealData(real, real.changed(holdout), Analysis(), [], seed), modelled(real.columns)

    def carriers(file: pl.DataFrame) -> Carriers:
        return find_carriers(FileUnderTest(Candidate([file]), data, [], Limits(), 0))

    found = carriers(fresh)
    yield "a fresh sample: nothing is named", not (found.columns or found.group)

    leaked = rng.choice([name for name in names if table[name].n_unique() >= 10], 3, replace=False).tolist()
    size = min(training.height, fresh.height)
    found = carriers(fresh[:size].with_columns(training[:size].select(leaked)))
    yield from (("three real columns: each is named", name in found.columns) for name in leaked)
    yield "three real columns: no other is named", {*found.columns} <= {*leaked}

    counted = (training[name].drop_nulls().value_counts() for name in names if real.columns[name].is_category)
    levels = [(one.columns[0], level) for one in counted for level, rows in one.rows() if 2 < 100 * rows / size < 10]
    name, level = sorted(levels, key=str)[rng.integers(len(levels))]
    inside = pl.col(name).eq_missing(level)
    found = carriers(pl.concat([training.filter(inside), fresh.filter(~inside)]))
    yield "the records of one level: it is named", f"{name} is {level} are" in found.group


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    options, results = parser.parse_args(), Counter()
    for name in options.tables:
        for seed in range(options.seeds):
            results.update(trials(pl.read_parquet(options.folder / f"{name}.parquet"), seed))
    for trial in dict.fromkeys(trial for trial, _ in results):
        print(f"{trial}: {results[trial, True]} of {results[trial, True] + results[trial, False]}")


if __name__ == "__main__":
    main()
