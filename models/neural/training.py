"""The one training loop. Its length is counted in steps and never by the clock, so a seed fixes the result.

with seeded(rng) as device:
    network = Network().to(device)
    data = as_tensor(rows, device)
    training, held_out = hold_out(len(data), 0.1, rng)
    train(network, lambda batch, step: error(data[batch]), training, Schedule(steps=2000),
          held_out_loss=lambda: error(data[held_out]))
"""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from ...core.errors import SynthgateError
from ...core.parallel import Progress, quietly, threads

Loss = Callable[[Tensor, int], Tensor]
"""From a batch's row numbers and the step, counted from 0, to a scalar."""

MOST_HELD_OUT = 2000
FAR_WORSE = 5
EXPLODED = 1e6
"""Both are rises in the loss, as multiples of the first loss."""

# PyTorch has one random state per process: two threads that each seed it would both get neither's result.
_random_state = threading.RLock()


def diverged(when: str) -> SynthgateError:
    return SynthgateError(
        f"The network diverged {when}: its numbers are no longer usable, and nothing was written. "
        "Lower its learning rate, or choose another method."
    )


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch_size: int = 256
    rate: float = 1e-3
    weight_decay: float = 0.0
    warm_up: int = 0
    """Steps over which the rate climbs from zero."""
    anneal: bool = False
    """Lower the rate along a cosine, to zero at the last step."""
    clip: float | None = None
    """The largest gradient norm."""
    average: float | None = None
    """The decay of a moving average of the weights. The average is what is checked and kept."""
    check_every: int = 100
    patience: int | None = None
    """Stop after this many checks without a better held-out loss. None runs every step."""

    def rate_at(self, step: int) -> float:
        rise = min(1.0, (step + 1) / max(1, self.warm_up))
        fall = 0.5 * (1 + math.cos(math.pi * step / self.steps)) if self.anneal else 1.0
        return self.rate * rise * fall


class Outcome(NamedTuple):
    steps: int
    """The steps behind the weights that were kept."""
    held_out_loss: float | None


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
    """Matrix products in bfloat16, about four times as fast, where the hardware has it."""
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
    """Row numbers to train on, and row numbers to stop on. The second may be empty.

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
    schedule: Schedule,
    held_out_loss: Callable[[], Tensor | float] | None = None,
    progress: Progress = quietly,
) -> Outcome:
    """Trains on the row numbers `rows` (or that many rows) and leaves the network in evaluation mode.

    For rival networks, `loss` maps each part of `network` to its own loss: they take turns on every batch.
    `held_out_loss` makes the same random draws at every check, and the weights that scored best on it are kept.
    """
    losses = loss if isinstance(loss, Mapping) else {network: loss}
    learners = [_Learner(part, part_loss, schedule) for part, part_loss in losses.items()]
    batches = _batches(torch.arange(rows) if isinstance(rows, int) else rows, schedule.batch_size)
    weights = [weight.detach() for weight in network.state_dict().values() if weight.is_floating_point()]
    averaged = _copy(weights) if schedule.average else weights
    kept, outcome = averaged, Outcome(schedule.steps, None)
    untrained = _check(network, held_out_loss, weights, averaged) if held_out_loss else 0.0
    score = untrained
    network.train()
    for step, batch in zip(range(schedule.steps), batches, strict=False):
        for learner in learners:
            learner.learn(batch, step)
        if schedule.average:
            for average, weight in zip(averaged, weights, strict=True):
                average.lerp_(weight, 1 - min(schedule.average, (1 + step) / (10 + step)))
        done = step + 1
        if done % schedule.check_every and done < schedule.steps:
            continue
        progress(done, schedule.steps)
        if held_out_loss is None:
            continue
        score = _check(network, held_out_loss, weights, averaged)
        if not math.isfinite(score):
            raise diverged(f"by step {done:,}")
        if outcome.held_out_loss is None or score < outcome.held_out_loss:
            kept, outcome = _copy(averaged), Outcome(done, score)
        elif schedule.patience is not None and done - outcome.steps >= schedule.patience * schedule.check_every:
            break
    _assign(weights, kept)
    rise = _rise(untrained, score) if held_out_loss else max(learner.rise for learner in learners)
    if rise > FAR_WORSE or not all(weight.isfinite().all() for weight in network.parameters()):
        raise diverged("by the end of training")
    network.eval()
    progress(schedule.steps, schedule.steps)
    return outcome


class _Learner:
    def __init__(self, part: nn.Module, loss: Loss, schedule: Schedule) -> None:
        self._weights = [weight for weight in part.parameters() if weight.requires_grad]
        self._optimiser = torch.optim.AdamW(self._weights, weight_decay=schedule.weight_decay, fused=True)
        self._loss, self._schedule = loss, schedule
        self._first: float | None = None
        self.rise = 0.0
        """Of the latest losses over the first."""

    def learn(self, batch: Tensor, step: int) -> None:
        value = self._loss(batch, step)
        self._first = value.item() if self._first is None else self._first
        rise = _rise(self._first, value.item())
        if not math.isfinite(rise) or rise > EXPLODED:
            raise diverged(f"at step {step + 1:,}")
        self.rise += 0.1 * (rise - self.rise)
        self._optimiser.zero_grad()
        value.backward(inputs=self._weights)
        if self._schedule.clip is not None:
            nn.utils.clip_grad_norm_(self._weights, self._schedule.clip, foreach=True)
        self._optimiser.param_groups[0]["lr"] = self._schedule.rate_at(step)
        self._optimiser.step()


def _rise(first: float, later: float) -> float:
    return (later - first) / max(1, abs(first))


def _batches(rows: Tensor, size: int) -> Iterator[Tensor]:
    """Reshuffles for every epoch, and makes its batches equal so that none is a noisy remnant."""
    while True:
        yield from rows[torch.randperm(len(rows))].tensor_split(max(1, math.ceil(len(rows) / size)))


def _check(
    network: nn.Module, held_out_loss: Callable[[], Tensor | float], weights: list[Tensor], averaged: list[Tensor]
) -> float:
    current = _copy(weights)
    _assign(weights, averaged)
    network.eval()
    with torch.no_grad(), seeded(np.random.default_rng(0)):
        score = float(held_out_loss())
    network.train()
    _assign(weights, current)
    return score


def _copy(weights: list[Tensor]) -> list[Tensor]:
    return [weight.clone() for weight in weights]


def _assign(weights: list[Tensor], values: list[Tensor]) -> None:
    for weight, value in zip(weights, values, strict=True):
        weight.copy_(value)
