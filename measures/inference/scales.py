"""How an ordinal column enters a regression, in the gate and for a release's users alike."""

from collections.abc import Sequence

import polars as pl


def scale_scores(codes: Sequence[str]) -> list[float]:
    """For a scale's codes, lowest first: themselves if they are numbers in order, and otherwise 1, 2, 3 and so on."""
    numbers = pl.Series(codes, dtype=pl.String).cast(pl.Float64, strict=False)
    are_scores = not numbers.has_nulls() and (numbers.is_sorted() or numbers.is_sorted(descending=True))
    return numbers.to_list() if are_scores else [float(place) for place in range(1, len(codes) + 1)]
