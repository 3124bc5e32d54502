"""Propensity-score utility (Woo et al. 2009; Snoke et al. 2018): a main-effects logistic regression and its pMSE.

Sano and Minami read an accuracy near 0.5 as low risk. A verbatim copy scores exactly that, so here it measures
utility: it is reported, and never clears a release.
"""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from ...core.encoding import Field, Mask, Matrix, Vector
from .sample import Sample

MOST_ROWS = 10_000  # on each side, which bounds the time
MOST_INDICATORS = 160  # a Newton step costs the square of the columns
FOLDS = 3  # few, since each is another fit


def discrimination(real: Sample, synthetic: Sample, fields: Sequence[Field]) -> dict[str, float]:
    """In-sample `accuracy`, `recall`, `precision` and `f`, with real as the positive class; `accuracy_cv`, which is
    cross-validated by unit; and `pmse` with `s_pmse`, its ratio to the null expectation on `df` degrees of freedom.

    A long table is cut to a fixed sample. What is undefined is left out.
    """
    if not len(real.rows) or not len(synthetic.rows):
        return {}
    rng = np.random.default_rng(0)
    real, synthetic = _subsample(real), _subsample(synthetic)
    design = _design(np.vstack([real.rows, synthetic.rows]), fields)
    count, df = design.shape
    is_real = np.arange(count) < len(real.rows)
    share = len(real.rows) / count
    propensity = _propensity(design, is_real, design)
    pmse = float(np.mean((propensity - share) ** 2))
    # The threshold is the real share: the paper's 0.5 for files of equal length.
    predicted_real = propensity > share - 1e-9
    true_positives = float((predicted_real & is_real).sum())
    scores = {
        "accuracy": float(np.mean(predicted_real == is_real)),
        "recall": true_positives / len(real.rows),
        "f": 2 * true_positives / float(len(real.rows) + predicted_real.sum()),
        "pmse": pmse,
        "df": float(df),
    }
    if predicted_real.any():
        scores["precision"] = true_positives / float(predicted_real.sum())
    if df:
        scores["s_pmse"] = pmse / (df * (1 - share) * share**2 / count)
    units = [np.unique(sample.units, return_inverse=True)[1] for sample in (real, synthetic)]
    if min(part.max() + 1 for part in units) >= FOLDS:
        folds = np.concatenate([rng.permutation(part.max() + 1)[part] % FOLDS for part in units])
        for fold in range(FOLDS):
            held = folds == fold
            predicted_real[held] = _propensity(design[~held], is_real[~held], design[held]) > share - 1e-9
        scores["accuracy_cv"] = float(np.mean(predicted_real == is_real))
    return scores


def _subsample(sample: Sample) -> Sample:
    if len(sample.rows) <= MOST_ROWS:
        return sample
    chosen = np.random.default_rng(0).choice(len(sample.rows), MOST_ROWS, replace=False)
    return Sample(sample.rows[chosen], sample.units[chosen])


def _design(rows: Matrix, fields: Sequence[Field]) -> Matrix:
    """Orthonormal columns that span the main effects, so that their number is the degrees of freedom."""
    amounts, indicators = [], []
    for values, field in zip(rows.T, fields, strict=True):
        is_coded = np.ones(len(values), dtype=bool) if field.is_category else ~field.is_amount(values)
        if not is_coded.all() and np.ptp(values[~is_coded]) > 0:
            amounts.append(np.where(is_coded, 0, values - values[~is_coded].mean()))
        labels = np.nan_to_num(values, nan=np.inf)
        levels, counts = np.unique(labels[is_coded], return_counts=True)
        indicators += [(count, labels, level) for level, count in zip(levels, counts, strict=True) if count < len(rows)]
    commonest = sorted(indicators, key=lambda indicator: -indicator[0])[:MOST_INDICATORS]
    columns = np.array(amounts + [labels == level for _, labels, level in commonest], dtype=float)
    if not len(columns):
        return np.empty((len(rows), 0))
    columns = (columns - columns.mean(axis=1, keepdims=True)) / columns.std(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(columns @ columns.T / len(rows))
    is_free = variances > 1e-11 * variances[-1]
    return columns.T @ (axes[:, is_free] / np.sqrt(variances[is_free]))


def _propensity(design: Matrix, is_real: Mask, scored: Matrix) -> Vector:
    if not design.shape[1]:
        return np.full(len(scored), is_real.mean())
    # A weak ridge penalty keeps the fit finite where a level occurs in one file only.
    # Scaling the inputs sets its strength, for which scikit-learn's versions have different parameters.
    design, scored = design * 1e5**0.5, scored * 1e5**0.5
    model = LogisticRegression(solver="newton-cholesky", tol=1e-8, max_iter=25)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(design, is_real).predict_proba(scored)[:, 1]
