"""Every utility measure of a file, beside a real sample (the best to hope for) and independent columns (the floor)."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl

from ...core.columns import Columns, with_role
from ...core.encoding import Encoding, Indices, Matrix
from ...core.neighbours.search import Space
from ...core.streams import stream
from ...core.units import number_units
from ...schemas.rules.formulas import Formula
from ...schemas.spec.document import Analysis
from ..gate.catalogue import FIGURES
from ..gate.findings import Figure, Finding
from ..inference.intervals import Estimate, auc
from ..trees import cross_predict
from .coverage import coverage
from .discrimination import discrimination
from .moments import moment_errors
from .prediction import prediction_scores
from .regression import Coefficient, compare_coefficients
from .sample import Sample
from .tables import Tables, jackknifed

MOST_ROWS = 100_000
MOST_MODEL_ROWS = 15_000
MOST_COVERAGE_ROWS = 2_000
WEAKEST_ASSOCIATION = 0.02
"""Where the real columns are hardly related, the loss is taken as a share of this much."""


class Comparison:
    def __init__(
        self, training: pl.DataFrame, holdout: pl.DataFrame, columns: Columns, analysis: Analysis, seed: object
    ) -> None:
        """Both parts with the same blanks as the files to be measured: imputed, if nonresponse is declared."""
        self.encoding, self._columns, self._seed = Encoding.fit(training, columns), columns, seed
        self._fields, names = self.encoding.fields, self.encoding.names
        self._parts = self.sample(training), self.sample(holdout)
        self.training, self._holdout = (part.rows for part in self._parts)
        self._tables = Tables(self._parts[0], self._fields, stream(seed, "pairs"))
        self._formulas = {text: Formula.parse(text) for text in analysis.regressions}
        self.target = names.index(analysis.target) if analysis.target else len(names) - 1
        self._weight = next((names.index(name) for name in with_role(columns, "weight") if name in names), None)
        rng = stream(seed, "independent")
        self._independent: Matrix = np.column_stack(
            [values[rng.integers(len(values), size=len(values))] for values in self.training.T]
        )

    def sample(self, table: pl.DataFrame) -> Sample:
        units = number_units(table, self._columns)
        order = np.argsort(stream(self._seed, table.height).permutation(table.height)[units], kind="stable")[:MOST_ROWS]
        return Sample(self.encoding.encode(table[order]), units[order])

    def findings(self, file: Sample, z: float) -> Iterator[Finding]:
        """The floor: is each column's shape kept, are the relations kept, and can trees spot the file?"""
        # Distances grow as a table shrinks, so all three are cut to one size.
        size = min(len(file.rows), len(self._holdout), len(self._independent))
        three = [table.head(size) for table in (file, self._parts[1], Sample.of(self._independent))]
        ours, real = (self._tables.column_distances(table) for table in three[:2])
        note = f"worst column: {self._fields[(ours - real)[0].argmax()].name}"
        yield Finding("column_distance", jackknifed((ours - real).mean(axis=1), z).as_share(), note=note)
        if self._tables.pairs:
            ours, real, floor = (self._tables.pair_distances(table)[1].mean(axis=1) for table in three)
            lost = jackknifed((ours - real) / np.maximum(floor - real, WEAKEST_ASSOCIATION), z).as_share()
            yield Finding("lost_association", lost)
        else:
            yield Finding("lost_association", Estimate.exactly(0), note="one column has no relations")
        yield Finding("detection_auc", self._detection(file, z))

    def figures(self, rows: Matrix, detection: float, units: Indices | None = None) -> list[Figure]:
        if (j := self._weight) is not None and np.nansum(
            rows[:, j]
        ):  # a file of another size has larger or smaller weights
            rows = np.where(
                np.arange(rows.shape[1]) == j, rows * np.nanmean(self.training[:, j]) / np.nanmean(rows[:, j]), rows
            )
        ours = self._against_training(Sample.of(rows, units)) | self._against_holdout(rows)
        ours["detection_auc"] = detection
        real, floor = self._yardsticks
        return [
            Figure(name=name, candidate=ours[name], real_sample=real.get(name), independent=floor.get(name))
            for name in FIGURES
            if name in ours
        ]

    def coefficients(self, rows: Matrix, units: Indices | None = None) -> dict[str, list[Coefficient]]:
        return {
            text: compare_coefficients(formula, self.training, rows, self.encoding, self._parts[0].units, units)
            for text, formula in self._formulas.items()
        }

    @cached_property
    def _yardsticks(self) -> list[dict[str, float]]:
        """The real sample is whichever part the measure does not compare with."""

        def measure(files: tuple[Sample, Sample]) -> dict[str, float]:
            detection = {"detection_auc": self._detection(files[1], z=0).value}
            return self._against_training(files[0]) | self._against_holdout(files[1].rows) | detection

        floor = Sample.of(self._independent)
        return [measure((self._parts[1], self._parts[0])), measure((floor, floor))]

    def _against_training(self, file: Sample) -> dict[str, float]:
        rows, sample, tables = file.rows, file.head(len(self._holdout)), self._tables
        found = {}
        for prefix, weight in [("", None)] + [("weighted_", self._weight)] * (self._weight is not None):
            found[f"{prefix}columns"] = float(tables.column_distances(sample, weight)[0].mean())
            if tables.pairs:
                found[f"{prefix}pairs"] = float(tables.pair_distances(sample, weight)[0][0].mean())
        found["s_pmse_one_way"] = tables.s_pmse(file, ways=1)
        if tables.pairs:
            found["s_pmse_two_way"] = tables.s_pmse(file, ways=2)
        if coefficients := [one for several in self.coefficients(*file).values() for one in several]:
            found["interval_overlap"] = float(np.mean([one.overlap for one in coefficients]))
            found["sign_agreement"] = float(np.mean([one.same_sign for one in coefficients]))
        logistic = discrimination(self.training, rows, self._fields, self._parts[0].units, file.units)
        found |= {f"logistic_{name}": value for name, value in logistic.items() if name != "df"}
        moments = moment_errors(self.training, rows, self._fields)
        return found | {name: value for name, value in moments.items() if not name.endswith("_dropped")}

    def _against_holdout(self, rows: Matrix) -> dict[str, float]:
        size = min(len(rows), len(self._holdout), MOST_COVERAGE_ROWS)
        found = {"coverage": coverage(self._holdout[:size], rows[:size], Space(self.training, self._fields))}
        fitted_on = rows[: min(len(self.training), MOST_MODEL_ROWS)]
        return found | prediction_scores(fitted_on, self._holdout[:MOST_MODEL_ROWS], self._fields, self.target)

    def _detection(self, file: Sample, z: float) -> Estimate:
        size, real = min(len(file.rows), len(self._holdout), MOST_MODEL_ROWS), self._parts[1]
        rng = stream(self._seed, "detection")
        # A household stays in one fold, or the trees would know a row by its relatives.
        folds = np.concatenate([(rng.random(units.max() + 1) < 0.5)[units[:size]] for _, units in (real, file)])
        rows, labels = np.vstack([real.rows[:size], file.rows[:size]]), np.repeat([0, 1], size)
        scores = cross_predict(rows, labels, folds, self._fields)
        return auc(scores[size:], scores[:size], file.units[:size], real.units[:size], z)
