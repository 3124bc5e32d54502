"""Train on synthetic, test on real."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import f1_score, r2_score, roc_auc_score, root_mean_squared_error

from ...core.encoding import Field, Matrix
from ..trees import fit_predict

MOST_CLASSES = 8


def prediction_scores(training: Matrix, test: Matrix, fields: Sequence[Field], target: int) -> dict[str, float]:
    """Macro F1 and AUROC for a category, its rarer levels taken as one; R2 and RMSE for a number."""
    field, others = fields[target], [j for j in range(len(fields)) if j != target]
    training, test = (rows[field.is_amount(rows[:, target])] for rows in (training, test))
    if not others or not len(training) or len(np.unique(test[:, target])) < 2:
        return {}

    def predict(labels: np.ndarray, **goal: object) -> np.ndarray:
        return fit_predict(training[:, others], labels, test[:, others], [fields[j] for j in others], **goal)

    if not field.is_category:
        truth, guess = test[:, target], predict(training[:, target], objective="l2")
        return {"r2": float(r2_score(truth, guess)), "rmse": float(root_mean_squared_error(truth, guess))}
    classes = int(np.clip(field.levels or 0, 2, MOST_CLASSES))
    labels, truth = (np.minimum(rows[:, target], classes - 1).astype(int) for rows in (training, test))
    if classes == 2:
        chances = predict(labels, objective="binary")[:, None] * [-1, 1] + [1, 0]
    else:
        chances = predict(labels, objective="multiclass", num_class=classes)
    present = np.unique(truth)
    if len(present) < 2:
        return {}
    return {
        "f1": float(f1_score(truth, chances.argmax(axis=1), labels=present, average="macro")),
        "auroc": float(np.mean([roc_auc_score(truth == level, chances[:, level]) for level in present])),
    }
