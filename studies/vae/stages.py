"""The stages of the VAE study. As in the paper, models see all rows, unprotected, so nothing here leaves the vault."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import t as student
from sklearn.linear_model import LogisticRegression

from ...core.columns import modelled
from ...core.encoding import Encoding, Matrix
from ...core.errors import InputError
from ...core.streams import stream
from ...measures.utility.discrimination import discrimination
from ...measures.utility.moments import moment_errors
from ...measures.utility.regression import compare_coefficients
from ...measures.utility.sample import Sample
from ...models.synthesis.moment_matching import match_moments
from ...models.synthesizers import find_synthesizer
from ...reports.progress import progress_bar
from ...schemas.rules.formulas import Formula
from ...schemas.spec.section import Method
from ...storage.tables import open_table
from ...storage.vault.artifacts import Artifact, obtain
from ...storage.vault.hashes import file_digest
from ...storage.vault.home import Home
from ...tasks.stage import stage
from ..exhibits import Results, Study, write_study
from .report import INTRODUCTION, TITLE, exhibits

PAPER_REGRESSION = Formula.parse("D320101 ~ A1302 + C2108 + F2201 + F2211 + F2221")
PAPER_SHAPE = (1741, 125)
FEWEST_ROWS = 20  # one batch of the paper's VAE


@dataclass(frozen=True)
class NumericTable:
    digest: str
    encoding: Encoding
    rows: Matrix
    formula: Formula | None


@stage
def read_numbers(data: Path, regression: str | None) -> NumericTable:
    table, columns = open_table(data)
    names = [name for name in modelled(columns) if columns[name].is_number]
    if len(names) < 2 or table.height < FEWEST_ROWS:
        raise InputError(f"{data.name}: this study needs at least two numeric columns and {FEWEST_ROWS} rows.")
    try:
        formula = Formula.parse(regression) if regression else PAPER_REGRESSION
    except ValueError as error:
        raise InputError(f"--regression: {error}.") from None
    unknown = [name for name in formula.columns if name not in names]
    if unknown and regression:
        raise InputError(f"--regression: {unknown[0]} is not a numeric column of {data.name}.")
    if any(len(term) > 1 or term[0].function for term in [(formula.response,), *formula.terms]):
        raise InputError("--regression: this study fits plain sums, as the paper does. Write y ~ a + b.")
    encoding = Encoding.fit(table.select(names), columns)
    return NumericTable(file_digest(data), encoding, encoding.encode(table), None if unknown else formula)


@stage
def synthesize(home: Home, numbers: NumericTable, method: Method, outputs: list[str], seed: int) -> Artifact:
    """One fit, and a file for each of `outputs`: reconstructed, generated or calibrated."""

    def build(folder: Path) -> None:
        kind, settings = find_synthesizer(method)
        real, fields, rng = numbers.rows, numbers.encoding.fields, stream(seed, "study", str(method))
        model = kind(fields, settings)
        with progress_bar(f"Training {method}") as progress:
            model.fit(real, rng, progress)
        generated = model.sample(len(real), rng)
        makers = {
            "generated": lambda: generated,
            "reconstructed": lambda: model.reconstruct(real, rng),
            "calibrated": lambda: match_moments(generated, real, fields),
        }
        for output in outputs:
            np.save(folder / f"{output}.npy", makers[output](), allow_pickle=False)

    return obtain(home, "study-vae", [numbers.digest, method, outputs, seed], build)


@stage
def measure(numbers: NumericTable, made: Artifact, method: str, k: int | None) -> Results:
    results = []
    for path in sorted(made.folder.glob("*.npy"), reverse=True):
        real, rows, fields = numbers.rows, np.load(path, allow_pickle=False), numbers.encoding.fields
        logistic, unscaled = discrimination(Sample.of(real), Sample.of(rows), fields), _unscaled_accuracy(real, rows)
        figures = moment_errors(real, rows, fields) | logistic | _regress(numbers, rows)
        results.append({"method": method, "k": k, "output": path.stem, "accuracy_unscaled": unscaled} | figures)
    return results


@stage
def report(home: Home, numbers: NumericTable, results: Results) -> Study:
    results = [{"method": "original", "k": None, "output": "original"} | _regress(numbers, numbers.rows), *results]
    is_papers_data = numbers.rows.shape == PAPER_SHAPE and set(PAPER_REGRESSION.columns) <= set(numbers.encoding.names)
    shown = exhibits(results, is_papers_data, numbers.formula == PAPER_REGRESSION)
    return write_study(home, "vae", TITLE, INTRODUCTION.format(numbers=numbers.rows.shape[1]), shown, results)


def _unscaled_accuracy(real: Matrix, synthetic: Matrix) -> float:
    """scikit-learn's default fit on raw values. On skewed data it does not converge, and so may explain Table 3."""
    rows, is_real = np.nan_to_num(np.vstack([real, synthetic])), np.arange(len(real) + len(synthetic)) < len(real)
    return float(LogisticRegression().fit(rows, is_real).score(rows, is_real))


def _regress(numbers: NumericTable, rows: Matrix) -> dict[str, Any]:
    formula, encoding, real = numbers.formula, numbers.encoding, Sample.of(numbers.rows)
    if not formula or not (compared := compare_coefficients(formula, real, Sample.of(rows), encoding)):
        return {"coefficients": {}}
    used = [encoding.names.index(name) for name in formula.columns]
    complete = rows[np.all([encoding.fields[j].is_amount(rows[:, j]) for j in used], axis=0)][:, used]
    response, design = complete[:, 0], np.column_stack([np.ones(len(complete)), complete[:, 1:]])
    residuals = response - design @ np.linalg.lstsq(design, response)[0]
    df, coefficients = len(design) - design.shape[1], {}
    for one in compared:
        estimate, _, high = one.synthetic
        statistic = abs(estimate) / (high - estimate) * student.ppf(0.975, df)
        coefficients[one.term] = {"estimate": estimate, "p": float(2 * student.sf(statistic, df))}
    return {
        "coefficients": coefficients,
        "r2": float(1 - residuals.var() / response.var()) if response.var() else None,
        "signs": sum(one.same_sign for one in compared),
        "overlap": float(np.mean([one.overlap for one in compared])),
    }
