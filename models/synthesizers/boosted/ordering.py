"""The visit sequence: the order in which columns are drawn. It depends on the data, and not on the file's layout."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from ....core.encoding import Matrix

MOST_BLANK = 0.05


def rank_columns(rows: Matrix, scores: Sequence[np.ndarray]) -> list[int]:
    """The best filled first, as a filter comes before what it skips. Then those that are most related to the others."""
    parts = [own if len(own) else np.zeros((1, len(rows)), dtype=np.float32) for own in scores]
    stacked, starts = np.vstack(parts), np.cumsum([0, *map(len, parts[:-1])])
    squares = np.square(stacked @ stacked.T / len(rows))
    strongest = np.maximum.reduceat(np.maximum.reduceat(squares, starts, axis=0), starts, axis=1)
    np.fill_diagonal(strongest, 0)
    return np.lexsort([-strongest.sum(axis=1), np.isnan(rows).mean(axis=0).round(1)]).tolist()


def leading_determinants(rows: Matrix, ranked: Sequence[int], dependencies: Mapping[int, int]) -> list[int]:
    """The well filled ones, with the most values first. Given only a column or two, many levels are learnt by heart."""
    found = [j for j in ranked if j in dependencies.values() and np.isnan(rows[:, j]).mean() < MOST_BLANK]
    return sorted(found, key=lambda j: -len(np.unique(rows[:, j])))


def visit_sequence(
    ranked: Sequence[int],
    determinants: Sequence[int],
    given: Sequence[int],
    dependencies: Mapping[int, int],
    areas: Mapping[int, int],
    analyses: Sequence[Sequence[int]],
) -> list[int]:
    """Areas and determinants come early, since they are hard to draw from other columns and easy to draw others from.

    So do the columns of `analyses`, while no near copy of a response has yet settled it. The rest keep their order.
    """
    analysed = [dependencies.get(j, j) for j in chain(*analyses)]
    early = [*given, *(j for column, area in areas.items() for j in (area, column))]
    early += [j for j in determinants if j in analysed] + analysed + list(determinants)
    return [j for column in dict.fromkeys([*early, *ranked]) for j in (column, *_dependents(column, dependencies))]


def _dependents(column: int, dependencies: Mapping[int, int]) -> list[int]:
    return [j for j, source in dependencies.items() if source == column]
