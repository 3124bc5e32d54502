"""Encoded rows as the vectors that a generative network learns, and back: all amounts first, then one-hot blocks.

Each cell has an outcome: a level, a blank, a special code, or "an amount". Outcomes are one-hot, so they are never
scaled or averaged. Amounts are min-max scaled, as in the papers, or turned into normal scores, and then heaps such as
zero are outcomes too. A functionally dependent column is looked up, and the network never sees it.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, Self

import numpy as np
import torch
from scipy.special import ndtr
from torch import Tensor

from ...core.encoding import Field, Indices, Matrix, Vector
from ...core.heaps import find_heaps
from ..synthesizers.dependencies import FunctionalDependency, find_dependencies
from ..synthesizers.stored import Array, Fitted
from .training import as_tensor

Scaling = Literal["min_max", "normal"]

AMOUNT = np.inf  # the outcome of a cell that holds an amount: no real value can equal it
WIDEST_BLOCK = 64  # bounds the network's width on a column with thousands of levels
FEW_VALUES = 12  # so few distinct values, such as months or a rating scale, are better learnt as levels
LEAST_HEAP = 25  # rows: a rarer outcome has too few examples to learn from
KNOTS = ndtr(np.linspace(-3.7, 3.7, 149))
"""The ranks at which a network's amounts are matched to the real ones, closest together in the tails."""


class Coding(Fitted):
    """How one column becomes features."""

    outcomes: Array
    """Commonest first."""
    amounts: Array
    """Sorted, repeats included."""
    knots: Array | None = None
    """The network's own quantiles at KNOTS, once margins are matched."""

    @classmethod
    def fit(cls, values: Vector, field: Field, scaling: Scaling) -> Self:
        is_amount = field.is_amount(values) & (not field.is_category)
        if scaling == "normal":
            is_amount &= ~np.isin(values, find_heaps(values[is_amount], max(0.001, LEAST_HEAP / len(values))))
        if len(np.unique(values[is_amount])) <= (FEW_VALUES if scaling == "normal" else 1):
            is_amount[:] = False
        outcomes, counts = np.unique(np.where(is_amount, AMOUNT, values), return_counts=True)
        return cls(outcomes=outcomes[np.argsort(-counts, kind="stable")], amounts=np.sort(values[is_amount]))

    @property
    def blocks(self) -> tuple[int, ...]:
        """The widths of its one-hot blocks. Many outcomes are written in digits: 5,000 levels take 3 blocks of 18."""
        digits = math.ceil(math.log(len(self.outcomes), WIDEST_BLOCK))
        return (math.ceil(len(self.outcomes) ** (1 / digits)),) * digits if digits else ()

    def outcome_of(self, values: Vector) -> Indices:
        """A value that is no outcome counts as an amount, or failing that as the commonest outcome."""
        order = np.argsort(self.outcomes)
        found = order[np.minimum(np.searchsorted(self.outcomes[order], values), len(order) - 1)]
        is_exact = np.isclose(self.outcomes[found], values, rtol=0, atol=0, equal_nan=True)
        return np.where(is_exact, found, np.argmax(self.outcomes == AMOUNT))

    def span_of(self, values: Vector, scaling: Scaling) -> tuple[Vector, Vector]:
        """The part of [0, 1] that each amount covers: a point when min-max scaled, or else its ties' ranks."""
        if scaling == "min_max":
            scaled = np.clip((values - self.amounts[0]) / np.ptp(self.amounts), 0, 1)
            return scaled, scaled
        below, up_to = (np.searchsorted(self.amounts, values, side) for side in ("left", "right"))
        return (below + 0.25) / len(self.amounts), (up_to - 0.25) / len(self.amounts)

    def amount_at(self, scores: Vector, scaling: Scaling) -> Vector:
        if self.knots is None and scaling == "min_max":
            return self.amounts[0] + np.clip(scores, 0, 1) * np.ptp(self.amounts)
        ranks = ndtr(scores) if self.knots is None else np.interp(scores, self.knots, KNOTS, 0, 1)
        return self.amounts[np.minimum((ranks * len(self.amounts)).astype(np.intp), len(self.amounts) - 1)]


