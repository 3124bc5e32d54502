"""A variational autoencoder: Sano and Minami's with `preset: paper`, and by default one made for heavy tails.

The paper's min-max scaling and cross-entropy leave a skewed column almost nothing to learn from, so its decoder keeps
one factor and loses the covariances. The tuned settings use normal scores, a likelihood for each type of column, KL
annealing, and a prior that is fitted to the latent vectors of the real rows.
"""

from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from ...core.encoding import Matrix
from ...core.parallel import Progress
from ..neural.autoencoder import Autoencoder
from ..neural.features import FeatureDataset
from ..neural.training import choose_device, half_precision, train
from .neural import CHUNK, NeuralSettings, NeuralSynthesizer

LATENTS_FOR_PRIOR = 20_000  # bounds the time that the Gaussian mixture takes to fit
ROWS_PER_COMPONENT = 200  # a component of the prior that a few rows had to themselves would give those rows back


class VaeSettings(NeuralSettings):
    PAPER: ClassVar[dict[str, Any]] = {
        "scaling": "min_max",
        "latent": 10,
        "hidden": [64],
        "shortcut": False,
        "prior_components": 0,
        "epochs": 200,
        "max_steps": 10**9,
        "batch_size": 20,
        "learning_rate": 1e-3,
        "anneal": False,
        "held_out": 0.0,
        "match_margins": False,
    }

    output: Literal["generated", "reconstructed"] = "generated"
    """Reconstructed rows correspond to real ones, one for one, and the gate treats them so."""
    max_steps: PositiveInt = 4_000
    latent: PositiveInt = 16
    hidden: list[PositiveInt] = Field(default=[256, 256], min_length=1)
    shortcut: bool = True
    """A linear path beside the hidden layers."""
    kl_weight: float = Field(default=1.0, gt=0)
    prior_components: int = Field(default=40, ge=0)
    """The most Gaussians in the fitted prior. 0 keeps N(0, I)."""
    anneal: bool = True
    """Learning-rate warm-up and annealing, KL annealing, gradient clipping, weight averaging and bfloat16."""
    sample_codes: bool = True
    """Reconstruct from a draw of each row's latent vector, and not from its mean."""


class Vae(NeuralSynthesizer[Autoencoder]):
    Settings = VaeSettings
    TILT_STEPS = (1.0,) * 6 + (0.5,) * 2  # the last half steps damp the sampling noise of the draws
    settings: VaeSettings  # pyright: ignore[reportIncompatibleVariableOverride]

    @property
    def reconstructs(self) -> bool:
        return self.settings.output == "reconstructed"

    def reconstruct(self, rows: Matrix, rng: np.random.Generator) -> Matrix:
        dataset = FeatureDataset(rows, self.features, choose_device())
        return self._rows(lambda batch: self._reconstruct(dataset, batch), len(rows), rng)

    def _reconstruct(self, dataset: FeatureDataset, batch: Tensor) -> Tensor:
        z, mean, _ = self.network.encode(dataset[batch], dataset.is_amount[batch])
        return self.network.decode(z if self.settings.sample_codes else mean)

    def _output(self, dataset: FeatureDataset, batch: Tensor) -> Tensor:
        return self._reconstruct(dataset, batch) if self.reconstructs else self._draw(len(batch))

    def _build(self) -> Autoencoder:
        chosen = self.settings
        return Autoencoder(self.features, chosen.hidden, chosen.latent, chosen.shortcut, chosen.prior_components or 1)

    def _train(self, dataset: FeatureDataset, training: Tensor, held_out: Tensor, progress: Progress) -> None:
        chosen, plan = self.settings, self.settings.plan(len(training))
        steps = plan.steps
        if chosen.anneal:
            plan = replace(plan, warm_up=steps // 30, anneal=True, clip=10.0, average=0.99)

        def loss(batch: Tensor, step: int) -> Tensor:
            # KL annealing (Bowman et al. 2016): at full weight from the start, the KL term causes posterior collapse.
            kl_share = min(1, 0.1 + 5 * step / steps) if chosen.anneal else 1
            with half_precision(choose_device(), chosen.anneal):
                return self.network.loss(dataset[batch], dataset.is_amount[batch], kl_share * chosen.kl_weight)

        held_out_loss = (lambda: loss(held_out, steps)) if len(held_out) else None
        train(self.network, loss, training, plan, held_out_loss, progress)
        if chosen.prior_components:
            self._fit_prior(dataset)

    @torch.no_grad()
    def _fit_prior(self, dataset: FeatureDataset) -> None:
        rows = torch.randperm(len(dataset)).repeat(5)[:LATENTS_FOR_PRIOR]
        latents = [self.network.encode(dataset[batch], dataset.is_amount[batch])[0] for batch in rows.split(CHUNK)]
        components = min(self.settings.prior_components, max(1, len(dataset) // ROWS_PER_COMPONENT))
        self.network.prior.fit(torch.cat(latents), components)

    def _draw(self, count: int) -> Tensor:
        return self.network.decode(self.network.prior(count))
