"""What the VAE and STaSy share: presets, features, matching of margins, and storage."""

import json
import math
from abc import abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, TypeVar

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from ...core.encoding import Matrix
from ...core.parallel import Progress, quietly
from ...schemas.spec.section import Section
from ..neural.features import FeatureDataset, Features, Scaling
from ..neural.training import TrainingPlan, choose_device, diverged, hold_out, seeded
from ..neural.weights import load_weights, save_weights
from .base import Synthesizer

CHUNK = 2_048  # rows in one pass through a network, which bounds the memory
MOST_MATCHED = 40_000  # rows drawn to match margins, which bounds the time
Network = TypeVar("Network", bound=nn.Module)


class NeuralSettings(Section):
    """The defaults are the tuned ones. `preset: paper` replaces those in PAPER, and a key that is given beats both."""

    PAPER: ClassVar[dict[str, Any]]

    preset: Literal["tuned", "paper"] = "tuned"
    scaling: Scaling = "normal"
    epochs: int = Field(default=600, ge=1)
    max_steps: int = Field(default=5_000, ge=1)
    """Training ends at `epochs` or at `max_steps`, whichever comes first."""
    batch_size: int = Field(default=512, ge=1)
    learning_rate: float = Field(default=2e-3, gt=0)
    held_out: float = Field(default=0.1, ge=0, le=0.5)
    """The share of the training rows, 2,000 at most, on which training stops early."""
    match_margins: bool = True
    """After training, correct each column's distribution to the real one."""

    @model_validator(mode="before")
    @classmethod
    def _from_preset(cls, content: Any) -> Any:
        return cls.PAPER | content if isinstance(content, dict) and content.get("preset") == "paper" else content

    def plan(self, rows: int) -> TrainingPlan:
        steps = min(self.max_steps, self.epochs * math.ceil(rows / self.batch_size))
        validate_every = int(np.clip(steps // 40, 1, 500))
        return TrainingPlan(steps, self.batch_size, self.learning_rate, validate_every=validate_every, patience=8)


class NeuralSynthesizer(Synthesizer, Generic[Network]):
    """Its network has a buffer `tilt` for exponential tilting: an offset to the one-hot logits, if it has any."""

    TILT_STEPS: ClassVar[tuple[float, ...]]
    """For each round of matching, the part of a share's error that is corrected."""
    settings: NeuralSettings
    features: Features
    network: Network

    @abstractmethod
    def _build(self) -> Network: ...

    @abstractmethod
    def _train(self, dataset: FeatureDataset, training: Tensor, held_out: Tensor, progress: Progress) -> None: ...

    @abstractmethod
    def _draw(self, count: int) -> Tensor:
        """New vectors."""

    def fit(self, rows: Matrix, rng: np.random.Generator, progress: Progress = quietly) -> None:
        self.features = Features.fit(rows, self.fields, self.settings.scaling, self.units)
        if not self.features.width:  # every column is constant or empty
            return
        with seeded(rng) as device:
            self.network = self._build().to(device)
            dataset = FeatureDataset(rows, self.features, device)
            self._train(dataset, *hold_out(len(rows), self.settings.held_out, rng, self.units), progress)
            if self.settings.match_margins:
                self._match_margins(dataset)

    def sample(self, count: int, rng: np.random.Generator, given: Matrix | None = None) -> Matrix:
        return self._rows(lambda batch: self._draw(len(batch)), count, rng)

    def save(self, folder: Path) -> None:
        (folder / "features.json").write_text(json.dumps(self.features.model_dump()))
        if self.features.width:
            save_weights(self.network, folder / "network.safetensors")

    def restore(self, folder: Path) -> None:
        self.features = Features.model_validate(json.loads((folder / "features.json").read_text()))
        if self.features.width:
            self.network = self._build().to(choose_device())
            load_weights(self.network, folder / "network.safetensors")

    def _rows(self, make: Callable[[Tensor], Tensor], count: int, rng: np.random.Generator) -> Matrix:
        if not self.features.width or not count:
            return self.features.decode(np.zeros((count, self.features.width)))
        with seeded(rng):
            return np.vstack([self.features.decode(vectors.astype(float)) for vectors in _in_chunks(make, count)])

    def _output(self, dataset: FeatureDataset, batch: Tensor) -> Tensor:
        """The vectors whose margins are matched."""
        return self._draw(len(batch))

    def _match_margins(self, dataset: FeatureDataset) -> None:
        """Exponential tilting of the blocks towards the real shares, then quantile mapping of the amounts."""

        def drawn(count: int) -> Iterable[Matrix]:
            order = torch.randperm(len(dataset))
            return _in_chunks(lambda batch: self._output(dataset, order[batch % len(order)]), count)

        # Many more rows than the table has, or chance would decide how often its largest amounts come out.
        count = min(20 * len(dataset), MOST_MATCHED)
        real, tilt = self._shares(_in_chunks(dataset.__getitem__, len(dataset))), self.network.get_buffer("tilt")
        for step in self.TILT_STEPS if self.features.blocks else ():
            ratios = (real + 4 / count) / (self._shares(drawn(count // 2)) + 4 / count)  # smoothed: no log of zero
            tilt += torch.from_numpy(step * np.log(ratios)).to(tilt)
        if self.features.numbers:
            self.features.match_amounts(drawn(count))

    def _shares(self, batches: Iterable[Matrix]) -> np.ndarray:
        starts, counts, total = np.cumsum([0, *self.features.blocks]), np.zeros(sum(self.features.blocks)), 0
        for vectors in batches:
            total += len(vectors)
            for start, chosen in zip(starts, self.features.choices(vectors), strict=False):
                np.add.at(counts, start + chosen, 1)
        return counts / total


def _in_chunks(make: Callable[[Tensor], Tensor], count: int) -> Iterable[Matrix]:
    for batch in torch.arange(count).split(CHUNK):
        with torch.no_grad():
            vectors = make(batch)
        if not vectors.isfinite().all():
            raise diverged("while sampling")
        yield vectors.cpu().numpy()
