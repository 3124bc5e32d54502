"""Any imputer as a scikit-learn transformer."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ...core.columns import Columns, modelled
from ...core.streams import seed_or_random, stream
from ...schemas.frames import as_polars, like, stated_orders
from ...schemas.spec.columns import Column
from ...schemas.spec.section import Method
from ..imputation.table_imputer import TableImputer
from ..imputation.tables import Named, as_nonresponse


@dataclass(repr=False, eq=False)  # scikit-learn has its own
class ImputingTransformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Takes a NumPy array, or a pandas or Polars frame, and returns the same kind with its blanks filled.

    Without `columns`, every blank is filled, and every column that does not hold numbers or dates is a category.
    `point` gives conditional means, medians and modes, which suit prediction; `point=False` gives draws.
    """

    method: Named = "boosted"
    columns: Columns | None = None
    point: bool = True
    random_state: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """`y` is not used: a feature imputed from the label would leak it."""
        table = self._table(X, reset=True)
        orders = stated_orders(X) if isinstance(X, pd.DataFrame | pl.DataFrame) else {}
        described = {series.name: _describe(series, orders.get(series.name)) for series in table}
        columns = self.columns or as_nonresponse(table, described)
        wanted = [name for name in modelled(columns) if columns[name].nonresponse]
        self.seed_ = seed_or_random(self.random_state)
        method, rng = Method.model_validate(self.method), stream(self.seed_, "fit")
        aim = "point" if self.point else "draw"
        self.imputer_ = TableImputer(table, columns, method, rng, wanted=wanted, aim=aim) if wanted else None
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        table = self._table(X, reset=False)
        filled = self.imputer_.fill(table, stream(self.seed_, "fill")) if self.imputer_ else table
        is_frame = isinstance(X, pd.DataFrame | pl.DataFrame)
        return like(X, filled, same_rows=True) if is_frame else filled.to_numpy(writable=True)

    def _table(self, X: Any, reset: bool) -> pl.DataFrame:
        is_frame = isinstance(X, pd.DataFrame | pl.DataFrame)
        data = validate_data(self, X, reset=reset, skip_check_array=is_frame, ensure_all_finite="allow-nan")
        if not is_frame:
            return pl.DataFrame(np.asarray(data, dtype=float), orient="row").fill_nan(None)
        return as_polars(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _describe(series: pl.Series, order: list[str] | None) -> Column:
    if order:
        return Column(type="ordinal", levels=order)
    if series.dtype.is_temporal():
        return Column(type="datetime")
    return Column(type="number" if series.dtype.is_numeric() else "category")
