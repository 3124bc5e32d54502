"""The training loop of every network. It counts steps and never seconds, so that a seed fixes the result."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from ...core.errors import SynthgateError
from ...core.parallel import Progress, quietly, threads

Loss = Callable[[Tensor, int], Tensor]
"""From a batch's row numbers and the step, counted from 0, to a scalar."""

MOST_HELD_OUT = 2000  # bounds the cost of a validation step on a long table
# Divergence is a rise in the loss, in multiples of the first loss. One batch is noisy, so its limit is far looser.
MOST_FINAL_RISE = 5
MOST_BATCH_RISE = 1e6

# PyTorch has one random state per process: two threads that each seed it would both get neither's result.
_random_state = threading.RLock()


def diverged(when: str) -> SynthgateError:
    return SynthgateError(
        f"The network diverged {when}: its numbers are no longer usable, and nothing was written. "
        "Lower its learning rate, or choose another method."
    )


@dataclass(frozen=True)
class TrainingPlan:
    steps: int
    batch_size: int = 256
    rate: float = 1e-3
    weight_decay: float = 0.0
    warm_up: int = 0
    """Steps of linear warm-up of the learning rate."""
    anneal: bool = False
    """Cosine annealing of the learning rate, to zero at the last step."""
    clip: float | None = None
    """The largest gradient norm."""
    average: float | None = None
    """The decay of an exponential moving average of the weights, which is then what is validated and kept."""
    validate_every: int = 100
    patience: int | None = None
    """Early stopping, after this many validation steps without a better held-out loss. None runs every step."""

    def rate_at(self, step: int) -> float:
        rise = min(1.0, (step + 1) / max(1, self.warm_up))
        fall = 0.5 * (1 + math.cos(math.pi * step / self.steps)) if self.anneal else 1.0
        return self.rate * rise * fall


def choose_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def seeded(rng: np.random.Generator) -> Iterator[torch.device]:
    """Inside, all of PyTorch's draws follow from `rng`. Build, train and sample networks in such a block."""
    with _random_state, torch.random.fork_rng():
        torch.set_num_threads(threads())
        torch.manual_seed(int(rng.integers(2**63)))
        yield choose_device()


def half_precision(device: torch.device, wanted: bool = True) -> torch.autocast:
    """Mixed precision: matrix products in bfloat16, about four times as fast, where the hardware has it."""
    if device.type == "cuda":
        available = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        available = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and available)


def as_tensor(values: ArrayLike, device: torch.device) -> Tensor:
    return torch.tensor(np.asarray(values), dtype=torch.float32, device=device)


def hold_out(
    count: int, share: float, rng: np.random.Generator, units: ArrayLike | None = None
) -> tuple[Tensor, Tensor]:
    """Row numbers for training, and for validation. The second may be empty.

    `units` numbers each row's household or person. A unit stays whole, or its other rows would hide memorisation.
    """
    _, unit_of = np.unique(np.arange(count) if units is None else units, return_inverse=True)
    places = rng.permutation(count)[unit_of]
    order = np.argsort(places, kind="stable")
    is_held = places[order] < places[order[min(int(count * share), MOST_HELD_OUT)]]
    return torch.from_numpy(order[~is_held]), torch.from_numpy(order[is_held])


