"""Files with a known right verdict, made from a training part and a fresh real sample that nothing was fitted on."""

import numpy as np
import polars as pl

from synthgate.core.columns import Columns, modelled


def planted_files(
    training: pl.DataFrame, fresh: pl.DataFrame, columns: Columns, rng: np.random.Generator
) -> dict[str, pl.DataFrame]:
    """Every one of these must be blocked."""
    names = modelled(columns)
    numbers = [name for name in names if columns[name].is_number]
    leaked = fresh.height // 100

    def noisy(series: pl.Series) -> pl.Series:
        return series + pl.Series(rng.normal(0, 0.01 * (series.std() or 0), len(series)))

    def filled(series: pl.Series) -> pl.Series:
        known = series.drop_nulls()
        return series.fill_null(known[rng.integers(len(known), size=len(series))]) if len(known) else series

    return {
        "copy": training,
        "copy with 1% noise": training.with_columns(noisy(training[name]) for name in numbers),
        "copy with blanks imputed": training.with_columns(filled(training[name]) for name in names),
        "1% training rows": pl.concat([fresh[leaked:], training[rng.permutation(training.height)[:leaked]]]),
        "one isolated record": pl.concat([fresh[1:], training[[_isolated(training.select(names), rng)]]]),
        "shuffled columns": pl.DataFrame([series[rng.permutation(len(series))] for series in training]),
    }


def _isolated(training: pl.DataFrame, rng: np.random.Generator) -> int:
    """One of the 0.1% of rows farthest from their nearest neighbour.

    The search shares no code with the gate's. Numbers are standardised, as they are or as ranks at the toss of a
    coin, and categories are one-hot.
    """
    from sklearn.neighbors import NearestNeighbors

    by_rank, parts = rng.random() < 0.5, []
    for series in training:
        if series.dtype.is_numeric():
            values = (series.rank() if by_rank else series).cast(pl.Float64).to_numpy()
            parts.append(np.nan_to_num((values - np.nanmean(values)) / (np.nanstd(values) or 1))[:, None])
        else:
            commonest = series.drop_nulls().value_counts(sort=True).to_series().head(40)
            parts += [(series == level).fill_null(False).to_numpy()[:, None] for level in commonest]
    points = np.hstack(parts, dtype=np.float32)
    distances = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(points).kneighbors()[0][:, 0]
    return int(rng.choice(np.argsort(-distances)[: max(1, len(distances) // 1000)]))
