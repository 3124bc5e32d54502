"""Every utility measure of a file, beside a real sample (the best to hope for) and independent columns (the floor)."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ...core.columns import with_role
from ...core.dataset import Dataset
from ...core.encoding import Encoding, Matrix
from ...core.neighbours.search import Space
from ...core.streams import stream
from ...core.units import Unit, find_unit
from ...schemas.rules.formulas import Formula
from ...schemas.spec.document import Analysis
from ..gate.figures import FIGURES
from ..gate.findings import Figure, Finding
from ..gate.pooling import averaged
from ..inference.intervals import Estimate, auc
from ..trees import cross_predict
from .coverage import coverage
from .discrimination import discrimination
from .moments import moment_errors
from .prediction import prediction_scores
from .regression import Compared, Regression
from .relations import Relations
from .sample import Sample
from .tables import Tables, jackknifed

if TYPE_CHECKING:
    from ..gate.file_under_test import FileUnderTest

# Counting is cheap, trees cost more, and coverage is a neighbour search, so each gets a smaller sample.
MOST_ROWS, MOST_MODEL_ROWS, MOST_COVERAGE_ROWS = 100_000, 15_000, 2_000
WEAKEST_ASSOCIATION = 0.02
"""Where the real columns are hardly related, the loss is taken as a share of this much."""


def minimum_utility(file: "FileUnderTest") -> list[Finding]:
    def measure(fit: "FileUnderTest") -> list[Finding]:
        sample = fit.comparison.sample(fit.candidate.stacked_as_drawn)
        return [*fit.comparison.findings(sample, fit.z), *fit.comparison.relations(sample).findings(fit.z)]

    return [one._replace(estimate=Estimate(*np.clip(one.estimate, 0, 1).tolist())) for one in averaged(file, measure)]


class Comparison:
    def __init__(
        self, training: Dataset, holdout: Dataset, analysis: Analysis, seed: object, observed: Dataset | None = None
    ) -> None:
        """Both parts with the same blanks as the files to be measured: imputed, if nonresponse is declared.

        `observed` is the training part before that. Regressions are compared with it.
        """
        columns = training.columns
        self.encoding, self._columns, self._seed = Encoding.fit(training.rows, columns), columns, seed
        self._fields, names = self.encoding.fields, self.encoding.names
        self.training, self._holdout = (self.sample(part.rows, part.unit) for part in (training, holdout))
        self._tables = Tables(self.training, self._fields, holdout.rows.height, stream(seed, "pairs"))
        self._formulas = {text: Formula.parse(text) for text in analysis.regressions}
        self._observed = self.sample(observed.rows, observed.unit) if observed and self._formulas else self.training
        self.target = names.index(analysis.target) if analysis.target else len(names) - 1
        self._weight = next((names.index(name) for name in with_role(columns, "weight") if name in names), None)
        rng = stream(seed, "independent")
        shuffled = [values[rng.integers(len(values), size=len(values))] for values in self.training.rows.T]
        self._independent = Sample.of(np.column_stack(shuffled))

    def sample(self, table: pl.DataFrame, unit: Unit | None = None) -> Sample:
        """A file declares no unit, and may have other ids than the real table, so there it is found from the rows."""
        units = (unit or find_unit(table, self._columns)).numbers(table)
        order = np.argsort(stream(self._seed, table.height).permutation(table.height)[units], kind="stable")[:MOST_ROWS]
        return Sample(self.encoding.encode(table[order]), units[order])

    def findings(self, file: Sample, z: float) -> Iterator[Finding]:
        """Is each column's distribution kept, are the associations kept, and can trees detect the file?"""
        # Distances grow as a table shrinks, so all three are cut to one size.
        size = min(len(file.rows), len(self._holdout.rows), len(self._independent.rows))
        three = [table.head(size) for table in (file, self._holdout, self._independent)]
        ours, real = (self._tables.column_distances(table) for table in three[:2])
        note = f"worst column: {self._fields[(ours - real)[0].argmax()].name}"
        yield Finding("column_distance", jackknifed((ours - real).mean(axis=1), z), note=note)
        if self._tables.pairs:
            ours, real, floor = (self._tables.strong_pair_distance(table) for table in three)
            lost = jackknifed((ours - real) / np.maximum(floor - real, WEAKEST_ASSOCIATION), z)
            yield Finding("lost_association", lost)
        else:
            yield Finding("lost_association", Estimate.exactly(0), note="one column has no relations")
        yield Finding("detection_auc", self._detection(file, z))

    def relations(self, file: Sample) -> Relations:
        return Relations(self.training, file, self._fields, self._columns)

    @cached_property
    def regressions(self) -> dict[str, Regression]:
        return {
            text: Regression(formula, self._observed, self.training, self.encoding, self._columns)
            for text, formula in self._formulas.items()
        }

    def compare_regressions(self, file: Sample) -> dict[str, Compared]:
        return {text: regression.compare(file) for text, regression in self.regressions.items()}

    def figures(self, file: Sample, detection: float) -> list[Figure]:
        # A file of another size has larger or smaller weights.
        if (j := self._weight) is not None and np.nansum(file.rows[:, j]):
            file = file._replace(rows=file.rows.copy(order="K"))
            file.rows[:, j] = file.rows[:, j] * np.nanmean(self.training.rows[:, j]) / np.nanmean(file.rows[:, j])
        ours = self._against_training(file) | self._against_holdout(file.rows) | {"detection_auc": detection}
        real, floor = self._baselines
        return [
            Figure(name=name, candidate=ours[name], real_sample=real.get(name), independent=floor.get(name))
            for name in FIGURES
            if name in ours
        ]

    @cached_property
    def _baselines(self) -> list[dict[str, float]]:
        """For a real sample, which is whichever part the measure does not compare with, and for independent columns."""
        return [
            self._against_training(first)
            | self._against_holdout(second.rows)
            | {"detection_auc": self._detection(second, z=0).value}
            for first, second in ((self._holdout, self.training), (self._independent, self._independent))
        ]

    def _against_training(self, file: Sample) -> dict[str, float]:
        sample, tables = file.head(len(self._holdout.rows)), self._tables
        found = {}
        for prefix, weight in [("", None)] + [("weighted_", self._weight)] * (self._weight is not None):
            found[f"{prefix}columns"] = float(tables.column_distances(sample, weight)[0].mean())
            if tables.pairs:
                found[f"{prefix}pairs"] = float(tables.pair_distances(sample, weight)[0].mean())
        found["s_pmse_one_way"] = tables.s_pmse(file, ways=1)
        if tables.pairs:
            found["s_pmse_two_way"] = tables.s_pmse(file, ways=2)
        if coefficients := [one for each in self.compare_regressions(file).values() for one in each.coefficients]:
            found["interval_overlap"] = float(np.mean([one.overlap for one in coefficients]))
            found["least_overlap"] = min(one.overlap for one in coefficients)
            found["sign_agreement"] = float(np.mean([one.same_sign for one in coefficients]))
        logistic = discrimination(self.training, file, self._fields)
        found |= {f"logistic_{name}": value for name, value in logistic.items()}
        return found | moment_errors(self.training.rows, file.rows, self._fields)

    def _against_holdout(self, rows: Matrix) -> dict[str, float]:
        training, holdout = self.training.rows, self._holdout.rows
        size = min(len(rows), len(holdout), MOST_COVERAGE_ROWS)
        found = {"coverage": coverage(holdout[:size], rows[:size], Space(training, self._fields))}
        fitted_on = rows[: min(len(training), MOST_MODEL_ROWS)]
        return found | prediction_scores(fitted_on, holdout[:MOST_MODEL_ROWS], self._fields, self.target)

    def _detection(self, file: Sample, z: float) -> Estimate:
        """A classifier two-sample test (Lopez-Paz and Oquab 2017), against the holdout."""
        size, real = min(len(file.rows), len(self._holdout.rows), MOST_MODEL_ROWS), self._holdout
        rng = stream(self._seed, "detection")
        # A household stays in one fold, or the trees would know a row by its relatives.
        folds = np.concatenate([(rng.random(units.max() + 1) < 0.5)[units[:size]] for _, units in (real, file)])
        rows, labels = np.vstack([real.rows[:size], file.rows[:size]]), np.repeat([0, 1], size)
        scores = cross_predict(rows, labels, folds, self._fields)
        return auc(scores[size:], scores[:size], file.units[:size], real.units[:size], z)
