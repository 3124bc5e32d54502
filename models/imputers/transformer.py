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
from ..neural.training import TrainingPlan, as_tensor, hold_out, seeded, train
from .point import PointImputer
from .transformer_network import MaskedTransformer

HEAVIEST_WEIGHT = 20  # times the mean weight, so that no single cell steers the fit
FEWEST_VALIDATED = 1500  # few held-out rows are masked repeatedly, or noise would pick the stopping point
CHUNK_TOKENS = 50_000  # in one pass through the network, which bounds the memory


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


class TransformerImputer(PointImputer):
    Settings = TransformerSettings

    def learn(self, dense: Matrix, missing: Mask, rng: np.random.Generator, progress: Progress) -> None:
        settings, owner = self.settings, self.encoding.owner
        if unknown := settings.tilt.keys() - {field.name for field in self.fields if not field.is_category}:
            raise InputError(f"imputation.methods.transformer.tilt: {min(unknown)} is not a number column. Name one.")
        self._centre = np.where(self.encoding.is_number, np.nanmean(dense, axis=0), 0)
        self._scale = self.encoding.deviations(dense)
        weights = self._weights(dense, missing)
        steps = settings.steps or int(np.clip(40 * len(dense) / settings.batch_size, 600, 5000))
        plan = TrainingPlan(
            steps, settings.batch_size, settings.rate, weight_decay=0.1, warm_up=steps // 20, anneal=True, clip=1.0
        )
        with seeded(rng) as device:
            sizes = (settings.width, settings.layers, settings.heads)
            self.network = MaskedTransformer(torch.from_numpy(owner), settings.tokenizer, *sizes).to(device)
            objective = _MaskedCellLoss(self, *self._tensors(dense, device), as_tensor(weights, device), missing)
            training, held_out = hold_out(len(dense), 0.1, rng)
            validation = held_out.repeat(math.ceil(FEWEST_VALIDATED / max(1, len(held_out))))
            held_out_loss = (lambda: objective.loss(validation)) if len(validation) else None
            train(self.network, lambda batch, _: objective.loss(batch), training, plan, held_out_loss, progress)

    def predict(self, dense: Matrix, rng: np.random.Generator) -> Matrix:
        with seeded(rng) as device, torch.no_grad():
            size = max(1, CHUNK_TOKENS // len(self.fields))
            x, blank = self._tensors(dense, device)
            outputs = torch.cat([self.outputs(*part) for part in zip(x.split(size), blank.split(size), strict=True)])
        outputs = outputs.cpu().double().numpy()
        return np.where(self.encoding.is_number, outputs * self._scale + self._centre, np.exp(outputs.clip(max=0)))

    def outputs(self, x: Tensor, blank: Tensor) -> Tensor:
        """Standardised numbers, and the log probabilities of classes."""
        outputs = self.network(4 * torch.asinh(x / 4), blank)  # a far outlier would otherwise swamp its row
        if not self.encoding.classes:
            return outputs
        blocks = outputs.split(np.bincount(self.encoding.owner).tolist(), dim=1)
        return torch.cat([b.log_softmax(1) if j in self.encoding.classes else b for j, b in enumerate(blocks)], dim=1)

    def importance_weights(self, values: Vector, j: int) -> Vector | None:
        """Exponential tilting: if the log odds of a blank are t z + c, missing values are exp(t z) times as dense."""
        if not (tilt := self.settings.tilt.get(self.fields[j].name)):
            return None
        return _trimmed_weights(tilt * (values - values.mean()) / (values.std() or 1))

    def _tensors(self, dense: Matrix, device: torch.device) -> tuple[Tensor, Tensor]:
        x = np.nan_to_num((dense - self._centre) / self._scale)
        return as_tensor(x, device), as_tensor(np.isnan(self._by_field(dense)), device)

    def _by_field(self, dense: Matrix) -> Matrix:
        return dense[:, np.searchsorted(self.encoding.owner, np.arange(len(self.fields)))]

    def _weights(self, dense: Matrix, missing: Mask) -> Matrix:
        """(rows, fields), zero for a blank."""
        values = self._by_field(dense)
        weights = (~np.isnan(values)).astype(float)
        for j in self.targets:
            known = weights[:, j] > 0
            if self.settings.weighting == "propensity" and missing[:, j].any():
                weights[known, j] *= _trimmed_weights(self._log_odds(dense, j, known, missing[:, j]))
            if j not in self.encoding.classes and (tilted := self.importance_weights(values[known, j], j)) is not None:
                weights[known, j] *= tilted
        return weights

    def _log_odds(self, dense: Matrix, j: int, known: Mask, missing: Mask) -> Vector:
        """Of nonresponse in field j, from a logistic propensity model, for the rows that have the cell."""
        from sklearn.linear_model import LogisticRegression

        others = np.nan_to_num((dense - self._centre) / self._scale).clip(-5, 5) * (self.encoding.owner != j)
        others *= 0.1**0.5  # for a penalty ten times the usual
        model = LogisticRegression(max_iter=1000).fit(others[known | missing], missing[known | missing])
        return model.decision_function(others[known])


class _MaskedCellLoss:
    """The masked-modelling objective of BERT (Devlin et al. 2019), on cells: corrupt some, and score those."""

    def __init__(self, imputer: TransformerImputer, x: Tensor, blank: Tensor, weights: Tensor, missing: Mask) -> None:
        self._imputer, self._x, self._blank, self._weights = imputer, x, blank, weights
        self._patterns = torch.from_numpy(missing[missing.any(axis=1)]).to(x.device)
        self._owner = imputer.network.owner
        self._is_number = torch.tensor([not field.is_category for field in imputer.fields], device=x.device)
        self._known_first = blank.argsort(dim=0, stable=True)
        self._known_count = (1 - blank).sum(dim=0)

    def loss(self, batch: Tensor) -> Tensor:
        x, blank, settings = self._x[batch], self._blank[batch], self._imputer.settings
        selected = self._select(blank)
        predicted = self._imputer.outputs(*self.corrupt(x, blank, selected))
        distances = (predicted - x).square() if settings.loss == "mse" else (predicted - x).abs()
        errors = torch.where(self._is_number[self._owner], distances, -x * predicted)
        weights = selected * self._weights[batch]
        return (errors * weights[:, self._owner]).sum() / weights.sum().clamp(min=1e-6)

    def corrupt(self, x: Tensor, blank: Tensor, selected: Tensor) -> tuple[Tensor, Tensor]:
        fixed, random, _ = self._imputer.settings.shares
        uniform = torch.rand_like(blank)
        if random:
            donors = self._known_first.gather(0, (torch.rand_like(blank) * self._known_count).long())
            swapped = selected & (uniform >= fixed) & (uniform < fixed + random)
            x = torch.where(swapped[:, self._owner], self._x.gather(0, donors[:, self._owner]), x)
        return x, blank + (selected & (uniform < fixed))

    def _select(self, blank: Tensor) -> Tensor:
        selected = torch.rand_like(blank) < self._imputer.settings.mask_rate
        if self._imputer.settings.masking == "patterns" and len(self._patterns):
            replayed = self._patterns[torch.randint(len(self._patterns), (len(blank),))]
            selected = torch.where(torch.rand_like(blank[:, :1]) < 0.5, replayed, selected)
        return selected & (blank == 0)


def _trimmed_weights(log_weights: Vector) -> Vector:
    """Weight trimming, and then scaling to a mean of one."""
    weights = np.exp(log_weights - log_weights.max())
    weights = np.minimum(weights, HEAVIEST_WEIGHT * weights.mean())
    return weights / weights.mean()
