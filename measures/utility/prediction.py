"""Train on synthetic, test on real (TSTR; Esteban, Hyland and Rätsch 2017)."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from sklearn.metrics import f1_score, r2_score, roc_auc_score, root_mean_squared_error

from ...core.encoding import Field, Matrix, Vector
from ..trees import fit_predict

MOST_CLASSES = 8  # each class costs a tree in every round

Learners = Callable[[Matrix, Vector, Matrix, Sequence[Field], int], list[np.ndarray]]
"""From training inputs, labels, test inputs, their fields and the number of classes (0 for a number) to each learner's
predictions: (rows,) for a number, and (rows, classes) probabilities for a category."""


def boosted_trees(x: Matrix, y: Vector, test_x: Matrix, fields: Sequence[Field], classes: int) -> list[np.ndarray]:
    if classes == 2:
        return [fit_predict(x, y, test_x, fields, objective="binary")[:, None] * [-1, 1] + [1, 0]]
    goal = {"objective": "multiclass", "num_class": classes} if classes else {"objective": "l2"}
    return [fit_predict(x, y, test_x, fields, **goal)]


def macro_f1(truth: Vector, predicted: Vector) -> float:
    return float(f1_score(truth, predicted, labels=np.unique(truth), average="macro"))


def prediction_scores(
    training: Matrix,
    test: Matrix,
    fields: Sequence[Field],
    target: int,
    learners: Learners = boosted_trees,
    class_metrics: Mapping[str, Callable[[Vector, Vector], float]] = {"f1": macro_f1},
    most_classes: int = MOST_CLASSES,
) -> dict[str, float]:
    """Means over the learners: `class_metrics` and AUROC for a category, its rarer levels taken as one; R2 and RMSE for
    a number. Empty where there is nothing to learn or to test."""
    field, others = fields[target], [j for j in range(len(fields)) if j != target]
    training, test = (rows[field.is_amount(rows[:, target])] for rows in (training, test))
    classes = int(np.clip(field.levels or 0, 2, most_classes)) if field.is_category else 0
    labels, truth = (np.minimum(rows[:, target], classes - 1 if classes else np.inf) for rows in (training, test))
    if not others or not len(labels) or len(present := np.unique(truth)) < 2:
        return {}

    def score(predicted: np.ndarray) -> dict[str, float]:
        if not classes:
            return {"r2": r2_score(truth, predicted), "rmse": root_mean_squared_error(truth, predicted)}
        auroc = float(np.mean([roc_auc_score(truth == level, predicted[:, int(level)]) for level in present]))
        return {name: metric(truth, predicted.argmax(1)) for name, metric in class_metrics.items()} | {"auroc": auroc}

    predictors = [fields[j] for j in others]
    scores = [score(each) for each in learners(training[:, others], labels, test[:, others], predictors, classes)]
    return {name: float(np.mean([one[name] for one in scores])) for name in scores[0]} if scores else {}
