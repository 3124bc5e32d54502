"""The STaSy paper's train-on-synthetic scores: the mean over a panel of ordinary learners, tested on real rows.

The paper searches a grid for each learner. Here they have fixed, small settings, and LightGBM stands in for XGBoost.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, r2_score, roc_auc_score, root_mean_squared_error
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from ...core.encoding import Field, Matrix, Vector

MOST_LEVELS = 50
FOREST: dict[str, Any] = {
    "n_estimators": 30,
    "max_features": "sqrt",
    "max_samples": 0.5,
    "min_samples_leaf": 2,
    "random_state": 0,
}
NETWORK: dict[str, Any] = {"hidden_layer_sizes": (64,), "learning_rate_init": 5e-3, "max_iter": 25, "random_state": 0}
BOOSTING: dict[str, Any] = {"n_jobs": 1, "deterministic": True, "force_row_wise": True, "verbose": -1}


def efficacy(training: Matrix, test: Matrix, fields: Sequence[Field], target: int) -> dict[str, float]:
    """`f1`, `weighted_f1` and `auroc` for a category, `r2` and `rmse` for a number. Empty if a side has no target.

    F1 is that of the rarer class where there are two, and the macro average otherwise.
    """
    training, test = (rows[fields[target].is_amount(rows[:, target])] for rows in (training, test))
    labels, truth = training[:, target], test[:, target]
    if len(labels) < 2 or len(np.unique(truth)) < 2:
        return {}
    levels = [j for j, field in enumerate(fields) if j != target and field.is_category]
    numbers = [j for j, field in enumerate(fields) if j != target and not field.is_category]
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", max_categories=MOST_LEVELS, sparse_output=False), levels),
        (make_pipeline(SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler()), numbers),
    )
    with warnings.catch_warnings(action="ignore"):  # the networks stop before they converge, on purpose
        inputs, asked = np.asarray(columns.fit_transform(training)), np.asarray(columns.transform(test))
        scores = (_classify if fields[target].is_category else _regress)(inputs, labels, asked, truth)
    return {name: float(np.mean([one[name] for one in scores])) for name in scores[0]}


def weighted_f1(truth: Vector, guess: Vector) -> float:
    """The paper's own, which favours rare classes. scikit-learn's "weighted" favours common ones."""
    classes, counts = np.unique(truth, return_counts=True)
    by_class = np.array([f1_score(truth == level, guess == level) for level in classes])
    return float(np.sum(by_class * (1 - counts / len(truth))) / (len(classes) - 1))


def _classify(inputs: Matrix, labels: Vector, asked: Matrix, truth: Vector) -> list[dict[str, float]]:
    classes, counts = np.unique(truth, return_counts=True)
    panel: list[Any] = [
        DecisionTreeClassifier(max_depth=8, random_state=0),
        MLPClassifier(**NETWORK),
        RandomForestClassifier(**FOREST),
        LGBMClassifier(**BOOSTING),
    ]
    if len(classes) == 2:
        panel += [AdaBoostClassifier(n_estimators=25, random_state=0), LogisticRegression()]
    scores = []
    for learner in panel if len(np.unique(labels)) > 1 else [DummyClassifier()]:
        chances = np.asarray(learner.fit(inputs, labels).predict_proba(asked))
        learnt = np.unique(labels)
        guess, judged = learnt[chances.argmax(axis=1)], classes[[counts.argmin()]] if len(classes) == 2 else classes
        areas = [roc_auc_score(truth == level, chances[:, learnt == level].sum(axis=1)) for level in classes]
        f1 = f1_score(truth, guess, labels=judged, average="macro")
        scores.append({"f1": float(f1), "weighted_f1": weighted_f1(truth, guess), "auroc": float(np.mean(areas))})
    return scores


def _regress(inputs: Matrix, labels: Vector, asked: Matrix, truth: Vector) -> list[dict[str, float]]:
    panel: list[Any] = [
        LinearRegression(),
        MLPRegressor(**NETWORK),
        RandomForestRegressor(**FOREST),
        LGBMRegressor(**BOOSTING),
    ]
    mean, scale = labels.mean(), labels.std() or 1.0
    guesses = [mean + scale * learner.fit(inputs, (labels - mean) / scale).predict(asked) for learner in panel]
    return [
        {"r2": float(r2_score(truth, guess)), "rmse": float(root_mean_squared_error(truth, guess))} for guess in guesses
    ]
