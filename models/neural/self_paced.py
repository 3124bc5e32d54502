"""Self-paced learning (Kumar, Packer and Koller 2010) as in STaSy: rows with a low loss first, and all by the end."""

import math

import torch
from torch import Tensor


def threshold(start: float, step: int, steps: int) -> float:
    """alpha or beta at an optimiser step. Unclamped, as the paper prints it, alpha would pass 1 and overtake beta."""
    return min(1.0, start + math.log(1 + step * (math.e - 1) / steps * (1 - start)))


def row_weights(losses: Tensor, alpha: float, beta: float) -> Tensor:
    """1 up to the batch's alpha quantile of loss, 0 from its beta quantile, and a straight line between."""
    losses = losses.detach()
    easy, hard = losses.quantile(alpha), losses.quantile(beta)
    return torch.where(losses <= easy, 1, ((hard - losses) / (hard - easy).clamp(min=1e-30)).clamp(min=0))
