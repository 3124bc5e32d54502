"""A variational autoencoder (Kingma and Welling 2014): its networks, likelihoods and prior."""

import warnings
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from .features import Features, block_log_softmax

LEAST_DEVIATION = 0.01  # or the likelihood of an amount that is reconstructed exactly would be unbounded


class Perceptron(nn.Module):
    """A multilayer perceptron. With a skip connection, the hidden layers learn only what is not linear."""

    def __init__(self, inputs: int, hidden: Sequence[int], outputs: int, shortcut: bool) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for before, after in zip([inputs, *hidden], hidden, strict=False):
            self.layers.extend([nn.Linear(before, after), nn.ReLU(inplace=True)])
        self.layers.append(nn.Linear(hidden[-1], outputs))
        self.shortcut = nn.Linear(inputs, outputs, bias=False) if shortcut else None

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(x).float() if self.shortcut is None else self.layers(x).float() + self.shortcut(x)


class Prior(nn.Module):
    """A Gaussian mixture, fitted to the latent vectors after training (ex-post density estimation). N(0, I) before."""

    def __init__(self, latent: int, components: int) -> None:
        super().__init__()
        self.weights = nn.Buffer(torch.ones(components))
        self.means = nn.Buffer(torch.zeros(components, latent))
        self.factors = nn.Buffer(torch.eye(latent).repeat(components, 1, 1))

    def fit(self, latents: Tensor, components: int) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        seed = int(torch.randint(2**31, ()))
        mixture = GaussianMixture(components, reg_covar=1e-4, max_iter=25, init_params="k-means++", random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(latents.double().cpu().numpy())
        self.weights[components:] = 0
        self.weights[:components] = torch.tensor(mixture.weights_)
        self.means[:components] = torch.tensor(mixture.means_)
        self.factors[:components] = torch.linalg.cholesky(torch.tensor(mixture.covariances_))

    def forward(self, count: int) -> Tensor:
        chosen = torch.multinomial(self.weights, count, replacement=True)
        means = self.means[chosen]
        return means + (self.factors[chosen] @ torch.randn_like(means)[:, :, None])[:, :, 0]


class Autoencoder(nn.Module):
    """On min-max features the decoder gives one sigmoid for each entry, as in the paper.

    On normal scores it gives a Gaussian for each amount and a softmax for each block, and new rows are drawn from them.
    """

    def __init__(self, features: Features, hidden: Sequence[int], latent: int, shortcut: bool, components: int) -> None:
        super().__init__()
        self._numbers, self._blocks = len(features.numbers), features.blocks
        self._is_normal = features.scaling == "normal"
        self.encoder = Perceptron(features.width, hidden, 2 * latent, shortcut)
        self.decoder = Perceptron(latent, hidden[::-1], features.width + self._is_normal * self._numbers, shortcut)
        self.prior = Prior(latent, components)
        self.tilt = nn.Buffer(torch.zeros(sum(self._blocks)))

    def encode(self, x: Tensor, is_amount: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """A draw z from each row's posterior, with its mean and log variance."""
        mean, log_variance = self.encoder(x * self._loss_mask(is_amount)).chunk(2, dim=1)
        return mean + (0.5 * log_variance).exp() * torch.randn_like(mean), mean, log_variance

    def loss(self, x: Tensor, is_amount: Tensor, kl_weight: float) -> Tensor:
        """The negative ELBO, summed over columns and averaged over rows."""
        z, mean, log_variance = self.encode(x, is_amount)
        divergence = 0.5 * (mean.square() + log_variance.exp() - 1 - log_variance).sum()
        if self._is_normal:
            means, deviations, logits = self._distributions(z)
            amounts, one_hot = x[:, : self._numbers], x[:, self._numbers :]
            gaussian = 0.5 * ((amounts - means) / deviations).square() + deviations.log()
            nll = (gaussian * is_amount).sum() - (one_hot * block_log_softmax(logits, self._blocks)).sum()
        else:
            nll = binary_cross_entropy_with_logits(self.decoder(z), x, self._loss_mask(is_amount), reduction="sum")
        return (nll + kl_weight * divergence) / len(x)

    def decode(self, z: Tensor) -> Tensor:
        if not self._is_normal:
            out = self.decoder(z)
            return torch.cat([out[:, : self._numbers].sigmoid(), out[:, self._numbers :] + self.tilt], dim=1)
        means, deviations, logits = self._distributions(z)
        gumbel = -(-torch.rand_like(logits).clamp(min=1e-10).log()).log()  # Gumbel-max: the argmax is a softmax draw
        return torch.cat([means + deviations * torch.randn_like(means), logits + self.tilt + gumbel], dim=1)

    def _distributions(self, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        means, raw, logits = self.decoder(z).split([self._numbers, self._numbers, sum(self._blocks)], dim=1)
        return means, softplus(raw) + LEAST_DEVIATION, logits

    def _loss_mask(self, is_amount: Tensor) -> Tensor:
        return nn.functional.pad(is_amount.float(), (0, sum(self._blocks)), value=1.0)
