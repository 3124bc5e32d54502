"""Risk and utility at each step of the search's frontier, with the flow's splits and refits.

python benchmarks/frontier.py TABLES_FOLDER cmc acs12 hmda casc_census bfi [--seeds 5 6]
"""

import argparse
from itertools import product
from pathlib import Path

import polars as pl
from gate_trial import as_in_the_flow, fitted, pooled

from synthgate.core.dataset import Dataset
from synthgate.models.synthesizers.frontier import FRONTIER
from synthgate.schemas.drafting import draft_columns

SHOWN = ["membership_auc", "outlier_auc", "detection_auc", "lost_relations"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[5])
    options, found = parser.parse_args(), []
    for name, seed in product(options.tables, options.seeds):
        table = pl.read_parquet(options.folder / f"{name}.parquet")
        gate, parts = as_in_the_flow(source := Dataset.flat(table, draft_columns(table)), seed)
        for step in FRONTIER:
            checks = gate.checks(pooled(fitted(step, source, parts, seed)), among=SHOWN)
            found.append({"step": str(step)} | {one.name: one.value for one in checks})
    with pl.Config(tbl_formatting="MARKDOWN", float_precision=3, fmt_str_lengths=50, tbl_width_chars=200):
        print(pl.DataFrame(found).group_by("step", maintain_order=True).agg(pl.mean(*SHOWN)))


if __name__ == "__main__":
    main()
