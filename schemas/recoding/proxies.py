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
                f"synthesis.mask.{name}: {', '.join(others)} would give the unmasked values back. "
                "Mask those columns to match, or leave them out of the release."
            )


def _solving(name: str, columns: Columns, mask: Masks) -> Iterator[str]:
    """The other terms of each declared equation in which this is the only unknown."""
    for rule in (rule for column in columns.values() for rule in column.edit_rules):
        if rule.tree.verb == "=" and len(rule.columns) > 2 and mask.keys() & rule.columns == {name}:
            yield from (other for other in rule.columns if other != name)


def _proxies(exact: pl.Series, recoded: pl.DataFrame, columns: Columns) -> Iterator[str]:
    """Chatterjee's (2021) rank coefficient, within each masked value: do neighbours in a column share the hidden one?

    It is scaled from a random order, at 0, to the order of the hidden values themselves, at 1.
    """
    name, is_number = exact.name, columns[exact.name].is_number
    classes, values = _ranks(recoded[name]), _ranks(exact)
    cells = pl.DataFrame({"class": classes, "value": values})
    is_merged = cells.select(pl.col("value").n_unique().over("class") > 1).to_series().to_numpy()
    rows = stream("proxies").permutation(np.flatnonzero(is_merged))[:ROWS_JUDGED]
    classes, values = classes[rows], np.unique(values[rows], return_inverse=True)[1]

    def steps(order: Indices, known: np.ndarray) -> Indices:
        ordered = np.flatnonzero(known)[np.lexsort((order[known], classes[known]))]
        sizes = np.abs(np.diff(values[ordered]))[np.diff(classes[ordered]) == 0]
        return sizes if is_number else np.minimum(sizes, 1)

    for other in (other for other in modelled(columns) if other != name and other in recoded.columns):
        series = recoded[other].gather(rows)
        known = series.is_not_null().to_numpy()
        at_random, at_best = steps(np.arange(len(rows)), known), steps(values, known)
        room = at_random.sum() - at_best.sum()
        is_telling = room >= FEWEST_STEPS * max(1, at_random.sum() / max(np.count_nonzero(at_random), 1))
        if is_telling and at_random.sum() - steps(_ranks(series), known).sum() >= GIVES_BACK * room:
            yield other


def _ranks(series: pl.Series) -> Indices:
    sortable = series if series.dtype.is_numeric() or series.dtype.is_temporal() else as_code(series)
    return sortable.rank("dense").fill_null(0).to_numpy().astype(np.intp)
