"""How close imputed values come to hidden ones."""

import numpy as np

from ...core.encoding import Field, Vector
from ...schemas.imputer_trial import AmputedData, ImputedValues, ImputerScore, ImputerTrial, TrialRun
from .tables import distance

SHAPE_WEIGHT = 0.01
"""Ten points of shape error count as much as a tenth of the column mean's error."""


def judge_trial(run: TrialRun) -> ImputerTrial:
    """The scores, and the best of the methods that the spec lists."""
    methods, amputed, imputations = run
    if amputed is None:
        return ImputerTrial(mechanism="none", rate=0, scores=[], best=methods[0])
    scores = [score_imputer(amputed, imputed) for imputed in imputations]
    baseline = next(score for score in scores if score.method == "mean")
    best = methods[min(range(len(methods)), key=lambda position: _loss(scores[position], baseline))]
    columns = [field.name for field, cells in zip(amputed.fields, amputed.cells.T, strict=True) if cells.any()]
    return ImputerTrial(mechanism=amputed.mechanism, rate=amputed.rate, scores=scores, best=best, columns=columns)


def score_imputer(amputed: AmputedData, imputed: ImputedValues) -> ImputerScore:
    """Accuracy is judged on the point predictions, and shape on the draws."""
    truth, hidden, fields, (method, predictions, draws) = amputed.truth, amputed.cells, amputed.fields, imputed
    is_category = np.array([field.is_category for field in fields])
    span = np.nanmax(truth, axis=0) - np.nanmin(truth, axis=0)
    errors = (predictions - truth) / np.where(span > 0, span, 1)
    numbers, levels = errors[hidden & ~is_category], errors[hidden & is_category]
    shapes = [
        _distance(truth[hidden[:, j], j], draws[hidden[:, j], j], fields[j]) for j in np.flatnonzero(hidden.any(axis=0))
    ]
    return ImputerScore(
        method=str(method),
        rmse=float(np.sqrt(np.mean(numbers**2))) if len(numbers) else None,
        wrong=float(np.mean(levels != 0)) if len(levels) else None,
        shape=100 * float(np.mean(shapes)),
    )


def _loss(score: ImputerScore, baseline: ImputerScore) -> float:
    """The error relative to the column mean's, with shape counted too."""
    pairs = [(score.rmse, baseline.rmse), (score.wrong, baseline.wrong)]
    ratios = [own / reference for own, reference in pairs if own is not None and reference]
    return sum(ratios) / max(1, len(ratios)) + SHAPE_WEIGHT * score.shape


def _distance(first: Vector, second: Vector, field: Field) -> float:
    """Total variation distance for a category, and the Kolmogorov-Smirnov statistic for a number."""
    _, codes = np.unique(np.concatenate([first, second]), return_inverse=True)
    signed_shares = np.repeat([1 / len(first), -1 / len(second)], [len(first), len(second)])
    return float(distance(np.bincount(codes, signed_shares), not field.is_category))