class Features(Fitted):
    scaling: Scaling
    codings: dict[int, Coding]
    dependencies: dict[int, FunctionalDependency]

    @classmethod
    def fit(cls, rows: Matrix, fields: Sequence[Field], scaling: Scaling, units: Indices | None = None) -> Self:
        sources = find_dependencies(rows, [], units)
        codings = {j: Coding.fit(rows[:, j], field, scaling) for j, field in enumerate(fields) if j not in sources}
        for j, source in list(sources.items()):
            if scaling == "min_max" and len(codings[source].amounts):  # its source will fall between the real values
                codings[j] = Coding.fit(rows[:, j], fields[j], scaling)
                del sources[j]
        dependencies = {j: FunctionalDependency.fit(rows, source, j) for j, source in sources.items()}
        return cls(scaling=scaling, codings=codings, dependencies=dependencies)

    @property
    def numbers(self) -> list[int]:
        """The columns that have an amount in the vector."""
        return [j for j, coding in self.codings.items() if len(coding.amounts)]

    @property
    def blocks(self) -> list[int]:
        return [width for coding in self.codings.values() for width in coding.blocks]

    @property
    def width(self) -> int:
        return len(self.numbers) + sum(self.blocks)

    def decode(self, vectors: Matrix) -> Matrix:
        """Each block gives its largest entry."""
        rows = self._outcomes(vectors)
        for j, scores in zip(self.numbers, vectors.T, strict=False):
            is_amount = rows[:, j] == AMOUNT
            rows[is_amount, j] = self.codings[j].amount_at(scores[is_amount], self.scaling)
        for j, dependency in self.dependencies.items():
            rows[:, j] = dependency.look_up(rows)
        return rows

    def match_amounts(self, batches: Iterable[Matrix]) -> None:
        """Quantile mapping: from now on, amounts distributed as in these vectors decode to the real distributions."""
        numbers = self.numbers
        amounts = [
            np.where(self._outcomes(part)[:, numbers] == AMOUNT, part[:, : len(numbers)], np.nan) for part in batches
        ]
        for j, scores in zip(numbers, np.vstack(amounts).T, strict=True):
            if not np.isnan(scores).all():
                self.codings[j].knots = np.nanquantile(scores, KNOTS)

    def choices(self, vectors: Matrix) -> list[Indices]:
        """The position of each block's largest entry."""
        edges = np.cumsum([len(self.numbers), *self.blocks])
        return [vectors[:, start:end].argmax(axis=1) for start, end in zip(edges, edges[1:], strict=False)]

    def _outcomes(self, vectors: Matrix) -> Matrix:
        rows = np.zeros((len(vectors), len(self.codings) + len(self.dependencies)))
        choices = iter(self.choices(vectors))
        for j, coding in self.codings.items():
            index = np.zeros(len(vectors), dtype=np.intp)
            for width in coding.blocks:
                index = index * width + next(choices)
            rows[:, j] = coding.outcomes[index % len(coding.outcomes)]
        return rows


class FeatureDataset:
    """Rows on the device. One-hot blocks are only expanded batch by batch, which bounds the memory."""

    def __init__(self, rows: Matrix, features: Features, device: torch.device) -> None:
        spans, is_amount, digits = [], [], []
        for j, coding in features.codings.items():
            outcomes = coding.outcome_of(rows[:, j])
            digits += np.unravel_index(outcomes, coding.blocks) if coding.blocks else []
            if len(coding.amounts):
                is_amount.append(coding.outcomes[outcomes] == AMOUNT)
                spans.append(np.where(is_amount[-1], coding.span_of(rows[:, j], features.scaling), 0))
        bounds = np.reshape(spans, (len(spans), 2, len(rows))).transpose(1, 2, 0)
        self._low, self._high = as_tensor(bounds.copy(), device)
        self.is_amount = as_tensor(np.reshape(is_amount, (len(spans), len(rows))).T.copy(), device).bool()
        starts = np.cumsum([0, *features.blocks])[:-1]
        self._ones = torch.tensor(np.reshape(digits, (len(starts), len(rows))).T + starts, device=device).long()
        self._scaling, self._indicators = features.scaling, sum(features.blocks)

    def __len__(self) -> int:
        return len(self._low)

    def __getitem__(self, batch: Tensor) -> Tensor:
        """(batch, width). Normal scores break their ties afresh each time, and are noise where there is no amount."""
        amounts = self._low[batch]
        if self._scaling == "normal":
            share = torch.rand_like(amounts)
            ranks = torch.where(self.is_amount[batch], amounts.lerp(self._high[batch], share), share)
            amounts = math.sqrt(2) * (2 * ranks.clamp(1e-6, 1 - 1e-6) - 1).erfinv()
        one_hot = amounts.new_zeros(len(batch), self._indicators).scatter_(1, self._ones[batch], 1)
        return torch.cat([amounts, one_hot], dim=1)


def block_log_softmax(logits: Tensor, blocks: list[int]) -> Tensor:
    """A log-softmax within each block."""
    if not blocks:
        return logits
    # Transposed, since a softmax along a short last axis is slow.
    return torch.cat([block.log_softmax(0) for block in logits.T.contiguous().split(blocks)]).T
