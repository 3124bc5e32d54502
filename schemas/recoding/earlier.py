"""An earlier file's column in the terms of today's mask, so that the two can be attacked together."""

from collections.abc import Callable

import polars as pl

from ...core.encoding import as_code
from ...core.linkage.columns import SAME_VALUES


def crosswalk(theirs: pl.Series, ours: pl.Series) -> Callable[[pl.Series], pl.Series] | None:
    """From each earlier level to the present value that most of its people have. Both series are of the same people.

    It is exact where the earlier levels nest in ours. None where it would often be wrong, as from bands to amounts:
    wrong cells would hide a copied record, which the other columns alone still show.
    """
    pairs = pl.DataFrame({"theirs": as_code(theirs), "ours": ours}).drop_nulls()
    if pairs.is_empty():
        return None
    counts = pairs.group_by("theirs", "ours").len().sort("len", "ours", descending=True)
    usual = counts.unique("theirs", keep="first", maintain_order=True)
    if usual["len"].sum() < SAME_VALUES * pairs.height:
        return None
    return lambda series: as_code(series).replace_strict(usual["theirs"], usual["ours"], default=None)
