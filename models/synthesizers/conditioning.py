"""Conditional sampling by nearest-neighbour matching, for a method that can only draw whole rows."""

import numpy as np

from ...core.encoding import Field, Matrix
from ...core.neighbours.search import Space
from .base import Synthesizer

BLOCK = 4_096  # rows matched at once, which bounds the pool and the search
TIE_BREAK = 0.3  # shrinks the random column, so that it counts for less than a given one
POOL = 4  # rows drawn for each one that is wanted, so that few are matched twice


def nearest_match(method: Synthesizer, given: Matrix, rng: np.random.Generator) -> Matrix:
    """Draws a pool of whole rows, and takes for each given row one of those that are nearest on the given columns."""
    # A random column breaks ties, or every row of a stratum would get the same match.
    fields = [*(method.fields[j] for j in method.given), Field("tie_break")]
    rows = np.empty((len(given), len(method.fields)))
    for block in np.array_split(rng.permutation(len(given)), -(-len(given) // BLOCK)):
        pool = method.sample(POOL * max(len(block), 500), rng)
        offered = np.column_stack([pool[:, method.given], rng.random(len(pool))])
        wanted = np.column_stack([given[block], TIE_BREAK * rng.random(len(block))])
        space = Space(offered, fields)
        offered[:, -1] *= TIE_BREAK
        rows[block] = pool[space.nearest(wanted, offered).indices[:, 0]]
    rows[:, method.given] = given
    return rows
