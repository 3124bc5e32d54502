"""What all synthesis shares: pre-treatment, a structure, a synthesizer within it, and post-processing."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from ...core.columns import check_names, modelled
from ...core.dataset import Dataset
from ...core.errors import InputError
from ...core.parallel import Progress, quietly
from ...schemas.rules.formulas import Formula
from ...schemas.spec.section import Method
from ...schemas.spec.synthesis import Synthesis
from ..synthesis.flat import Flat
from ..synthesis.households import Households
from ..synthesis.pretreatment import PreTreatment, RareValueTreatment
from ..synthesizers.declared import Declared
from .base import ReleaseMethod

FEWEST_UNITS = 100
"""With fewer, `min_units` leaves little of any column."""


class Synthesized(ReleaseMethod):
    pretreatment: ClassVar[type[PreTreatment]] = RareValueTreatment

    def __init__(self, synthesizer: Method, settings: Synthesis, formulas: Sequence[Formula] = ()) -> None:
        self._synthesizer, self._settings, self._formulas = synthesizer, settings, formulas

    @property
    def notes(self) -> list[str]:
        replaced = [name for name, column in self.columns.items() if column.identifies and not column.drop]
        notes = [f"{name}: an identifier, replaced by serial numbers." for name in replaced]
        return notes + self._treatment_notes + self._structure.notes + self._postprocessing.notes

    def fit(self, dataset: Dataset, rng: np.random.Generator, progress: Progress = quietly) -> None:
        treating, fitting = rng.spawn(2)
        rows = self._prepare(dataset).apply(treating)
        del dataset  # a long table must make room for the synthesizer
        self._structure.fit(rows, fitting, progress)

    def save(self, folder: Path) -> None:
        for name, synthesizer in self._structure.by_folder.items():
            (folder / name).mkdir(exist_ok=True)
            synthesizer.save(folder / name)

    def restore(self, dataset: Dataset, folder: Path) -> None:
        """Takes the place of `fit`. Pre-treatment is quick, so it is learnt again from the same dataset."""
        self._prepare(dataset)
        for name, synthesizer in self._structure.by_folder.items():
            synthesizer.restore(folder / name)

    def _prepare(self, dataset: Dataset) -> PreTreatment:
        check_names(dataset.rows.columns)
        if not modelled(dataset.columns):
            raise InputError("Every column is an identifier or dropped, so nothing is left to synthesize.")
        if problems := list(self._settings.problems(dataset.columns)):
            raise InputError(*problems)
        dataset.require_units(FEWEST_UNITS)
        treatment = self.pretreatment(dataset, self._settings.min_units, self._settings.strata, self._kept(dataset))
        self.columns, self._encoding, self._treatment_notes = dataset.columns, treatment.encoding, treatment.notes
        self._working, self._layout, self._postprocessing = (
            treatment.working,
            treatment.layout,
            treatment.postprocessing(),
        )
        self._strata = [self._working.names.index(name) for name in self._settings.strata]
        filters = {name: column.skip_rule.columns for name, column in self.columns.items() if column.skip_rule}
        declared = self._working.rewrite(self._formulas)._replace(filters=filters)
        self._structure = self._structured(dataset, treatment, declared)
        return treatment

    def _kept(self, dataset: Dataset) -> list[str]:
        """The columns of which the file keeps any real cell."""
        return []

    @abstractmethod
    def _structured(self, dataset: Dataset, treatment: PreTreatment, declared: Declared) -> Flat | Households:
        """The synthesizer, in the structure that this kind of file needs."""
