"""QuickScorer (Lucchese et al. 2015): LightGBM's trees as look-up tables of bit masks.

Each leaf of a tree is one bit. For each input and each interval of its values, a table holds the leaves that such a
value can still reach. Over all inputs one bit is left, which is the row's leaf. Against LightGBM's own scoring, this
saves 9 processor seconds for a million rows of Adult: a third of `synthesize`, and a twentieth of the whole flow.
"""

from collections import defaultdict
from functools import cached_property

import numpy as np

from ....core.encoding import Matrix, Vector
from ..stored import Fitted

MOST_LEAVES = 32
"""The bits of a mask."""
BLOCK_CELLS = 65_536
"""Rows times trees: few enough to stay in the processor's cache."""
ALL = 2**MOST_LEAVES - 1

Split = tuple[int, float | int, int, int]
"""Its tree; a threshold, or as bits the codes that go left; and the leaves still open to the left and to the right."""


class Forest(Fitted):
    text: str
    """LightGBM's model, fitted on inputs without blanks and with at most MOST_LEAVES leaves in a tree."""
    outputs: int

    def scores(self, inputs: Matrix) -> Matrix:
        """(outputs, rows)"""
        values, tables = self._tables
        places = [
            np.minimum(inputs[:, j].astype(np.intp), len(table) - 1)
            if cuts is None
            else cuts.searchsorted(inputs[:, j])
            for j, (cuts, table) in tables.items()
        ]
        count = len(values) // MOST_LEAVES
        starts, block = np.arange(count) * MOST_LEAVES, max(1, BLOCK_CELLS // count)
        # Summing by a product with this matrix is quicker than summing along short rows.
        output_of = (np.arange(count)[:, None] % self.outputs == np.arange(self.outputs)).astype(np.float32)
        scores = np.empty((len(inputs), self.outputs))
        for start in range(0, len(inputs), block):
            leaves = np.full((min(block, len(inputs) - start), count), ALL, dtype=np.uint32)
            for place, (_, table) in zip(places, tables.values(), strict=True):
                leaves &= table.take(place[start : start + block], axis=0)
            leaves ^= leaves - 1  # sets the bits up to the lowest one
            scores[start : start + block] = values.take(np.bitwise_count(leaves) + (starts - 1)) @ output_of
        return np.ascontiguousarray(scores.T)

    @cached_property
    def _tables(self) -> tuple[np.ndarray, dict[int, tuple[Vector | None, np.ndarray]]]:
        """Every leaf's value, and each input's thresholds (None for a category) and table of (interval, tree)."""
        blocks = self.text.partition("end of trees")[0].split("\nTree=")[1:]
        values, splits = np.zeros((len(blocks), MOST_LEAVES), dtype=np.float32), defaultdict[int, list[Split]](list)
        for number, block in enumerate(blocks):
            tree = {key: text.split() for key, _, text in (line.partition("=") for line in block.splitlines())}
            values[number, : len(tree["leaf_value"])] = tree["leaf_value"]
            below: dict[int, int] = {}
            for node in reversed(range(len(tree["split_feature"]))):  # children come after their parents
                children = int(tree["left_child"][node]), int(tree["right_child"][node])
                left, right = (1 << ~child if child < 0 else below[child] for child in children)
                below[node] = left | right
                splits[int(tree["split_feature"][node])].append((number, _test(tree, node), ALL ^ right, ALL ^ left))
        return values.ravel(), {j: _table(own, len(blocks)) for j, own in splits.items()}


def _test(tree: dict[str, list[str]], node: int) -> float | int:
    if not int(tree["decision_type"][node]) & 1:
        return float(tree["threshold"][node])
    start, end = map(int, tree["cat_boundaries"][int(tree["threshold"][node]) :][:2])
    return sum(int(word) << 32 * place for place, word in enumerate(tree["cat_threshold"][start:end]))


def _table(splits: list[Split], count: int) -> tuple[Vector | None, np.ndarray]:
    trees, tests, if_left, if_right = zip(*splits, strict=True)
    if isinstance(tests[0], float):
        cuts = np.unique(tests)
        goes_left = np.append(cuts, np.inf)[:, None] <= np.array(tests)
    else:
        cuts, size = None, max(tests).bit_length() // 8 + 1  # the last code stands for all higher ones
        packed = np.frombuffer(b"".join(test.to_bytes(size, "little") for test in tests), dtype=np.uint8)
        goes_left = np.unpackbits(packed, bitorder="little").reshape(len(tests), -1).T
    still_open = np.where(goes_left, np.array(if_left, dtype=np.uint32), np.array(if_right, dtype=np.uint32))
    used, first = np.unique(trees, return_index=True)
    table = np.full((len(goes_left), count), ALL, dtype=np.uint32)
    table[:, used] = np.bitwise_and.reduceat(still_open, first, axis=1)
    return cuts, table
