"""A smooth estimate of a number's normal score: for each row a mixture of logistic curves, which a network shapes.

Each curve is tied to an anchor, so the network only learns departures from it. Most anchors are a linear regression.
The others are earlier columns that often lie close to this one, as last month's balance does.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import logit

from ....core.encoding import Indices, Matrix, Vector
from ..stored import Array, Fitted
from .earlier import Earlier
from .network import Network
from .plain import Regression
from .stopping import Stopping

OFFSETS = np.array([-0.9, 0.0, 0.0, 0.9], dtype=np.float32)
WIDTHS = np.array([0.38, 0.35, 0.55, 0.38], dtype=np.float32)
"""Where the regression's curves start, and how wide, in standard errors. Together they are close to a normal curve."""
CLOSE_WIDTH = 0.05
MOVE = 2.0
"""How many of its starting widths a curve moves for each unit of the network's output."""
NARROWEST = 1e-3


class Curves(NamedTuple):
    """Each part is (curves, rows)."""

    weights: np.ndarray
    centres: np.ndarray
    widths: np.ndarray

    def take(self, rows: Indices) -> "Curves":
        return Curves(*(part.take(rows, axis=1) for part in self))

    def below(self, scores: Vector) -> Vector:
        return (self.weights * self._each_below(scores)).sum(axis=0)

    def between(self, low: Vector, high: Vector, rng: np.random.Generator) -> Vector:
        """A draw for each row, given that it lies between these scores."""
        bottom, top = self._each_below(low), self._each_below(high)
        masses = (self.weights * (top - bottom)).cumsum(axis=0)
        picked = (rng.random(len(low)) * masses[-1] > masses[:-1]).sum(axis=0), np.arange(len(low))
        share = bottom[picked] + rng.random(len(low)) * (top - bottom)[picked]
        return self.centres[picked] + self.widths[picked] * logit(share)

    def _each_below(self, scores: Vector) -> Matrix:
        return 1 / (1 + np.exp(np.minimum((self.centres - scores) / self.widths, 50)))


class Mixture(Fitted):
    slopes: Array
    error: float
    network: Network | None = None

    @classmethod
    def fit(
        cls,
        earlier: Earlier,
        close: Matrix,
        low: Vector,
        high: Vector,
        middle: Vector,
        stopping: Stopping,
        rng: np.random.Generator,
    ) -> Self:
        """Each row's score lies from `low` to `high`. `close` is (close columns, rows), in this column's scores."""
        seen = np.flatnonzero(~stopping.held_out if stopping.can_judge else np.ones(len(low)))
        slopes, _ = Regression(earlier.features[seen], stopping.firmness).fit(middle[seen])
        mixture = cls(
            slopes=slopes, error=max(NARROWEST, float(np.std(middle - earlier.features @ slopes.astype(np.float32))))
        )
        features, anchors = mixture._inputs(earlier, close)
        widths = mixture._widths(len(close))
        centres, reaches = np.array([(low + high) / 2, (high - low) / 2], dtype=np.float32)

        def loss(outputs: np.ndarray, rows: Indices) -> tuple[np.ndarray, np.ndarray]:
            return _loss(_curves(outputs, anchors.take(rows, axis=1), widths), centres[rows], reaches[rows], widths)

        mixture.network = Network.fit(features, 3 * len(anchors), loss, stopping, rng)
        return mixture

    def of(self, earlier: Earlier, close: Matrix) -> Curves:
        assert self.network
        features, anchors = self._inputs(earlier, close)
        return _curves(self.network.of(features), anchors, self._widths(len(close)))

    def _widths(self, close: int) -> np.ndarray:
        return np.append(self.error * WIDTHS, [min(CLOSE_WIDTH, self.error / 4)] * close).astype(np.float32)[:, None]

    def _inputs(self, earlier: Earlier, close: Matrix) -> tuple[np.ndarray, np.ndarray]:
        estimate = earlier.features @ self.slopes.astype(np.float32)
        anchors = np.vstack([estimate + self.error * OFFSETS[:, None], close], dtype=np.float32)
        gaps = np.tanh((close - estimate) / self.error)
        return np.vstack([earlier.features.T, estimate, gaps], dtype=np.float32).T, anchors


def _curves(outputs: np.ndarray, anchors: np.ndarray, widths: np.ndarray) -> Curves:
    weights, moves, stretches = outputs.reshape(3, len(anchors), -1)
    weights = np.exp(weights - weights.max(axis=0))
    stretched = widths * np.exp(np.minimum(np.maximum(stretches, -5), 5))
    return Curves(weights / weights.sum(axis=0), anchors + MOVE * widths * moves, stretched)


def _loss(curves: Curves, middle: np.ndarray, reach: np.ndarray, widths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Minus the log of the mass within `reach` of `middle`, and its slopes by the network's outputs."""
    z, half = (middle - curves.centres) / curves.widths, reach / curves.widths
    a, b = z - half, z + half
    # The mass is expit(b) - expit(a). As this product it loses no digits in a tail or on a narrow stretch.
    above_a, below_b = 1 / (1 + np.exp(np.minimum(a, 30))), 1 / (1 + np.exp(np.minimum(-b, 30)))
    inside = -np.expm1(-2 * half)
    masses = curves.weights * above_a * below_b * inside + 1e-25
    total = masses.sum(axis=0)
    shares = masses / total
    by_centre = (above_a - below_b) / curves.widths * (MOVE * widths)
    by_stretch = b * (1 - below_b) - a * (1 - above_a) + 2 * half * (1 - inside) / inside
    slopes = np.concatenate([curves.weights - shares, shares * by_centre, shares * by_stretch])
    return -np.log(total), np.maximum(np.minimum(slopes, 5), -5)
