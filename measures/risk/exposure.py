"""A file set against the real records: the searches that several attacks share."""

from functools import cached_property

import numpy as np

from ...core.encoding import Mask, Matrix
from ...core.neighbours.kd_tree import Shelves
from ...core.neighbours.search import Neighbours
from ...core.streams import stream
from .records import NEIGHBOURS, Records
from .repeats import repeated


class Exposure:
    def __init__(self, records: Records, synthetic: Matrix, z: float) -> None:
        """It shuffles `synthetic` in place, as a long file cannot be held twice."""
        self.records, self.z = records, z
        # In a random order, so that no tie and no sample follows the file's own order.
        self.order = stream(records.seed, "file order").permutation(len(synthetic))
        self.synthetic = synthetic
        for values in synthetic.T:
            values[:] = values[self.order]

    def stream(self, attack: str) -> np.random.Generator:
        return stream(self.records.seed, attack)

    @cached_property
    def shelves(self) -> Shelves:
        return Shelves(self.synthetic, self.records.fields)

    @cached_property
    def nearest(self) -> Neighbours:
        """Each target's nearest synthetic rows."""
        records = self.records
        k = min(NEIGHBOURS, len(self.synthetic))
        return records.space.nearest(records.rows[records.targets], self.shelves, k)

    @cached_property
    def copied(self) -> Mask:
        """For every real row, sampled or not: whether a synthetic row repeats all of its observed cells."""
        return repeated(self.records.rows, self.synthetic)
