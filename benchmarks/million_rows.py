"""Prints the processor seconds in which a fitted synthesizer makes a million finished rows, in memory.

    python benchmarks/million_rows.py boosted|argn TABLE.parquet

Each method runs in its own environment, so each imports its own libraries.
"""

import os
import sys
from collections.abc import Callable, Sized

ROWS = 1_000_000


def boosted(path: str) -> Callable[[], Sized]:
    import polars as pl

    from synthgate.core.dataset import Dataset
    from synthgate.core.streams import stream
    from synthgate.models.release import synthesis_method
    from synthgate.models.survey.strata import Population
    from synthgate.schemas.drafting import draft_columns
    from synthgate.schemas.spec.section import Method
    from synthgate.schemas.spec.synthesis import Synthesis

    table = pl.read_parquet(path)
    model = synthesis_method(Method(name="boosted"), Synthesis())
    model.fit(Dataset.flat(table, draft_columns(table)), stream(0, "train"))
    return lambda: model.generate(stream(0, "synthesize"), Population.of_size(ROWS)).tables[0]


def argn(path: str) -> Callable[[], Sized]:
    import pandas as pd
    from mostlyai.engine import TabularARGN  # pyright: ignore[reportMissingImports]

    # The network has the same size, and so samples as fast, however long it is trained.
    model = TabularARGN(random_state=0, verbose=0, max_epochs=1).fit(pd.read_parquet(path))
    return lambda: model.sample(ROWS)


if __name__ == "__main__":
    sample = {"boosted": boosted, "argn": argn}[sys.argv[1]](sys.argv[2])
    before = sum(os.times()[:4])
    if len(sample()) != ROWS:
        raise SystemExit("The synthesizer made another number of rows.")
    print(sum(os.times()[:4]) - before)
