"""Three baselines from scikit-learn: k nearest neighbours, chained equations (MICE) and missForest.

Troyanskaya et al. (2001); van Buuren and Groothuis-Oudshoorn (2011); Stekhoven and Bühlmann (2012).
"""

import warnings
from abc import abstractmethod
from typing import Any, cast

import numpy as np
from pydantic import Field
from sklearn import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer  # pyright: ignore[reportAttributeAccessIssue]
from sklearn.linear_model import BayesianRidge, LogisticRegression
from sklearn.metrics.pairwise import nan_euclidean_distances
from sklearn.utils import gen_batches

from ...core.encoding import Mask, Matrix
from ...core.parallel import Progress
from ...schemas.spec.section import Section
from .point import PointImputer

PAIRS_AT_ONCE = 2_000_000  # distances held in memory
MOST_CELLS = 1_000_000  # these methods' time grows faster than the rows
MOST_PREDICTORS = 100  # or a sweep would take time with the cube of the columns
MOST_LEAVES = 12_000_000  # in all of missForest's trees for numbers: under 2 GB


class Knn(PointImputer):
    most_cells = MOST_CELLS

    class Settings(Section):
        neighbours: int = Field(default=5, ge=1)

    def learn(self, dense: Matrix, missing: Mask, rng: np.random.Generator, progress: Progress) -> None:
        self._references, self._means = dense, np.nanmean(dense, axis=0)

    def predict(self, dense: Matrix, rng: np.random.Generator) -> Matrix:
        chunks = gen_batches(len(dense), 1 + PAIRS_AT_ONCE // len(self._references))
        return np.vstack([self._predict_chunk(dense[chunk]) for chunk in chunks])

    def _predict_chunk(self, dense: Matrix) -> Matrix:
        """As scikit-learn's KNNImputer, which however searches again for each one-hot column of a category."""
        distances, predicted = nan_euclidean_distances(dense, self._references), dense.copy()
        distances[np.isnan(distances)] = np.inf  # no cell in common
        for j in self.targets:
            block = np.flatnonzero(self.encoding.owner == j)
            asked = np.flatnonzero(np.isnan(dense[:, block[0]]))
            donors = np.flatnonzero(~np.isnan(self._references[:, block[0]]))
            to_donors, k = distances[asked].take(donors, axis=1), min(self.settings.neighbours, len(donors))
            nearest = np.argpartition(to_donors, k - 1, axis=1)[:, :k]
            counts = np.isfinite(np.take_along_axis(to_donors, nearest, axis=1))[..., None]
            sums, found = (self._references[:, block][donors[nearest]] * counts).sum(axis=1), counts.sum(axis=1)
            predicted[asked[:, None], block] = np.where(found, sums / np.maximum(found, 1), self._means[block])
        return predicted


class _Chained(PointImputer):
    """Chained equations for the numbers, and then a classifier for each category.

    Inside the chain, a category's one-hot columns would predict each other and never leave their starting values.
    """

    most_cells = MOST_CELLS

    @abstractmethod
    def estimators(self, seed: int) -> tuple[Any, Any]:
        """A regressor and a classifier."""

    def learn(self, dense: Matrix, missing: Mask, rng: np.random.Generator, progress: Progress) -> None:
        seed, owner = int(rng.integers(2**31)), self.encoding.owner
        regressor, classifier = self.estimators(seed)
        is_number = self.encoding.is_number
        self._shares = np.where(is_number, np.nan, np.nanmean(dense, axis=0))
        # A column that is complete here still needs a model if another table has blanks in it.
        skip = bool(np.isnan(dense[:, np.isin(owner, self.targets) & is_number]).any(axis=0).all())
        self._chain = IterativeImputer(regressor, max_iter=self.settings.sweeps, skip_complete=skip, random_state=seed)
        if len(owner) > MOST_PREDICTORS:
            self._chain.set_params(n_nearest_features=MOST_PREDICTORS)
        self._classifiers = {}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the sweeps are a setting
            filled = np.asarray(self._chain.fit_transform(np.where(np.isnan(dense), self._shares, dense)))
            for j in sorted(self.encoding.classes.keys() & self.targets):
                known = ~np.isnan(dense[:, owner == j][:, 0])
                if len(np.unique(labels := dense[known][:, owner == j].argmax(axis=1))) > 1:
                    self._classifiers[j] = cast(Any, clone(classifier)).fit(filled[known] * (owner != j), labels)

    def predict(self, dense: Matrix, rng: np.random.Generator) -> Matrix:
        filled, owner = self._chain.transform(np.where(np.isnan(dense), self._shares, dense)), self.encoding.owner
        predicted = filled.copy()
        for j, classifier in self._classifiers.items():
            predicted[:, owner == j] = 0  # the sample that a long table gives may lack a rare level
            seen = np.flatnonzero(owner == j)[classifier.classes_]
            predicted[:, seen] = classifier.predict_proba(filled * (owner != j))
        return predicted


class Mice(_Chained):
    class Settings(Section):
        sweeps: int = Field(default=10, ge=1)

    def estimators(self, seed: int) -> tuple[Any, Any]:
        return BayesianRidge(), LogisticRegression()


class MissForest(_Chained):
    class Settings(Section):
        sweeps: int = Field(default=5, ge=1)
        trees: int = Field(default=100, ge=1)
        most_leaves: int = Field(default=1000, ge=2)
        """Every sweep's forests are kept. Grown in full, they take 15 GB on 30,000 rows of 23 columns."""

    def estimators(self, seed: int) -> tuple[Any, Any]:
        trees = self.settings.sweeps * self.settings.trees * max(1, len(self.fields) - len(self.encoding.classes))
        leaves = min(self.settings.most_leaves, max(2, MOST_LEAVES // trees))
        forest = dict[str, Any](n_estimators=self.settings.trees, max_features="sqrt", max_leaf_nodes=leaves)
        return RandomForestRegressor(**forest, random_state=seed), RandomForestClassifier(**forest, random_state=seed)
