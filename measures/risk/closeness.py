"""How much closer a file comes to a real record than the other real records do."""

import numpy as np

from ...core.encoding import Indices, Mask, Matrix, Vector
from ...core.neighbours.search import Neighbours
from ..gate.file_under_test import FileUnderTest
from .repeats import rounded

DISTANCE_OFFSET = 0.01  # added to distances, so that two zeros compare as equal
DISAGREEMENT = 2  # what a cell that differs costs, beside the weight that it would have added


class Closeness:
    """Rows are compared by distance, and by the weight of the cells that they share: the rarer a value, the more it
    weighs, as in the record linkage of Fellegi and Sunter (1969).

    `by_file` scores the file's best row against the best real neighbour. As a control, `by_neighbours` scores that
    neighbour against the next.
    """

    def __init__(self, file: FileUnderTest, people: Indices | None = None) -> None:
        """By default, of the targets."""
        self.records = records = file.records
        self.people = records.targets if people is None else people
        in_file = file.nearest if people is None else file.nearest_to(people)
        real = records.neighbours if people is None else records.neighbours_of(people)
        own = rounded(records.rows[self.people])
        self._differences = _differences(own, file.synthetic, in_file), _differences(own, records.training, real)

        holders = np.column_stack([_holders(values) for values in own.T])
        # A real neighbour is itself among a value's holders.
        weights = (np.log(len(own) / np.maximum(holders - counted, 1)) + DISAGREEMENT for counted in (0, 1))
        with_file, with_real = (
            np.column_stack([((~row & ~np.isnan(own)) * weight).sum(axis=1) for row in differences])
            for differences, weight in zip(self._differences, weights, strict=True)
        )
        self._best, (*_, second, first) = with_file.argmax(axis=1), np.sort(with_real, axis=1).T
        to_file, to_real = (np.log(found.distances + DISTANCE_OFFSET).T for found in (in_file, real))
        self.by_file = {"calibrated distance": to_real[0] - to_file[0], "shared cells": with_file.max(axis=1) - first}
        self.by_neighbours = {"calibrated distance": to_real[1] - to_real[0], "shared cells": first - second}

    @property
    def differing(self) -> Mask:
        """(people, columns): where the file's best row differs."""
        return self._differences[0][self._best, np.arange(len(self.people))]

    def equal_but_for(self, columns: Mask) -> tuple[Mask, Mask]:
        """Whom a row of the file equals on all other columns, and no real row; and whom just one real row does."""
        in_file, real = ((~rows[:, :, ~columns].any(axis=2)).sum(axis=0) for rows in self._differences)
        return (in_file > 0) & (real == 0), real == 1


def _differences(own: Matrix, rows: Matrix, nearest: Neighbours) -> Mask:
    """(neighbours, people, columns). A person's blank differs from nothing."""
    return np.array([(rounded(rows[places]) != own) & ~np.isnan(own) for places in nearest.indices.T])


def _holders(values: Vector) -> Indices:
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[which]
