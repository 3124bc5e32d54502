"""The STaSy paper's train-on-synthetic scores: the mean over a panel of ordinary learners, tested on real rows.

The paper searches a grid for each learner. Here small, fixed settings save time, and LightGBM stands in for XGBoost.
"""

import sys
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from ...core.encoding import Field, Matrix, Vector
from ...measures.utility.prediction import macro_f1, prediction_scores

MOST_LEVELS = 50  # bounds the width of the one-hot inputs
FOREST = dict[str, Any](n_estimators=30, max_features="sqrt", max_samples=0.5, min_samples_leaf=2, random_state=0)
NETWORK: dict[str, Any] = {"hidden_layer_sizes": (64,), "learning_rate_init": 5e-3, "max_iter": 25, "random_state": 0}
BOOSTING: dict[str, Any] = {"n_jobs": 1, "deterministic": True, "force_row_wise": True, "verbose": -1}


def efficacy(training: Matrix, test: Matrix, fields: Sequence[Field], target: int) -> dict[str, float]:
    """For a category, F1 is that of the rarer class where the test rows have two, and otherwise the macro average."""
    is_binary = len(np.unique(test[fields[target].is_amount(test[:, target]), target])) == 2
    metrics = {"f1": _minority_f1 if is_binary else macro_f1, "weighted_f1": weighted_f1}
    with warnings.catch_warnings(action="ignore"):  # the networks stop before they converge, on purpose
        return prediction_scores(training, test, fields, target, partial(_panel, is_binary), metrics, sys.maxsize)


def weighted_f1(truth: Vector, predicted: Vector) -> float:
    """The paper's own, which favours rare classes. scikit-learn's "weighted" favours common ones."""
    classes, counts = np.unique(truth, return_counts=True)
    by_class = np.array([f1_score(truth == level, predicted == level) for level in classes])
    return float(np.sum(by_class * (1 - counts / len(truth))) / (len(classes) - 1))


def _minority_f1(truth: Vector, predicted: Vector) -> float:
    classes, counts = np.unique(truth, return_counts=True)
    return float(f1_score(truth, predicted, labels=classes[[counts.argmin()]], average="macro"))


def _panel(is_binary: bool, x: Matrix, y: Vector, test_x: Matrix, fields: Sequence[Field], classes: int) -> list[Any]:
    if len(y) < 2:
        return []
    is_category = np.array([field.is_category for field in fields])
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", max_categories=MOST_LEVELS, sparse_output=False), is_category),
        (make_pipeline(SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler()), ~is_category),
    )
    x, test_x = np.asarray(columns.fit_transform(x)), np.asarray(columns.transform(test_x))
    if not classes:
        panel: list[Any] = [LinearRegression(), MLPRegressor(**NETWORK)]
        panel += [RandomForestRegressor(**FOREST), LGBMRegressor(**BOOSTING)]
        mean, scale = y.mean(), y.std() or 1.0
        return [mean + scale * learner.fit(x, (y - mean) / scale).predict(test_x) for learner in panel]
    panel = [DecisionTreeClassifier(max_depth=8, random_state=0), MLPClassifier(**NETWORK)]
    panel += [RandomForestClassifier(**FOREST), LGBMClassifier(**BOOSTING)]
    if is_binary:
        panel += [AdaBoostClassifier(n_estimators=25, random_state=0), LogisticRegression()]
    learnt = np.unique(y)[:, None] == np.arange(classes)  # a class that training lacks gets a probability of 0
    panel = panel if len(learnt) > 1 else [DummyClassifier()]
    return [learner.fit(x, y).predict_proba(test_x) @ learnt for learner in panel]
