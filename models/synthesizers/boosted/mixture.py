"""A mixture density network (Bishop 1994) of logistic components for a number's normal score.

Each component is tied to an anchor, so the network only learns departures from it. Most anchors are a linear
regression. The others are predictors that often lie close to this number, as last month's balance does.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import logit

from ....core.encoding import Indices, Matrix, Vector
from ..stored import Array, Fitted
from .network import LossAndGradients, Network
from .predictors import Predictors
from .regression import ard_regression
from .validation import Validation

OFFSETS, SCALES = np.array([[-0.9, 0.0, 0.0, 0.9], [0.38, 0.35, 0.55, 0.38]], dtype=np.float32)
"""How the regression's components start, in residual standard deviations. Together they are close to a normal."""
CLOSE_SCALE = 0.05  # a close predictor's component starts narrow, about as wide as the test for closeness
SHIFT = 2.0  # in starting scales for each unit of the network's output, so that narrow components move finely
LEAST_DEVIATION = 1e-3  # an exact linear relation would otherwise give a scale of zero


class Components(NamedTuple):
    """Each part is (components, rows)."""

    weights: np.ndarray
    locations: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, outputs: np.ndarray, anchors: np.ndarray, scales: np.ndarray) -> "Components":
        logits, shifts, log_scales = outputs.reshape(3, len(anchors), -1)
        weights, scaled = np.exp(logits - logits.max(axis=0)), scales * np.exp(log_scales.clip(-5, 5))
        return cls(weights / weights.sum(axis=0), anchors + SHIFT * scales * shifts, scaled)

    def take(self, rows: Indices) -> "Components":
        return Components(*(part.take(rows, axis=1) for part in self))

    def cdf(self, scores: Vector) -> Vector:
        return (self.weights * self._cdfs(scores)).sum(axis=0)

    def draw_between(self, low: Vector, high: Vector, uniforms: Vector, rng: np.random.Generator) -> Vector:
        """A draw for each row from its mixture truncated to these scores, by inversion."""
        bottom, top = self._cdfs(low), self._cdfs(high)
        masses = (self.weights * (top - bottom)).cumsum(axis=0)
        picked = (rng.random(len(low)) * masses[-1] > masses[:-1]).sum(axis=0), np.arange(len(low))
        share = bottom[picked] + uniforms * (top - bottom)[picked]
        return self.locations[picked] + self.scales[picked] * logit(share)

    def _cdfs(self, scores: Vector) -> Matrix:
        return 1 / (1 + np.exp(np.minimum((self.locations - scores) / self.scales, 50)))


class MixtureDensity(Fitted):
    coefficients: Array
    deviation: float
    """Of the regression's residuals."""
    network: Network | None = None

    @classmethod
    def fit(cls, x: Predictors, close: Matrix, y: Matrix, validation: Validation, rng: np.random.Generator) -> Self:
        """Ties make each score interval-censored: `y` is its low end, middle and high end. `close` is scores too."""
        low, middle, high = y
        training = np.flatnonzero(~validation.held_out if validation.is_usable else np.ones(len(low)))
        coefficients = ard_regression(x.features[training], middle[training], validation.regularisation)
        residuals = middle - x.features @ coefficients.astype(np.float32)
        mixture = cls(coefficients=coefficients, deviation=max(LEAST_DEVIATION, float(np.std(residuals))))
        if validation.is_linear:
            return mixture
        features, anchors, scales = mixture._inputs(x, close)
        centres, radii = np.array([(low + high) / 2, (high - low) / 2], dtype=np.float32)

        def loss(outputs: np.ndarray, rows: Indices) -> LossAndGradients:
            return _loss(Components.of(outputs, anchors.take(rows, axis=1), scales), centres[rows], radii[rows], scales)

        mixture.network = Network.fit(features, 3 * len(anchors), loss, validation, rng)
        return mixture

    def predict(self, x: Predictors, close: Matrix) -> Components:
        features, anchors, scales = self._inputs(x, close)
        outputs = self.network.predict(features) if self.network else np.zeros((3, *anchors.shape), dtype=np.float32)
        return Components.of(outputs, anchors, scales)

    def _inputs(self, x: Predictors, close: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The network's features, and each component's anchor and starting scale."""
        estimate = x.features @ self.coefficients.astype(np.float32)
        features = np.vstack([x.features.T, estimate, np.tanh((close - estimate) / self.deviation)], dtype=np.float32)
        anchors = np.vstack([estimate + self.deviation * OFFSETS[:, None], close], dtype=np.float32)
        scales = np.append(self.deviation * SCALES, [min(CLOSE_SCALE, self.deviation / 4)] * len(close))
        return features.T, anchors, scales.astype(np.float32)[:, None]


def _loss(parts: Components, centre: np.ndarray, radius: np.ndarray, scales: np.ndarray) -> LossAndGradients:
    """Minus the log of the mass within `radius` of `centre`, and its gradients by the network's outputs, clipped."""
    z, half = (centre - parts.locations) / parts.scales, radius / parts.scales
    a, b = z - half, z + half
    # The mass is expit(b) - expit(a). As this product it loses no digits in a tail or on a narrow interval.
    above_a, below_b = 1 / (1 + np.exp(np.minimum(a, 30))), 1 / (1 + np.exp(np.minimum(-b, 30)))
    inside = -np.expm1(-2 * half)
    masses = parts.weights * above_a * below_b * inside + 1e-25
    total = masses.sum(axis=0)
    posterior = masses / total
    by_shift = (above_a - below_b) / parts.scales * (SHIFT * scales)
    by_log_scale = b * (1 - below_b) - a * (1 - above_a) + 2 * half * (1 - inside) / inside
    gradients = np.concatenate([parts.weights - posterior, posterior * by_shift, posterior * by_log_scale])
    return -np.log(total), gradients.clip(-5, 5)
