"""In place of train and synthesize, for an imputed release: the completed real records are flagged and masked."""

from pathlib import Path

import numpy as np
import polars as pl

from ..models.release.imputed import make_imputed_release
from ..schemas.spec.imputation import ImputedRelease
from ..storage.vault.artifacts import Artifact
from ..storage.vault.candidates import write_candidate
from .stage import Run, stage


@stage
def mask(run: Run, parts: Artifact, completed: Artifact, settings: ImputedRelease) -> Artifact:
    spec, min_units = run.spec, run.spec.synthesis.min_units
    formats, is_loosened = list[str](spec.output.formats), bool(spec.loosened)

    def build(folder: Path, rng: np.random.Generator) -> None:
        real, filled = (pl.concat([source.table("training"), source.table("holdout")]) for source in (parts, completed))
        file = make_imputed_release(real, filled, spec.columns, settings, min_units, rng)
        write_candidate(folder, file.candidate, file.columns, formats, "imputation", file.notes, is_loosened)

    return run.drawn("mask", [parts, completed], [settings, min_units], build, [formats, is_loosened])
