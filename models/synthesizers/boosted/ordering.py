"""The visit sequence: the order in which columns are drawn. It depends on the data, and not on the file's layout."""

from collections.abc import Mapping, Sequence

import numpy as np

from ....core.encoding import Matrix


def rank_columns(rows: Matrix, scores: Sequence[np.ndarray]) -> list[int]:
    """The best filled first, as a filter comes before what it skips. Then those that are most related to the others."""
    parts = [own if len(own) else np.zeros((1, len(rows)), dtype=np.float32) for own in scores]
    stacked, starts = np.vstack(parts), np.cumsum([0, *map(len, parts[:-1])])
    squares = np.square(stacked @ stacked.T / len(rows))
    strongest = np.maximum.reduceat(np.maximum.reduceat(squares, starts, axis=0), starts, axis=1)
    np.fill_diagonal(strongest, 0)
    return np.lexsort([-strongest.sum(axis=1), np.isnan(rows).mean(axis=0).round(1)]).tolist()


def visit_sequence(
    ranked: Sequence[int],
    given: Sequence[int],
    dependencies: Mapping[int, int],
    areas: Mapping[int, int],
    analyses: Sequence[Sequence[int]],
) -> list[int]:
    """Areas and determinants come first, since they are hard to draw from other columns and easy to draw others from.

    The rest keep the order of `ranked`, except that each of `analyses` has its response, the first, after its terms.
    """
    first = [j for j in ranked if j in dependencies.values()]
    first = list(dict.fromkeys([*given, *(j for column, area in areas.items() for j in (area, column)), *first]))
    rest = [j for j in ranked if j not in first and j not in dependencies]
    for response, *terms in analyses:
        if response in rest:
            last = max(rest.index(j) for j in (response, *terms) if j in rest)
            rest.insert(last, rest.pop(rest.index(response)))
    return [j for column in first + rest for j in (column, *(j for j in dependencies if dependencies[j] == column))]
