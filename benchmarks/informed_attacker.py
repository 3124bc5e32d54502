"""Can an attacker who knows every other record tell whether one more person was in the data?

    python benchmarks/informed_attacker.py TABLES_FOLDER [--trials 200] [--rows 30000] [--editions] [--method cart]

Each trial takes 3,000 rows of adult without `fnlwgt`, adds one person, and synthesizes. A suspect's excess in a table
is the file's count of their cell, scaled to the source's size, less its count in the known rows, less a half. Cells
that fewer than six known rows hold are skipped. The AUC sets the added people against others who were not added.

    plain     adds up the excesses in the one-way tables, each clipped to 3 either way
    weighted  adds them up, each divided by its sampling variance
    two-way   does the same in the two-way tables, with numbers cut into quintiles
"""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import percentileofscore

from synthgate.core.encoding import Indices, Vector
from synthgate.core.streams import stream
from synthgate.models import synthesize

KNOWN, CONTROLS = 3_000, 200
FEWEST_HOLDERS, MOST_EXCESS = 6, 3


def one_way(series: pl.Series) -> Indices:
    return series.rank("dense").fill_null(0).to_numpy().astype(np.intp)


def coarse(series: pl.Series) -> Indices:
    if not series.dtype.is_numeric():
        return one_way(series)
    return np.searchsorted(np.quantile(series[:KNOWN], [0.2, 0.4, 0.6, 0.8]), series)


def suspicions(known: pl.DataFrame, suspects: pl.DataFrame, made: pl.DataFrame, before: pl.DataFrame | None) -> dict:
    """Each attacker's score for each suspect. With `before`, an earlier edition's counts stand in for the known."""
    parts = [known, suspects, made, known if before is None else before]
    stacked, ends = pl.concat(parts), np.cumsum([part.height for part in parts[:-1]])

    def excess_and_holders(cells: Indices) -> tuple[Vector, Indices]:
        split = np.split(cells, ends)
        holders, _, later, earlier = (np.bincount(part, minlength=cells.max() + 1)[split[1]] for part in split)
        excess = later * (KNOWN + 1) / made.height - earlier * KNOWN / parts[-1].height - 0.5
        return excess * (holders >= FEWEST_HOLDERS), holders

    def weighted(tables: list[tuple[Vector, Indices]]) -> Vector:
        return np.sum([excess / ((holders + 1) * (1 - holders / (KNOWN + 1))) for excess, holders in tables], axis=0)

    margins = [excess_and_holders(one_way(series)) for series in stacked]
    pairs = [excess_and_holders(a * (b.max() + 1) + b) for a, b in combinations(map(coarse, stacked), 2)]
    plain = np.sum([excess.clip(-MOST_EXCESS, MOST_EXCESS) for excess, _ in margins], axis=0)
    return {"plain": plain, "weighted": weighted(margins), "two-way": weighted(pairs)}


def trial(table: pl.DataFrame, seed: int, options: argparse.Namespace) -> dict[str, Vector]:
    """The first suspect is the added person."""
    people = table[stream("people", seed).permutation(table.height)[: KNOWN + 1 + CONTROLS]]
    known, suspects = people[:KNOWN], people[KNOWN:]
    made = synthesize(people[: KNOWN + 1], method=options.method, rows=options.rows, seed=seed)
    before = synthesize(known, method=options.method, rows=made.height, seed=seed) if options.editions else None
    return suspicions(known, suspects, made, before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--rows", type=int, help="Of each file. By default, as many as its source has.")
    parser.add_argument("--method", default="boosted")
    parser.add_argument(
        "--editions", action="store_true", help="Subtract a file made without the person, under the same seed."
    )
    options = parser.parse_args()
    table = pl.read_parquet(options.folder / "adult.parquet").drop("fnlwgt")
    trials = [trial(table, seed, options) for seed in range(options.trials)]
    for attacker in trials[0]:
        scores = np.array([found[attacker] for found in trials])
        placements = percentileofscore(scores[:, 1:].ravel(), scores[:, 0], "mean") / 100
        margin = 1.96 * placements.std() / np.sqrt(len(placements))
        print(f"{attacker:9} AUC {placements.mean():.3f} ± {margin:.3f}")


if __name__ == "__main__":
    main()
