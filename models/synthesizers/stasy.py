"""A score-based model: Kim, Lee and Park's STaSy with `preset: paper`, and by default a faster and more exact one.

The paper's weaknesses are column shapes and speed. The tuned settings use normal scores, a small denoiser that knows
amounts from categories, and a sampler with a fixed, small number of network calls.
"""

import math
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from pydantic import Field, PositiveInt, model_validator
from torch import Tensor

from ...core.encoding import Matrix, Vector
from ...core.parallel import Progress
from ..neural.features import FeatureDataset
from ..neural.samplers import Predictor, log_likelihood, multistep, predictor_corrector, probability_flow
from ..neural.score_networks import Denoiser, Layer, PaperNetwork, ScoreNetwork
from ..neural.sde import FIRST_TIME, Sde, SubVariancePreserving, VarianceExploding, VariancePreserving
from ..neural.self_paced import row_weights, threshold
from ..neural.training import TrainingPlan, choose_device, half_precision, seeded, train
from .neural import CHUNK, NeuralSettings, NeuralSynthesizer

PAPER_WARM_UP = 5_000
PAPER_SELF_PACED_STEPS = 10_000
LEAST_DROP = 0.1  # in log-likelihood, so that the ODE solver's error does not count as a drop
VALIDATION_DRAWS = 8_000  # the loss is random in t and in the noise, so each held-out row is scored several times


class StasySettings(NeuralSettings):
    PAPER: ClassVar[dict[str, Any]] = {
        "scaling": "min_max",
        "layer": "concatsquash",
        "hidden": [256, 512, 1024, 1024, 512, 256],
        "sigma_min": 0.01,
        "sigma_max": 10.0,
        "epochs": 10_000,
        "max_steps": 2_000,
        "batch_size": 1_000,
        "self_paced": True,
        "fine_tune_epochs": 5,
        "sampler": "ode",
        "sampling_steps": 50,
        "match_margins": False,
    }

    sde: Literal["ve", "vp", "sub_vp"] = "ve"
    sigma_min: float = Field(default=0.02, gt=0)
    sigma_max: float = Field(default=20.0, gt=0)
    beta_min: float = Field(default=0.1, gt=0)
    beta_max: float = Field(default=20.0, gt=0)
    layer: Layer | Literal["denoiser"] = "denoiser"
    hidden: list[PositiveInt] = Field(default=[192, 256, 256, 256], min_length=1)
    """The layers' widths. For the denoiser: its own width, then the inner width of each residual layer."""
    self_paced: bool = False
    alpha_0: float = Field(default=0.3, ge=0, le=1)
    beta_0: float = Field(default=0.95, ge=0, le=1)
    fine_tune_epochs: int = Field(default=0, ge=0)
    fine_tune_rate: float = Field(default=2e-7, gt=0)
    fine_tune_rows: PositiveInt = 500
    """The most rows that take part in fine-tuning, each epoch of which solves an ODE for every one."""
    probes: PositiveInt = 1
    """For the log-likelihood's trace. With as many as there are features, the trace is exact."""
    sampler: Literal["multistep", "ode"] | Predictor = "multistep"
    corrector: bool = False
    """A Langevin step before each step of the euler, reverse or ancestral sampler."""
    sampling_steps: int = Field(default=30, ge=2)

    @model_validator(mode="after")
    def _are_consistent(self) -> Self:
        if self.sigma_min >= self.sigma_max or self.beta_min >= self.beta_max or self.alpha_0 > self.beta_0:
            raise ValueError("sigma_min, beta_min and alpha_0 must be below sigma_max, beta_max and beta_0")
        if self.sampler == "ancestral" and self.sde == "sub_vp":
            raise ValueError("sub_vp has no ancestral sampler; choose another")
        if self.corrector and self.sampler in ("multistep", "ode"):
            raise ValueError("a corrector needs a predictor; set sampler to euler, reverse or ancestral")
        if self.sde != "ve" and self.sampler not in ("multistep", "ode") and self.sampling_steps <= self.beta_max:
            raise ValueError("this sampler needs more sampling_steps than beta_max; raise them")
        return self

    def make_sde(self) -> Sde:
        if self.sde == "ve":
            return VarianceExploding(self.sigma_min, self.sigma_max)
        return (VariancePreserving if self.sde == "vp" else SubVariancePreserving)(self.beta_min, self.beta_max)


