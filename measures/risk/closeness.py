"""How much closer a file comes to a real record than the other real records do."""

import numpy as np

from ...core.encoding import Indices, Matrix, Vector
from ...core.neighbours.search import Neighbours
from ..gate.file_under_test import FileUnderTest
from .repeats import rounded

DISTANCE_OFFSET = 0.01  # added to distances, so that two zeros compare as equal

Scores = dict[str, Vector]


def closeness(file: FileUnderTest, people: Indices, in_file: Neighbours, real: Neighbours) -> tuple[Scores, Scores]:
    """The file's best row against the best real neighbour; and, as a control, that neighbour against the next.

    Rows are compared by distance, and by the weight of the cells that they share: the rarer a value, the more it
    weighs, as in the record linkage of Fellegi and Sunter (1969).
    """
    records = file.records
    own, holders = rounded(records.rows[people]), np.empty((len(people), len(records.fields)))
    for j, values in enumerate(own.T):
        _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
        holders[:, j] = counts[which]

    def shared(rows: Matrix, found: Neighbours, counted: int) -> Matrix:
        """(people, neighbours), the most first. A real neighbour is itself `counted` among a value's holders."""
        weights = np.log(len(people) / np.maximum(holders - counted, 1))
        each = [((rounded(rows[nearest]) == own) * weights).sum(axis=1) for nearest in found.indices.T]
        return -np.sort(-np.transpose(each), axis=1)

    with_file, with_real = shared(file.synthetic, in_file, 0), shared(records.training, real, 1)
    to_file, to_real = (np.log(found.distances + DISTANCE_OFFSET) for found in (in_file, real))
    return (
        {"calibrated distance": to_real[:, 0] - to_file[:, 0], "shared cells": with_file[:, 0] - with_real[:, 0]},
        {"calibrated distance": to_real[:, 1] - to_real[:, 0], "shared cells": with_real[:, 0] - with_real[:, 1]},
    )
