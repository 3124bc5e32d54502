"""GAIN (Yoon, Jordon and van der Schaar, 2018), with the sizes and losses of the authors' code.

A generator fills the blanks, and a discriminator that gets hints tries to tell filled cells from known ones.
"""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from ...core.encoding import Mask, Matrix
from ...core.parallel import Progress
from ...schemas.spec.section import Section
from ..neural.training import TrainingPlan, as_tensor, seeded, train
from .point import PointImputer

NOISE = 0.01  # the generator sees a blank as uniform noise up to this, as in the authors' code


class Gain(PointImputer):
    class Settings(Section):
        steps: int = Field(default=10_000, ge=1)
        batch_size: int = Field(default=128, ge=1)
        hint_rate: float = Field(default=0.9, ge=0, le=1)
        alpha: float = Field(default=100, ge=0)
        """The weight of the error on known cells."""

    def learn(self, dense: Matrix, missing: Mask, rng: np.random.Generator, progress: Progress) -> None:
        with seeded(rng) as device:
            self._generator, discriminator = _network(dense.shape[1]).to(device), _network(dense.shape[1]).to(device)
            data, known = as_tensor(np.nan_to_num(dense), device), as_tensor(~np.isnan(dense), device)

            def discriminate(x: Tensor, m: Tensor, generated: Tensor) -> Tensor:
                hint = m * (torch.rand_like(m) < self.settings.hint_rate)
                return discriminator(torch.cat([m * x + (1 - m) * generated, hint], dim=1))

            def discriminator_loss(batch: Tensor, step: int) -> Tensor:
                x, m = data[batch], known[batch]
                with torch.no_grad():
                    generated = self._generate(x, m)
                return functional.binary_cross_entropy_with_logits(discriminate(x, m, generated), m)

            def generator_loss(batch: Tensor, step: int) -> Tensor:
                x, m = data[batch], known[batch]
                generated = self._generate(x, m)
                adversarial = -((1 - m) * functional.logsigmoid(discriminate(x, m, generated))).mean()
                return adversarial + self.settings.alpha * (m * (x - generated)).square().sum() / m.sum().clamp(min=1)

            losses = {discriminator: discriminator_loss, self._generator: generator_loss}
            plan = TrainingPlan(self.settings.steps, self.settings.batch_size)
            train(nn.ModuleList(losses), losses, len(data), plan, progress=progress)

    def predict(self, dense: Matrix, rng: np.random.Generator) -> Matrix:
        with seeded(rng) as device, torch.no_grad():
            generated = self._generate(as_tensor(np.nan_to_num(dense), device), as_tensor(~np.isnan(dense), device))
        return generated.cpu().double().numpy()

    def _generate(self, x: Tensor, m: Tensor) -> Tensor:
        """As in the paper, m is 1 for a known cell."""
        return self._generator(torch.cat([m * x + (1 - m) * NOISE * torch.rand_like(x), m], dim=1)).sigmoid()


def _network(width: int) -> nn.Module:
    layers = [nn.Linear(2 * width, width), nn.Linear(width, width), nn.Linear(width, width)]
    for layer in layers:
        nn.init.kaiming_normal_(layer.weight)
        nn.init.zeros_(layer.bias)
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
