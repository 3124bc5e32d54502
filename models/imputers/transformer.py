"""The masked Transformer imputer of Muraoka and Kimura: hide known cells, and learn to predict them.

A selected cell becomes a fixed value, a random value of its column, or stays as it is, in a chosen ratio. Cells that
are truly missing get the fixed value and are never scored, so the network trains on incomplete rows.

Added to the paper: categories (one-hot in, cross-entropy out); masking by the table's own patterns; weights for
MAR and for MNAR; and a light tokenizer. Numbers are standardised, since min-max squeezes a skewed column to nothing.
"""

import math
from typing import Literal, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor

from ...core.encoding import Mask, Matrix, Vector
from ...core.errors import InputError
from ...core.parallel import Progress
from ...schemas.spec.section import Section
from ..neural.training import Schedule, as_tensor, hold_out, seeded, train
from .guesser import Guesser
from .transformer_network import MaskedTransformer

HEAVIEST_WEIGHT = 20
FEWEST_CHECKED = 1500
CHUNK_TOKENS = 50_000


class TransformerSettings(Section):
    tokenizer: Literal["global", "feature", "light"] = "global"
    ratio: str = Field(default="10:0:0", pattern=r"^\d{1,4}:\d{1,4}:\d{1,4}$")
    """fixed:random:original"""
    allow_no_fixed: bool = False
    """Accept a ratio without a fixed share, to repeat the paper's experiments."""
    loss: Literal["mse", "mae"] = "mse"
    mask_rate: float = Field(default=0.2, gt=0, lt=1)
    masking: Literal["uniform", "patterns"] = "uniform"
    """`patterns` gives half of the rows the nonresponse pattern of another row."""
    weighting: Literal["none", "propensity"] = "none"
    """For MAR: a known cell counts by the odds that a row like its own lacks that cell."""
    tilt: dict[str, float] = {}
    """For MNAR, by column: the assumed log odds ratio of going missing, for each standard deviation of the value."""
    width: int = Field(default=32, ge=2)
    layers: int = Field(default=2, ge=1)
    heads: int = Field(default=2, ge=1)
    steps: int | None = Field(default=None, ge=1)
    """By default 40 epochs, but from 600 to 5,000 steps."""
    batch_size: int = Field(default=128, ge=1)
    rate: float = Field(default=5e-3, gt=0)

    @property
    def shares(self) -> Vector:
        parts = np.array(self.ratio.split(":"), dtype=float)
        return parts / max(1, parts.sum())

    @model_validator(mode="after")
    def _can_learn(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        if not self.shares.any():
            raise ValueError("ratio needs a part above zero, as in 7:2:1")
        if not self.shares[0] and not self.allow_no_fixed:
            raise ValueError("without a fixed share the network never learns to fill a blank. Use a ratio like 7:2:1")
        return self


class Transformer(Guesser):
    Settings = TransformerSettings

    def learn(self, dense: Matrix, holes: Mask, rng: np.random.Generator, progress: Progress) -> None:
        settings, owner = self.settings, self.scaling.owner
        if unknown := settings.tilt.keys() - {field.name for field in self.fields if not field.is_category}:
            raise InputError(f"imputation.methods.transformer.tilt: {min(unknown)} is not a number column. Name one.")
        self._is_number = ~np.isin(owner, list(self.scaling.classes))
        deviation = np.nanstd(dense, axis=0)
        self._centre = np.where(self._is_number, np.nanmean(dense, axis=0), 0)
        self._scale = np.where(self._is_number & (deviation > 0), deviation, 1)
        weights = self._weights(dense, holes)
        steps = settings.steps or int(np.clip(40 * len(dense) / settings.batch_size, 600, 5000))
        schedule = Schedule(
            steps, settings.batch_size, settings.rate, weight_decay=0.1, warm_up=steps // 20, anneal=True, clip=1.0
        )
        with seeded(rng) as device:
            sizes = (settings.width, settings.layers, settings.heads)
            self.network = MaskedTransformer(torch.from_numpy(owner), settings.tokenizer, *sizes).to(device)
            game = _Game(self, *self._tensors(dense, device), as_tensor(weights, device), holes)
            training, held_out = hold_out(len(dense), 0.1, rng)
            # A few held-out rows are masked several times over, or luck would pick the stopping point.
            checked = held_out.repeat(math.ceil(FEWEST_CHECKED / max(1, len(held_out))))
            check = (lambda: game.loss(checked)) if len(checked) else None
            train(self.network, lambda batch, _: game.loss(batch), training, schedule, check, progress)

    def guess(self, dense: Matrix, rng: np.random.Generator) -> Matrix:
        with seeded(rng) as device, torch.no_grad():
            size = max(1, CHUNK_TOKENS // len(self.fields))
            x, blank = self._tensors(dense, device)
            outputs = torch.cat([self.predict(*part) for part in zip(x.split(size), blank.split(size), strict=True)])
        outputs = outputs.cpu().double().numpy()
        return np.where(self._is_number, outputs * self._scale + self._centre, np.exp(outputs.clip(max=0)))

    def predict(self, x: Tensor, blank: Tensor) -> Tensor:
        """Standardised numbers, and the log chances of classes."""
        outputs = self.network(4 * torch.asinh(x / 4), blank)  # a far outlier would otherwise swamp its row
        if not self.scaling.classes:
            return outputs
        blocks = outputs.split(np.bincount(self.scaling.owner).tolist(), dim=1)
        return torch.cat([b.log_softmax(1) if j in self.scaling.classes else b for j, b in enumerate(blocks)], dim=1)

    def importance(self, values: Vector, j: int) -> Vector | None:
        """If the log odds of a blank rise by t for each unit of z, the missing values' density is exp(t z) times
        the known values'."""
        if not (tilt := self.settings.tilt.get(self.fields[j].name)):
            return None
        return _capped(tilt * (values - values.mean()) / (values.std() or 1))

    def _tensors(self, dense: Matrix, device: torch.device) -> tuple[Tensor, Tensor]:
        x = np.nan_to_num((dense - self._centre) / self._scale)
        return as_tensor(x, device), as_tensor(np.isnan(self._by_field(dense)), device)

    def _by_field(self, dense: Matrix) -> Matrix:
        return dense[:, np.searchsorted(self.scaling.owner, np.arange(len(self.fields)))]

    def _weights(self, dense: Matrix, holes: Mask) -> Matrix:
        """(rows, fields), zero for a blank."""
        values = self._by_field(dense)
        weights = (~np.isnan(values)).astype(float)
        for j in self.targets:
            known = weights[:, j] > 0
            if self.settings.weighting == "propensity" and holes[:, j].any():
                weights[known, j] *= _capped(self._log_odds(dense, j, known, holes[:, j]))
            if j not in self.scaling.classes and (tilted := self.importance(values[known, j], j)) is not None:
                weights[known, j] *= tilted
        return weights

    def _log_odds(self, dense: Matrix, j: int, known: Mask, missing: Mask) -> Vector:
        """Of a hole in field j, given the rest of the row, for the rows that have the cell."""
        from sklearn.linear_model import LogisticRegression

        others = np.nan_to_num((dense - self._centre) / self._scale).clip(-5, 5) * (self.scaling.owner != j)
        others *= 0.1**0.5  # for a penalty ten times the usual
        model = LogisticRegression(max_iter=1000).fit(others[known | missing], missing[known | missing])
        return model.decision_function(others[known])


class _Game:
    """Corrupts known cells and scores the network on them."""

    def __init__(self, imputer: Transformer, x: Tensor, blank: Tensor, weights: Tensor, holes: Mask) -> None:
        self._imputer, self._x, self._blank, self._weights = imputer, x, blank, weights
        self._patterns = torch.from_numpy(holes[holes.any(axis=1)]).to(x.device)
        self._owner = imputer.network.owner
        self._is_number = torch.tensor([not field.is_category for field in imputer.fields], device=x.device)
        self._known_first = blank.argsort(dim=0, stable=True)
        self._known_count = (1 - blank).sum(dim=0)

    def loss(self, batch: Tensor) -> Tensor:
        x, blank, settings = self._x[batch], self._blank[batch], self._imputer.settings
        selected = self._select(blank)
        predicted = self._imputer.predict(*self.corrupt(x, blank, selected))
        misses = (predicted - x).square() if settings.loss == "mse" else (predicted - x).abs()
        errors = torch.where(self._is_number[self._owner], misses, -x * predicted)
        weights = selected * self._weights[batch]
        return (errors * weights[:, self._owner]).sum() / weights.sum().clamp(min=1e-6)

    def corrupt(self, x: Tensor, blank: Tensor, selected: Tensor) -> tuple[Tensor, Tensor]:
        fixed, random, _ = self._imputer.settings.shares
        fate = torch.rand_like(blank)
        if random:
            donors = self._known_first.gather(0, (torch.rand_like(blank) * self._known_count).long())
            swapped = selected & (fate >= fixed) & (fate < fixed + random)
            x = torch.where(swapped[:, self._owner], self._x.gather(0, donors[:, self._owner]), x)
        return x, blank + (selected & (fate < fixed))

    def _select(self, blank: Tensor) -> Tensor:
        selected = torch.rand_like(blank) < self._imputer.settings.mask_rate
        if self._imputer.settings.masking == "patterns" and len(self._patterns):
            replayed = self._patterns[torch.randint(len(self._patterns), (len(blank),))]
            selected = torch.where(torch.rand_like(blank[:, :1]) < 0.5, replayed, selected)
        return selected & (blank == 0)


def _capped(log_weights: Vector) -> Vector:
    """Weights that average one, none so heavy that a single cell steers the fit."""
    weights = np.exp(log_weights - log_weights.max())
    weights = np.minimum(weights, HEAVIEST_WEIGHT * weights.mean())
    return weights / weights.mean()
