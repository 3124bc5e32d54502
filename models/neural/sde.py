"""Forward SDEs (Song et al. 2021): dx = f(t) x dt + g(t) dw on t in [0, 1], so that x_t = a(t) x_0 + s(t) z.

A time t is (rows, 1), and so is everything that depends on it.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

Score = Callable[[Tensor, Tensor], Tensor]
"""From x and t to the gradient of ln p_t at x."""

FIRST_TIME = 1e-5  # as in Song et al.: at t = 0 the score is unbounded


class Sde(ABC):
    last_time: ClassVar[float] = 1e-3
    """Where sampling stops. Nearer to 0, the variance-preserving SDEs are numerically unstable."""

    @abstractmethod
    def coefficients(self, t: Tensor) -> tuple[Tensor, Tensor]:
        """f and g squared."""

    @abstractmethod
    def marginal(self, t: Tensor) -> tuple[Tensor, Tensor]:
        """a and s."""

    @property
    def prior_deviation(self) -> float:
        return 1.0

    def discrete(self, t: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        """f and g squared for one of `steps` steps."""
        f, g2 = self.coefficients(t)
        return f / steps, g2 / steps

    def flow(self, score: Score, x: Tensor, t: Tensor) -> Tensor:
        """dx/dt of the probability-flow ODE, which has the same marginals as the SDE."""
        f, g2 = self.coefficients(t)
        return f * x - 0.5 * g2 * score(x, t)


@dataclass(frozen=True)
class VarianceExploding(Sde):
    sigma_min: float = 0.01
    sigma_max: float = 10.0
    last_time: ClassVar[float] = FIRST_TIME

    @property
    def prior_deviation(self) -> float:
        return self.sigma_max

    def sigma(self, t: Tensor) -> Tensor:
        return self.sigma_min * (self.sigma_max / self.sigma_min) ** t

    def coefficients(self, t: Tensor) -> tuple[Tensor, Tensor]:
        return torch.zeros_like(t), 2 * self.sigma(t) ** 2 * math.log(self.sigma_max / self.sigma_min)

    def marginal(self, t: Tensor) -> tuple[Tensor, Tensor]:
        return torch.ones_like(t), self.sigma(t)

    def discrete(self, t: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        i = _grid_index(t, steps)
        below = torch.where(i > 0, self.sigma((i - 1) / (steps - 1)), 0)
        return torch.zeros_like(t), self.sigma(i / (steps - 1)) ** 2 - below**2


@dataclass(frozen=True)
class _Preserving(Sde):
    beta_min: float = 0.1
    beta_max: float = 20.0

    def beta(self, t: Tensor) -> Tensor:
        return self.beta_min + t * (self.beta_max - self.beta_min)

    def integral(self, t: Tensor) -> Tensor:
        return self.beta_min * t + 0.5 * (self.beta_max - self.beta_min) * t**2


class VariancePreserving(_Preserving):
    def coefficients(self, t: Tensor) -> tuple[Tensor, Tensor]:
        return -0.5 * self.beta(t), self.beta(t)

    def marginal(self, t: Tensor) -> tuple[Tensor, Tensor]:
        return (-0.5 * self.integral(t)).exp(), (-torch.expm1(-self.integral(t))).sqrt()

    def discrete(self, t: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        b = self.beta(_grid_index(t, steps) / (steps - 1)) / steps
        return (1 - b).sqrt() - 1, b


class SubVariancePreserving(_Preserving):
    def coefficients(self, t: Tensor) -> tuple[Tensor, Tensor]:
        return -0.5 * self.beta(t), -self.beta(t) * torch.expm1(-2 * self.integral(t))

    def marginal(self, t: Tensor) -> tuple[Tensor, Tensor]:
        return (-0.5 * self.integral(t)).exp(), -torch.expm1(-self.integral(t))


def _grid_index(t: Tensor, steps: int) -> Tensor:
    return (t * (steps - 1)).round()
