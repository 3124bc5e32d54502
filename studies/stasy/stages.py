"""The stages of the STaSy study. Its models are unprotected, so nothing here leaves the vault."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...core.encoding import Encoding, Field, Matrix
from ...core.errors import InputError, SynthgateError
from ...core.neighbours.search import Space
from ...core.streams import stream
from ...measures.utility.coverage import coverage
from ...models.synthesizers.stasy import Stasy, StasySettings
from ...reports.progress import progress_bar
from ...schemas.spec.section import did_you_mean
from ...storage.tables import open_table
from ...storage.vault.artifacts import Artifact, obtain
from ...storage.vault.hashes import digest, file_digest
from ...storage.vault.home import Home
from ...tasks.stage import stage
from ..exhibits import Results, Study, write_study
from .efficacy import efficacy
from .report import INTRODUCTION, TITLE, Published, exhibits, find_published

FEWEST_ROWS = 100  # leaves 20 test rows
LIKELIHOOD_ROWS = 200  # each costs an ODE, and only their median is shown

Settings = dict[str, Any]


@dataclass(frozen=True)
class TrainTest:
    name: str
    digest: str
    fields: list[Field]
    training: Matrix
    test: Matrix
    target: int
    published: Published | None


@stage
def split_table(data: Path, target: str | None, seed: int) -> TrainTest:
    table, columns = open_table(data)
    encoding = Encoding.fit(table, columns)
    if len(encoding.names) < 2 or table.height < FEWEST_ROWS:
        raise InputError(f"{data.name}: this study needs at least two columns and {FEWEST_ROWS} rows.")
    published = find_published(encoding.names)
    target = target or (published.target if published else encoding.names[-1])
    if target not in encoding.names:
        hint = did_you_mean(target, encoding.names)
        raise InputError(f"--target: {data.name} has no column {target} to predict.{hint}")
    test, training = np.split(stream(seed, "split").permutation(encoding.encode(table)), [table.height // 5])
    published = published if published and published.target == target else None
    key = digest([file_digest(data), target, seed])
    return TrainTest(data.stem, key, encoding.fields, training, test, encoding.names.index(target), published)


@stage
def score_real_rows(split: TrainTest) -> dict[str, float]:
    return _scores(split, split.training)


@stage
def train(home: Home, split: TrainTest, settings: Settings, repeat: int) -> Artifact:
    def build(folder: Path) -> None:
        # Variants share their random stream, so that they differ by their settings and little else.
        model = Stasy(split.fields, StasySettings.parse(settings, "study"))
        with progress_bar(f"Training on {split.name}") as progress:
            model.fit(split.training, stream(split.digest, repeat, "train"), progress)
        model.save(folder)

    return obtain(home, "study-stasy", [split.digest, StasySettings.parse(settings, "study"), repeat], build)


@stage
def sample_and_score(home: Home, split: TrainTest, trained: Artifact, settings: Settings, repeat: int) -> Artifact:
    """`settings` may differ from the trained model's in how it is fine-tuned and sampled."""
    checked = StasySettings.parse(settings, "study")

    def build(folder: Path) -> None:
        tuning, drawing, probing = stream(split.digest, repeat, "sample").spawn(3)
        model = Stasy(split.fields, checked)
        model.restore(trained.folder)
        scores: dict[str, float] = {}
        with suppress(SynthgateError):  # an undertrained variant's ODE can diverge, which should not cost the others
            model.fine_tune(split.training, tuning)
            start = time.process_time()
            rows = model.sample(len(split.training), drawing)
            scores |= {"seconds": time.process_time() - start} | _scores(split, rows)
            if checked.sampler == "ode":
                likelihoods = model.log_likelihood(split.test[:LIKELIHOOD_ROWS], probing)
                scores["log_likelihood"] = float(np.median(likelihoods))
        (folder / "scores.json").write_text(json.dumps(scores))

    return obtain(home, "study-stasy", [split.digest, trained, checked, repeat], build)


def stored_scores(scored: Artifact) -> dict[str, float]:
    return json.loads((scored.folder / "scores.json").read_text())


@stage
def report(
    home: Home, splits: list[TrainTest], results: Results, hidden: Sequence[int], steps: int, repeats: int
) -> Study:
    opening = INTRODUCTION.format(hidden=", ".join(map(str, hidden)), steps=steps, repeats=repeats)
    shown = exhibits(results, {split.name: split.published for split in splits})
    return write_study(home, "stasy", TITLE, opening, shown, results)


def _scores(split: TrainTest, rows: Matrix) -> dict[str, float]:
    covered = coverage(split.test, rows[: len(split.test)], Space(split.training, split.fields))
    return efficacy(rows, split.test, split.fields, split.target) | {"coverage": covered}
