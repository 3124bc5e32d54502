"""How close imputed values come to hidden ones."""

from collections.abc import Sequence

import numpy as np

from ...core.encoding import Field, Vector
from ...schemas.spec.imputation import Attempt, ImputerScore, ImputerTrial, Puzzle, TrialRun

SHAPE_WEIGHT = 0.01
"""Ten points of shape error count as much as a tenth of the column mean's error."""


def judge_trial(run: TrialRun) -> ImputerTrial:
    """The scores, and the best of the methods that the spec lists."""
    if run.puzzle is None:
        return ImputerTrial(mechanism="none", rate=0, scores=[], best=run.methods[0])
    scores = [score_imputer(run.puzzle, attempt) for attempt in run.attempts]
    floor = next(score for score in scores if score.method == "mean")
    return ImputerTrial(
        mechanism=run.puzzle.mechanism,
        rate=run.puzzle.rate,
        scores=scores,
        best=run.methods[pick_best(scores[: len(run.methods)], floor)],
        columns=[field.name for field, cells in zip(run.puzzle.fields, run.puzzle.hidden.T, strict=True) if any(cells)],
    )


def score_imputer(puzzle: Puzzle, attempt: Attempt) -> ImputerScore:
    """Accuracy is judged on the best guesses, and shape on the draws."""
    truth, hidden, fields, (method, guesses, draws) = puzzle.truth, puzzle.hidden, puzzle.fields, attempt
    is_category = np.array([field.is_category for field in fields])
    span = np.nanmax(truth, axis=0) - np.nanmin(truth, axis=0)
    errors = (guesses - truth) / np.where(span > 0, span, 1)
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


def pick_best(scores: Sequence[ImputerScore], floor: ImputerScore) -> int:
    """The position of the method with the least error relative to the column mean's, with shape counted too."""

    def loss(score: ImputerScore) -> float:
        pairs = [(score.rmse, floor.rmse), (score.wrong, floor.wrong)]
        ratios = [own / least for own, least in pairs if own is not None and least]
        return sum(ratios) / max(1, len(ratios)) + SHAPE_WEIGHT * score.shape

    return min(range(len(scores)), key=lambda position: loss(scores[position]))


def _distance(first: Vector, second: Vector, field: Field) -> float:
    values, codes = np.unique(np.concatenate([first, second]), return_inverse=True)
    gaps = np.bincount(codes, np.repeat([1 / len(first), -1 / len(second)], [len(first), len(second)]), len(values))
    return float(np.abs(gaps).sum() / 2 if field.is_category else np.abs(gaps.cumsum()).max())
