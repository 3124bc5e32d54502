"""Score networks: STaSy's own, and a denoiser that knows each feature's type."""

import math
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn

from .features import block_log_softmax
from .sde import Sde, VarianceExploding

Layer = Literal["concat", "squash", "concatsquash"]

TIME_LABELS = 49  # the paper's layers read a VP time as a position on its grid of 50 steps
FREQUENCIES = 8  # Fourier features of the log noise level, so that the network can tell close levels apart
ONE_HOT_SCALE = 2.0  # one-hot entries vary less than normal scores, so noise would erase them sooner
LEAST_LOG_PROBABILITY = -30  # smaller ones lead to subnormal numbers, on which a processor is very slow


class ScoreNetwork(nn.Module):
    """Called with x and t, it gives the score."""

    def __init__(self, sde: Sde, blocks: list[int]) -> None:
        super().__init__()
        self.sde = sde
        self.tilt = nn.Buffer(torch.zeros(sum(blocks)))

    def adapt(self, vectors: Tensor) -> None:
        """Data-dependent initialisation, from a sample of the features."""

    def embed(self, vectors: Tensor) -> Tensor:
        """Features as the points that are diffused."""
        return vectors

    def extract(self, points: Tensor) -> Tensor:
        return points

    def losses(self, x_0: Tensor, t: Tensor) -> Tensor:
        """Each row's denoising score-matching loss."""
        (a, s), z = self.sde.marginal(t), torch.randn_like(x_0)
        return (s * self(a * x_0 + s * z, t) + z).square().mean(dim=1)


class TimeConditionedLayer(nn.Module):
    def __init__(self, kind: Layer, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs)
        self.gate = nn.Linear(1, outputs) if kind != "concat" else None
        # Linear([u, h]) is Linear(h) plus a multiple of u, so concat needs no layer of its own.
        self.shift = nn.Linear(1, outputs, bias=False) if kind != "squash" else None
        if self.shift is not None and kind == "concat":
            nn.init.uniform_(self.shift.weight, -((inputs + 1) ** -0.5), (inputs + 1) ** -0.5)

    def forward(self, h: Tensor, u: Tensor) -> Tensor:
        out = self.linear(h) if self.gate is None else self.linear(h) * self.gate(u).sigmoid()
        return out if self.shift is None else out + self.shift(u)


class PaperNetwork(ScoreNetwork):
    """Densely connected: each layer's output is concatenated with its input, so the network widens as it goes."""

    def __init__(self, sde: Sde, numbers: int, blocks: list[int], hidden: Sequence[int], layer: Layer) -> None:
        super().__init__(sde, blocks)
        width = numbers + sum(blocks)
        self.layers = nn.ModuleList(
            TimeConditionedLayer(layer, width + sum(hidden[:i]), size) for i, size in enumerate(hidden)
        )
        self.out = nn.Linear(width + sum(hidden), width)

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        s, explodes = self.sde.marginal(t)[1], isinstance(self.sde, VarianceExploding)
        h, u = x, s if explodes else t * TIME_LABELS
        for layer in self.layers:
            h = nn.functional.elu(torch.cat([layer(h, u), h], dim=1))
        return self.out(h) if explodes else -self.out(h) / s


class Denoiser(ScoreNetwork):
    """Predicts the clean row, from which the score follows by Tweedie's formula.

    It starts from the exact answer for correlated normal scores and independent categories, and learns what is left:
    amounts are whitened and preconditioned (Karras et al. 2022), and a block's logits add to its log posterior.
    """

    def __init__(self, sde: Sde, numbers: int, blocks: list[int], hidden: Sequence[int]) -> None:
        super().__init__(sde, blocks)
        self._numbers, self._blocks, width = numbers, blocks, numbers + sum(blocks)
        self.into = nn.Linear(width + 2 * FREQUENCIES, hidden[0])
        self.layers = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(hidden[0]), nn.Linear(hidden[0], size), nn.SiLU(), nn.Linear(size, hidden[0]))
            for size in hidden[1:]
        )
        self.out = nn.Linear(hidden[0], width)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)
        self.whitening = nn.Buffer(torch.eye(numbers))
        self.colouring = nn.Buffer(torch.eye(numbers))
        self.base_rates = nn.Buffer(torch.zeros(sum(blocks)))

    def adapt(self, vectors: Tensor) -> None:
        amounts = vectors[:, : self._numbers].double()
        variances, axes = torch.linalg.eigh(amounts.T @ amounts / len(amounts))
        deviations = (variances + 1e-4).sqrt()
        self.whitening.copy_(axes / deviations @ axes.T)
        self.colouring.copy_(axes * deviations @ axes.T)
        self.base_rates.copy_((vectors[:, self._numbers :].mean(dim=0) + 1e-5).log())

    def embed(self, vectors: Tensor) -> Tensor:
        amounts, one_hot = self._split(vectors)
        return torch.cat([amounts @ self.whitening, ONE_HOT_SCALE * one_hot], dim=1)

    def extract(self, points: Tensor) -> Tensor:
        amounts, one_hot = self._split(points)
        return torch.cat([amounts @ self.colouring, one_hot / ONE_HOT_SCALE], dim=1)

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        a, s = self.sde.marginal(t)
        amounts, log_p = self._denoise(x / a, s / a)
        return (a * torch.cat([amounts, ONE_HOT_SCALE * log_p.exp()], dim=1) - x) / s**2

    def losses(self, x_0: Tensor, t: Tensor) -> Tensor:
        """Squared error for amounts and cross-entropy for blocks. Both are least at the true score."""
        a, s = self.sde.marginal(t)
        sigma = s / a
        amounts, log_p = self._denoise(x_0 + sigma * torch.randn_like(x_0), sigma)
        true_amounts, one_hot = self._split(x_0)
        squares = ((amounts - true_amounts).square() * (1 + sigma**-2)).sum(dim=1)
        return (squares - (one_hot * log_p).sum(dim=1) * (2 / ONE_HOT_SCALE)) / (self._numbers + len(self._blocks))

    def _denoise(self, y: Tensor, sigma: Tensor) -> tuple[Tensor, Tensor]:
        """The expected amounts and the blocks' log probabilities, given y = x_0 + sigma z."""
        amounts, one_hot = self._split(y)
        posterior, c_in = self.base_rates + ONE_HOT_SCALE * one_hot / sigma**2, (1 + sigma**2).rsqrt()
        phases = sigma.log() * torch.arange(1, FREQUENCIES + 1, device=y.device) * (math.pi / 10)
        expected = ONE_HOT_SCALE * self._log_probabilities(posterior).exp()
        h = self.into(torch.cat([amounts * c_in, expected, phases.sin(), phases.cos()], dim=1))
        for layer in self.layers:
            h = h + layer(h)
        correction, logits = self._split(self.out(h).float())
        return c_in * (c_in * amounts + sigma * correction), self._log_probabilities(posterior + logits + self.tilt)

    def _log_probabilities(self, logits: Tensor) -> Tensor:
        return block_log_softmax(logits, self._blocks).clamp(min=LEAST_LOG_PROBABILITY)

    def _split(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        return vectors[:, : self._numbers], vectors[:, self._numbers :]
