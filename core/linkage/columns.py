"""Which column of an earlier table each of ours is: by its name, or by its values if it was renamed."""

import numpy as np
import polars as pl

from ..columns import folded
from ..encoding import Indices, as_code
from .cells import agreement, cell_hashes, kappa

SKETCH = 256
"""The values that stand for a column. Those with the least hashes are taken, so both tables take the same."""
SAME_VALUES = 0.9
"""A renamed column keeps its values and their shares, but for rows that came or went."""
MOST_PAIRS = 2_000
"""These put a share of agreement within about two points."""
MOST_RECODED = 60
"""Among more levels, too many are about equally frequent to be told apart by that."""
STABLE = 0.5
"""A kappa above which a column says the same of the same people."""

Names = dict[str, str]
"""Each of our columns that the earlier table has, and its name there."""
Recodes = dict[str, dict[str, str]]
"""For a column of the earlier table, what each of its codes is now."""


def match_by_name(table: pl.DataFrame, earlier: pl.DataFrame) -> Names:
    """As it is spelt, or else in any case."""
    names = {name: name for name in table.columns if name in earlier.columns}
    ours, theirs = _left_over(table, earlier, names)
    spellings = {folded(name): name for name in theirs}
    return names | _best_first([(1, name, spellings[folded(name)]) for name in ours if folded(name) in spellings])


def match_by_values(table: pl.DataFrame, earlier: pl.DataFrame, names: Names) -> Names:
    """A guess for the other columns, before any row is linked: by the overlap of their distributions."""
    ours, theirs = _left_over(table, earlier, names)
    if not ours or not theirs:
        return {}
    now, before = pl.concat(_sketch(table[name]) for name in ours), pl.concat(_sketch(earlier[name]) for name in theirs)
    in_both = now.join(before, on="value", maintain_order="left_right").group_by(
        "name", "name_right", maintain_order=True
    )
    empty_gap = (pl.first("empty") - pl.first("empty_right")).abs()
    overlaps = in_both.agg(overlap=(pl.min_horizontal("share", "share_right").sum() - empty_gap).round(9))
    return _best_first(overlaps.filter(pl.col("overlap") >= SAME_VALUES).select("overlap", "name", "name_right").rows())


def overlap(ours: pl.Series, theirs: pl.Series) -> float:
    """Of two distributions of values: 1 less their total variation distance."""
    in_both = _sketch(ours).join(_sketch(theirs), on="value")
    return in_both.select(pl.min_horizontal("share", "share_right").sum()).item()


def find_recode(ours: pl.Series, theirs: pl.Series) -> dict[str, str]:
    """Where the levels have other codes but the same shares, as when yes and no became 1 and 2."""
    if any(series.head(MOST_PAIRS).n_unique() > min(MOST_RECODED, len(series) / 5) for series in (ours, theirs)):
        return {}
    tallies = (as_code(series).drop_nulls().alias("code").value_counts(normalize=True) for series in (ours, theirs))
    now, before = (tally.sort("proportion", "code", descending=True) for tally in tallies)
    now, before = now.head(before.height), before.head(now.height)
    by_rank = np.minimum(now["proportion"].to_numpy(), before["proportion"].to_numpy()).sum()
    is_recoded = by_rank >= SAME_VALUES and overlap(ours.drop_nulls(), theirs.drop_nulls()) < SAME_VALUES / 2
    return dict(zip(before["code"], now["code"], strict=True)) if is_recoded else {}


def recoded(earlier: pl.DataFrame, recodes: Recodes) -> pl.DataFrame:
    return earlier.with_columns(as_code(earlier[name]).replace(recodes[name]) for name in recodes if name in earlier)


def stable_columns(table: pl.DataFrame, earlier: pl.DataFrame, names: Names, rows: Indices, places: Indices) -> Names:
    """Once rows are linked: the columns that agree on them. This also finds those that were missed before."""
    some = np.random.default_rng(0).permutation(len(rows))[:MOST_PAIRS]
    table, earlier, pairs = table[rows[some]], earlier[places[some]], np.arange(len(some))

    def is_stable(ours: str, theirs: str) -> bool:
        linked, strangers = (agreement(table[ours], earlier[theirs], pairs, np.roll(pairs, by)) for by in (0, 1))
        return linked == 1 or kappa(linked, strangers) > STABLE

    stable = {ours: theirs for ours, theirs in names.items() if is_stable(ours, theirs)}
    ours, theirs = _left_over(table, earlier, stable)
    if not ours or not theirs:
        return stable
    cells = np.array([cell_hashes(earlier[name]) for name in theirs])
    likeliest = [(equal.max(), name, theirs[equal.argmax()]) for name in ours for equal in [_equal(table[name], cells)]]
    return stable | _best_first(
        [(share, a, b) for share, a, b in likeliest if share >= SAME_VALUES and is_stable(a, b)]
    )


def _equal(series: pl.Series, cells: np.ndarray) -> np.ndarray:
    return (cells == cell_hashes(series)).mean(axis=1)


def _left_over(table: pl.DataFrame, earlier: pl.DataFrame, names: Names) -> tuple[list[str], list[str]]:
    taken = set(names.values())
    return [name for name in table.columns if name not in names], [
        name for name in earlier.columns if name not in taken
    ]


def _sketch(series: pl.Series) -> pl.DataFrame:
    counts = pl.Series("value", cell_hashes(series)).value_counts().bottom_k(SKETCH, by="value")
    share, empty = pl.col("count") / pl.sum("count"), series.null_count() / len(series)
    return counts.select("value", name=pl.lit(series.name), share=share, empty=empty)


def _best_first(pairs: list[tuple[float, str, str]]) -> Names:
    """One to one, by falling score."""
    names: Names = {}
    for _, ours, theirs in sorted(pairs, key=lambda pair: -pair[0]):
        if ours not in names and theirs not in names.values():
            names[ours] = theirs
    return names
