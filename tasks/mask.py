"""In place of train and synthesize, for an imputed release: the completed real records are flagged and masked."""

from pathlib import Path

import numpy as np
import polars as pl

from ..models.release.imputed import ImputedRecords
from ..schemas.spec.imputation import ImputedRelease
from ..storage.vault.artifacts import Artifact
from ..storage.vault.candidates import write_candidate
from .stage import Run, stage


@stage
def mask(run: Run, parts: Artifact, completed: Artifact, settings: ImputedRelease) -> Artifact:
    spec, min_units = run.spec, run.spec.synthesis.min_units

    def build(folder: Path, rng: np.random.Generator) -> None:
        real, filled = (pl.concat([source.table("training"), source.table("holdout")]) for source in (parts, completed))
        method = ImputedRecords(settings, min_units, real)
        method.fit(run.dataset(filled), rng)
        write_candidate(folder, method.generate(rng), method.columns, spec, "imputation", method.notes)

    return run.drawn("mask", [parts, completed], [settings, min_units], build, [spec.output, bool(spec.loosened)])