class Stasy(NeuralSynthesizer[ScoreNetwork]):
    Settings = StasySettings
    TILT_STEPS = (0.5, 0.3)  # columns that move together are each corrected, so whole steps would overshoot
    settings: StasySettings  # pyright: ignore[reportIncompatibleVariableOverride]

    def log_likelihood(self, rows: Matrix, rng: np.random.Generator) -> Vector:
        """Each row's log density in the space that is diffused, so not comparable between scalings or networks."""
        with seeded(rng) as device:
            points = self.network.embed(FeatureDataset(rows, self.features, device)[torch.arange(len(rows))])
            return self._log_likelihood(points, self._probes(points)).double().cpu().numpy()

    def fine_tune(self, rows: Matrix, rng: np.random.Generator) -> None:
        """What `fit` ends with when `fine_tune_epochs` is set, for a model that was fitted without."""
        with seeded(rng) as device:
            self._fine_tune(FeatureDataset(rows, self.features, device), torch.randperm(len(rows)))

    def _build(self) -> ScoreNetwork:
        chosen = self.settings
        shape = (chosen.make_sde(), len(self.features.numbers), self.features.blocks, chosen.hidden)
        return Denoiser(*shape) if chosen.layer == "denoiser" else PaperNetwork(*shape, chosen.layer)

    def _train(self, dataset: FeatureDataset, training: Tensor, held_out: Tensor, progress: Progress) -> None:
        chosen, network, plan = self.settings, self.network, self.settings.plan(len(training))
        network.adapt(dataset[training[: 10 * CHUNK]])
        # The paper's warm-up and pacing shrink with the budget, or the hardest rows would never get their full weight.
        pace = min(PAPER_SELF_PACED_STEPS, math.ceil(plan.steps / 2))
        is_tuned = chosen.layer == "denoiser"
        warm_up = plan.steps // 30 if is_tuned else pace * PAPER_WARM_UP // PAPER_SELF_PACED_STEPS
        plan = replace(plan, warm_up=warm_up, anneal=is_tuned, clip=1.0, average=0.9999)

        def loss(batch: Tensor, step: int) -> Tensor:
            losses = self._losses(network.embed(dataset[batch]))
            if chosen.self_paced:
                alpha, beta = (threshold(start, step, pace) for start in (chosen.alpha_0, chosen.beta_0))
                losses = losses * row_weights(losses, alpha, beta)
            return losses.mean()

        def held_out_loss() -> Tensor:
            draws = held_out.repeat(min(20, math.ceil(VALIDATION_DRAWS / len(held_out))))
            return torch.cat([self._losses(network.embed(dataset[batch])) for batch in draws.split(CHUNK)]).mean()

        train(network, loss, training, plan, held_out_loss if len(held_out) else None, progress)
        self._fine_tune(dataset, training)

    def _losses(self, points: Tensor) -> Tensor:
        is_tuned = self.settings.layer == "denoiser"
        # The mean of two draws favours the middle noise levels, where most of a table's structure is decided.
        share = torch.rand(len(points), 2 if is_tuned else 1, device=points.device).mean(dim=1, keepdim=True)
        with half_precision(points.device, is_tuned):
            return self.network.losses(points, FIRST_TIME + (1 - FIRST_TIME) * share)

    def _fine_tune(self, dataset: FeatureDataset, rows: Tensor) -> None:
        """Retrains on the less likely half of the rows, then on those whose likelihood has dropped."""
        chosen = self.settings
        if not chosen.fine_tune_epochs:
            return
        points = self.network.embed(dataset[rows[: chosen.fine_tune_rows]])
        probes = self._probes(points)  # the same every time, so that their noise does not choose the rows
        first = self._log_likelihood(points, probes)
        is_hard = first <= first.median()
        for epoch in range(chosen.fine_tune_epochs):
            if epoch:
                is_hard = self._log_likelihood(points, probes) < first - LEAST_DROP
            if not len(hard := is_hard.nonzero()[:, 0].cpu()):
                return
            steps = math.ceil(len(hard) / chosen.batch_size)
            once = TrainingPlan(steps, chosen.batch_size, chosen.fine_tune_rate, clip=1)
            train(self.network, lambda batch, _: self._losses(points[batch]).mean(), hard, once)

    def _probes(self, points: Tensor) -> Tensor | None:
        if self.settings.probes >= points.shape[1]:
            return None
        return torch.randint(2, (self.settings.probes, *points.shape), dtype=torch.int8, device=points.device) * 2 - 1

    def _log_likelihood(self, points: Tensor, probes: Tensor | None) -> Tensor:
        chunks = torch.arange(len(points)).split(CHUNK)
        parts = ((points[chunk], None if probes is None else probes[:, chunk].float()) for chunk in chunks)
        return torch.cat([log_likelihood(self.network.sde, self.network, *part) for part in parts])

    def _draw(self, count: int) -> Tensor:
        chosen, network, sde = self.settings, self.network, self.network.sde
        x = sde.prior_deviation * torch.randn(count, self.features.width, device=choose_device())
        if chosen.sampler == "ode":
            x = probability_flow(sde, network, x, max(chosen.sampling_steps, math.ceil(chosen.beta_max)))
        elif chosen.sampler == "multistep":
            with half_precision(x.device, chosen.layer == "denoiser"):
                x = multistep(sde, network, x, chosen.sampling_steps)
        else:
            x = predictor_corrector(sde, network, x, chosen.sampling_steps, chosen.sampler, chosen.corrector)
        return network.extract(x)
