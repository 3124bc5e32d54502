"""Columns that would give a masked value back, as age squared does for age, or a district for its region."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ...core.columns import Columns, modelled
from ...core.encoding import Indices, as_code
from ...core.streams import stream
from ..spec.masking import Masks

GIVES_BACK = 0.9
"""Of Chatterjee's coefficient. Two normal variables reach it at a correlation of about 0.995."""
FEWEST_STEPS = 10
"""That sorting must be able to save. With fewer, another column could sort the hidden values by chance."""
ROWS_JUDGED = 20_000


def undoing(source: pl.DataFrame, recoded: pl.DataFrame, columns: Columns, mask: Masks) -> Iterator[str]:
    """A problem for each masked column that the other released ones restore. `columns` describes the source."""
    for name in mask:
        others = dict.fromkeys([*_proxies(source[name], recoded, columns), *_solving(name, columns, mask)])
        if others:
            yield (
                f"synthesis.mask.{name}: {', '.join(others)} would give the unmasked values back, or narrow them down. "
                "Mask those columns to match, or leave them out of the release."
            )


def _solving(name: str, columns: Columns, mask: Masks) -> Iterator[str]:
    """The other terms of each declared equation in which this is the only unknown."""
    for rule in (rule for column in columns.values() for rule in column.edit_rules):
        if rule.tree.verb == "=" and len(rule.columns) > 2 and mask.keys() & rule.columns == {name}:
            yield from (other for other in rule.columns if other != name)


def _proxies(exact: pl.Series, recoded: pl.DataFrame, columns: Columns) -> Iterator[str]:
    """Within each masked value, a proxy determines the hidden one, or is determined by it as finer bands are."""
    name, classes, values = exact.name, _ranks(recoded[exact.name]), _ranks(exact)
    cells = pl.DataFrame({"class": classes, "value": values})
    is_merged = cells.select(pl.col("value").n_unique().over("class") > 1).to_series().to_numpy()
    merged = stream("proxies").permutation(np.flatnonzero(is_merged))[:ROWS_JUDGED]
    for other in (other for other in modelled(columns) if other != name and other in recoded.columns):
        rows = merged[recoded[other].gather(merged).is_not_null().to_numpy()]
        hidden, shown = _ranks(exact.gather(rows)), _ranks(recoded[other].gather(rows))
        if _determines(shown, hidden, columns[name].is_category, classes[rows]) or _determines(
            hidden, shown, columns[other].is_category, classes[rows]
        ):
            yield other


def _determines(x: Indices, y: Indices, is_category: bool, classes: Indices) -> bool:
    """Chatterjee's (2021) rank coefficient within classes: in the order of x, how far does y step between neighbours?

    It is scaled from the rows' own random order, at 0, to the order of y itself, at 1.
    """

    def steps(order: Indices) -> Indices:
        ordered = np.lexsort((order, classes))
        sizes = np.abs(np.diff(y[ordered]))[np.diff(classes[ordered]) == 0]
        return np.minimum(sizes, 1) if is_category else sizes

    at_random = steps(np.arange(len(y)))
    room, usual = at_random.sum() - steps(y).sum(), at_random.sum() / max(np.count_nonzero(at_random), 1)
    return bool(room >= FEWEST_STEPS * max(usual, 1) and at_random.sum() - steps(x).sum() >= GIVES_BACK * room)


def _ranks(series: pl.Series) -> Indices:
    sortable = series if series.dtype.is_numeric() or series.dtype.is_temporal() else as_code(series)
    return sortable.rank("dense").fill_null(0).to_numpy().astype(np.intp)
