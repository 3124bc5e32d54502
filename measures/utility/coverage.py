"""Coverage (Naeem et al. 2020): does the file reach every part of the real data?"""

from ...core.encoding import Matrix
from ...core.neighbours.search import Space

NEIGHBOUR = 5  # the paper's


def coverage(real: Matrix, synthetic: Matrix, space: Space) -> float:
    """The share of real rows whose nearest synthetic row is closer than their fifth nearest other real row."""
    radii = space.nearest(real, real, NEIGHBOUR + 1).distances[:, -1]  # the first is the row itself
    return float((space.nearest(real, synthetic).distances[:, 0] < radii).mean())
