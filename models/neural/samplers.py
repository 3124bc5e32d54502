"""Samplers for a score-based model, and its exact log-likelihood (Song et al. 2021)."""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np
import torch
from scipy.integrate import RK45
from torch import Tensor

from .sde import FIRST_TIME, Score, Sde, VarianceExploding
from .training import diverged

Predictor = Literal["euler", "reverse", "ancestral"]

SIGNAL_TO_NOISE = 0.16  # of a Langevin corrector step, as in Song et al.
MOST_SOLVER_STEPS = 2_000  # a diverged network makes the ODE stiff, and the solver would never finish


def probability_flow(sde: Sde, score: Score, x: Tensor, steps: int) -> Tensor:
    """The probability-flow ODE by adaptive RK45, then one reverse-diffusion step, of 1/`steps`, without noise."""
    x = _solve(lambda x, t: sde.flow(score, x, t), x, 1, sde.last_time, tolerance=1e-5)
    return _predict(sde, score, x, _times(x, sde.last_time), steps, "reverse")[0]


def predictor_corrector(sde: Sde, score: Score, x: Tensor, steps: int, predictor: Predictor, correct: bool) -> Tensor:
    mean = x
    for time in np.linspace(1, sde.last_time, steps):
        t = _times(x, time)
        if correct:
            x = _langevin(sde, score, x, t, steps)
        mean, variance = _predict(sde, score, x, t, steps, predictor)
        x = mean + variance.sqrt() * torch.randn_like(x)
    return mean


def multistep(sde: Sde, score: Score, x: Tensor, steps: int) -> Tensor:
    """The same ODE in second-order steps of one network call each: DPM-Solver++(2M) (Lu et al. 2022).

    It works on y = x / a, whose noise level is sigma = s / a, and integrates the linear part exactly.
    """
    times = torch.linspace(1, sde.last_time, steps, device=x.device)[:, None]
    a, s = sde.marginal(times)
    sigma = s / a
    h = -sigma.log().diff(dim=0)

    def denoise(y: Tensor, i: int) -> Tensor:
        return y + s[i] * sigma[i] * score(a[i] * y, times[i].expand(len(y), 1))

    y = x / a[0]
    earlier = denoised = denoise(y, 0)
    for i in range(steps - 1):
        target = denoised + 0.5 * h[i] / h[max(i - 1, 0)] * (denoised - earlier)
        y = target + (-h[i]).exp() * (y - target)
        earlier, denoised = denoised, denoise(y, i + 1)
    return denoised


def log_likelihood(sde: Sde, score: Score, x: Tensor, probes: Tensor | None = None, tolerance: float = 1e-3) -> Tensor:
    """ln p(x) of each row, by integrating the flow's divergence.

    With `probes`, (count, rows, width), the divergence is Hutchinson's estimate. Without, it is the exact trace.
    """
    width = x.shape[1]
    directions = torch.eye(width, device=x.device)[:, None].expand(-1, len(x), -1) if probes is None else probes

    def derivative(state: Tensor, t: Tensor) -> Tensor:
        with torch.enable_grad():
            position = state[:, :width].detach().requires_grad_()
            flow = sde.flow(score, position, t)
            terms = [(torch.autograd.grad(flow, position, v, retain_graph=True)[0] * v).sum(1) for v in directions]
        divergence = torch.stack(terms).sum(0) / (1 if probes is None else len(probes))
        return torch.column_stack([flow.detach(), divergence])

    end = _solve(derivative, torch.column_stack([x, x.new_zeros(len(x))]), FIRST_TIME, 1, tolerance)
    variance = sde.prior_deviation**2
    return end[:, width] - 0.5 * (end[:, :width].square().sum(1) / variance + width * math.log(2 * math.pi * variance))


def _predict(sde: Sde, score: Score, x: Tensor, t: Tensor, steps: int, predictor: Predictor) -> tuple[Tensor, Tensor]:
    """The mean and the variance of x one step earlier."""
    f, g2 = Sde.discrete(sde, t, steps) if predictor == "euler" else sde.discrete(t, steps)
    g2_score = g2 * score(x, t)
    if predictor != "ancestral":
        return x - f * x + g2_score, g2
    if isinstance(sde, VarianceExploding):
        return x + g2_score, g2 * (1 - g2 / sde.sigma(t) ** 2).clamp(min=0)
    return (x + g2_score) / (1 + f), g2


def _langevin(sde: Sde, score: Score, x: Tensor, t: Tensor, steps: int) -> Tensor:
    gradient, z = score(x, t), torch.randn_like(x)
    alpha = 1 + 2 * sde.coefficients(t)[0] / steps  # 1 for VE, or else 1 - b_i
    h = 2 * alpha * (SIGNAL_TO_NOISE * z.norm(dim=1).mean() / gradient.norm(dim=1).mean()) ** 2
    return x + h * gradient + (2 * h).sqrt() * z


def _solve(ode: Callable[[Tensor, Tensor], Tensor], x: Tensor, start: float, end: float, tolerance: float) -> Tensor:
    def as_state(flat: np.ndarray) -> Tensor:
        return torch.from_numpy(flat.reshape(x.shape)).to(x)

    def flat_derivative(time: float, flat: np.ndarray) -> np.ndarray:
        dx_dt = ode(as_state(flat), _times(x, time))
        if not dx_dt.isfinite().all():
            raise diverged("while its ODE was solved")
        return dx_dt.double().cpu().numpy().ravel()

    solver = RK45(flat_derivative, start, x.double().cpu().numpy().ravel(), end, rtol=tolerance, atol=tolerance)
    for _ in range(MOST_SOLVER_STEPS):
        if solver.status == "running":
            solver.step()
    if solver.status != "finished":
        raise diverged("while its ODE was solved")
    return as_state(solver.y)


def _times(x: Tensor, time: float) -> Tensor:
    return x.new_full((len(x), 1), time)