def train(
    network: nn.Module,
    loss: Loss | Mapping[nn.Module, Loss],
    rows: Tensor | int,
    plan: TrainingPlan,
    held_out_loss: Callable[[], Tensor | float] | None = None,
    progress: Progress = quietly,
) -> int:
    """AdamW on the row numbers `rows` (or that many rows). Returns the steps behind the weights that it keeps.

    For adversarial training, `loss` maps each part of `network` to its own loss: they take turns on every batch.
    The weights with the least `held_out_loss` are kept, and the network is left in evaluation mode.
    """
    losses = loss if isinstance(loss, Mapping) else {network: loss}
    optimisers = [_Optimiser(part, part_loss, plan) for part, part_loss in losses.items()]
    batches = _batches(torch.arange(rows) if isinstance(rows, int) else rows, plan.batch_size)
    average = _moving_average(network, plan.average) if plan.average else None
    weights = (average.module if average else network).state_dict()  # a view, which follows the training
    best_weights, best_steps, best_loss = weights, plan.steps, math.inf
    first = latest = _validate(network, weights, held_out_loss) if held_out_loss else 0.0
    network.train()
    for done, batch in zip(range(1, plan.steps + 1), batches, strict=False):
        for optimiser in optimisers:
            optimiser.step(batch, done - 1)
        if average:
            average.update_parameters(network)
        if done % plan.validate_every and done < plan.steps:
            continue
        progress(done, plan.steps)
        if held_out_loss is None:
            continue
        if not math.isfinite(latest := _validate(network, weights, held_out_loss)):
            raise diverged(f"by step {done:,}")
        if latest < best_loss:
            best_weights, best_steps, best_loss = deepcopy(weights), done, latest
        elif plan.patience is not None and done - best_steps >= plan.patience * plan.validate_every:
            break
    network.load_state_dict(best_weights)
    rise = _rise(first, latest) if held_out_loss else max(optimiser.rise for optimiser in optimisers)
    if rise > MOST_FINAL_RISE or not all(weight.isfinite().all() for weight in network.parameters()):
        raise diverged("by the end of training")
    network.eval()
    progress(plan.steps, plan.steps)
    return best_steps


class _Optimiser:
    def __init__(self, part: nn.Module, loss: Loss, plan: TrainingPlan) -> None:
        self._weights = [weight for weight in part.parameters() if weight.requires_grad]
        self._adam = torch.optim.AdamW(self._weights, weight_decay=plan.weight_decay, fused=True)
        self._loss, self._plan = loss, plan
        self._first: float | None = None
        self.rise = 0.0
        """A moving average of the loss's rise over the first loss."""

    def step(self, batch: Tensor, step: int) -> None:
        value = self._loss(batch, step)
        self._first = value.item() if self._first is None else self._first
        rise = _rise(self._first, value.item())
        if not math.isfinite(rise) or rise > MOST_BATCH_RISE:
            raise diverged(f"at step {step + 1:,}")
        self.rise += 0.1 * (rise - self.rise)
        self._adam.zero_grad()
        value.backward(inputs=self._weights)
        if self._plan.clip is not None:
            nn.utils.clip_grad_norm_(self._weights, self._plan.clip, foreach=True)
        self._adam.param_groups[0]["lr"] = self._plan.rate_at(step)
        self._adam.step()


def _rise(first: float, later: float) -> float:
    return (later - first) / max(1, abs(first))


def _batches(rows: Tensor, size: int) -> Iterator[Tensor]:
    """Reshuffles for every epoch, and makes its batches equal so that none is a noisy remnant."""
    while True:
        yield from rows[torch.randperm(len(rows))].tensor_split(max(1, math.ceil(len(rows) / size)))


def _moving_average(network: nn.Module, decay: float) -> AveragedModel:
    def update(mean: Tensor, weight: Tensor, count: Tensor | int) -> Tensor:
        # The decay starts low, or a short run would keep mostly its initial weights.
        return mean.lerp(weight, 1 - min(decay, int(count) / (int(count) + 9)))

    average = AveragedModel(network, avg_fn=update)
    average.update_parameters(network)
    return average


def _validate(network: nn.Module, weights: Mapping[str, Tensor], held_out_loss: Callable[[], Tensor | float]) -> float:
    """The loss under `weights`, with the same random draws every time so that validation steps compare."""
    current = deepcopy(network.state_dict())
    network.load_state_dict(weights)
    network.eval()
    with torch.no_grad(), seeded(np.random.default_rng(0)):
        loss = float(held_out_loss())
    network.train().load_state_dict(current)
    return loss
