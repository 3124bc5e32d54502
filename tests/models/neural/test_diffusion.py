"""The mathematics of STaSy, on a Gaussian mixture whose score and density are known at every time."""

import numpy as np
import pytest
import torch

from synthgate.core.errors import SynthgateError
from synthgate.models.neural.samplers import log_likelihood, multistep, predictor_corrector, probability_flow
from synthgate.models.neural.score_networks import Denoiser, PaperNetwork
from synthgate.models.neural.sde import SubVariancePreserving, VarianceExploding, VariancePreserving
from synthgate.models.neural.self_paced import row_weights, threshold
from synthgate.models.neural.training import TrainingPlan, seeded, train

WEIGHTS, MEANS, DEVIATION = torch.tensor([0.3, 0.7]), torch.tensor([[-1.4, 0.7], [0.6, -0.3]]), 0.3
VE, VP, SUB_VP = VarianceExploding(0.01, 30), VariancePreserving(), SubVariancePreserving()
every_sde = pytest.mark.parametrize("sde", [VE, VP, SUB_VP], ids=["ve", "vp", "sub_vp"])


@pytest.fixture(autouse=True)
def seed():
    with seeded(np.random.default_rng(0)):
        yield


def mixture(count):
    return MEANS[torch.multinomial(WEIGHTS, count, replacement=True)] + DEVIATION * torch.randn(count, 2)


def components(x, a, variance):
    """Each component's log weight and density at x, and the way from x to its mean."""
    towards = a[:, None] * MEANS - x[:, None]
    return WEIGHTS.log() - towards.square().sum(2) / (2 * variance) - (2 * torch.pi * variance).log(), towards


def log_density(x):
    return components(x, torch.ones(1, 1), torch.tensor(DEVIATION**2))[0].logsumexp(1)


def true_score(sde):
    def score(x, t):
        a, s = sde.marginal(t)
        variance = (a * DEVIATION) ** 2 + s**2
        logs, towards = components(x, a, variance)
        return (logs.softmax(1)[:, :, None] * towards).sum(1) / variance

    return score


def prior(sde):
    return sde.prior_deviation * torch.randn(3000, 2)


def assert_is_the_mixture(x):
    nearest = torch.cdist(x, MEANS).argmin(1)
    assert nearest.float().mean() == pytest.approx(0.7, abs=0.035)
    assert (x - MEANS[nearest]).mean(0).abs().max() < 0.025
    assert (x - MEANS[nearest]).std() == pytest.approx(DEVIATION, rel=0.07)


@every_sde
def test_the_marginal_solves_the_sde(sde):
    t, dt = torch.linspace(0.01, 0.99, 20, dtype=torch.float64), 1e-6
    (f, g2), (a, s), (later_a, later_s) = sde.coefficients(t), sde.marginal(t), sde.marginal(t + dt)
    assert torch.allclose((later_a - a) / dt, f * a, rtol=1e-3)
    assert torch.allclose((later_s**2 - s**2) / dt, 2 * f * s**2 + g2, rtol=1e-3)


@every_sde
def test_both_ode_samplers_give_the_mixture_and_agree_row_by_row(sde):
    start = prior(sde)
    adaptive, fixed = probability_flow(sde, true_score(sde), start, 1000), multistep(sde, true_score(sde), start, 100)
    assert_is_the_mixture(adaptive)
    assert (adaptive - fixed).norm(dim=1).median() < 0.02


@every_sde
@pytest.mark.parametrize("correct", [False, True])
@pytest.mark.parametrize("predictor", ["euler", "reverse"])
def test_predictors_and_the_corrector_give_the_mixture(sde, predictor, correct):
    assert_is_the_mixture(predictor_corrector(sde, true_score(sde), prior(sde), 250, predictor, correct))


@pytest.mark.parametrize("sde", [VE, VP], ids=["ve", "vp"])
def test_ancestral_sampling_gives_the_mixture(sde):
    assert_is_the_mixture(predictor_corrector(sde, true_score(sde), prior(sde), 250, "ancestral", False))


@every_sde
def test_the_log_likelihood_is_the_density(sde):
    x = mixture(40)
    exact = log_likelihood(sde, true_score(sde), x, tolerance=1e-5)
    assert (exact - log_density(x)).abs().max() < 0.03
    probes = torch.randint(2, (20, *x.shape)) * 2.0 - 1
    assert (log_likelihood(sde, true_score(sde), x, probes) - exact).abs().mean() < 0.2


@pytest.mark.parametrize(
    ("sde", "layer"), [(VarianceExploding(0.1, 5), "concatsquash"), (VP, "squash"), (SUB_VP, "concat"), (VE, None)]
)
def test_a_network_learns_the_score(sde, layer):
    network = PaperNetwork(sde, 2, [], [32, 32], layer) if layer else Denoiser(sde, 2, [], [32, 64, 64])

    def loss(*_):
        return network.losses(mixture(256), torch.rand(256, 1).clamp(min=1e-3)).mean()

    train(network, loss, 1, TrainingPlan(700, rate=2e-2, warm_up=20, anneal=True, clip=1))
    t = 0.1 + 0.8 * torch.rand(2000, 1)
    a, s = sde.marginal(t)
    x = a * mixture(2000) + s * torch.randn(2000, 2)
    truth = s * true_score(sde)(x, t)
    assert (s * network(x, t) - truth).square().mean() < 0.1 * truth.square().mean()


def test_an_untrained_denoiser_is_exact_for_a_gaussian_and_an_independent_category():
    shares, covariance = torch.tensor([0.6, 0.3, 0.1]), torch.tensor([[1, 0.9], [0.9, 1]])
    amounts = torch.randn(20_000, 2) @ torch.linalg.cholesky(covariance).T
    network = Denoiser(VE, 2, [3], [8, 8])
    network.adapt(torch.cat([amounts, torch.eye(3)[torch.multinomial(shares, 20_000, replacement=True)]], 1))
    with torch.no_grad():
        drawn = network.extract(multistep(VE, network, VE.prior_deviation * torch.randn(8000, 5), 40))
    assert torch.allclose(drawn[:, :2].T.cov(), covariance, atol=0.06)
    assert torch.allclose(drawn[:, 2:].mean(0), shares, atol=0.025)


def test_the_papers_network_for_shoppers_has_its_size():
    network = PaperNetwork(VE, 77, [], [256, 512, 1024, 1024, 512, 256], "concatsquash")
    assert sum(weight.numel() for weight in network.parameters()) == pytest.approx(5.6e6, rel=0.01)


def test_a_score_that_blows_up_is_a_clear_error():
    with pytest.raises(SynthgateError, match="diverged"):
        probability_flow(VE, lambda x, _: x**3, prior(VE)[:5], 50)


@pytest.mark.parametrize(("start", "reached"), [(0.3, 8429), (0.95, 5968)])
def test_thresholds_reach_one_early_and_stay_there(start, reached):
    assert threshold(start, 0, 10_000) == start
    assert threshold(start, reached - 1, 10_000) < threshold(start, reached, 10_000) == 1
    assert threshold(start, 10_000, 10_000) == 1


def test_row_weights_fall_in_a_line_between_the_two_quantiles():
    losses = torch.arange(5.0)
    assert row_weights(losses, 0.25, 0.75).tolist() == [1, 1, 0.5, 0, 0]
    assert row_weights(losses, 1, 1).tolist() == [1] * 5
