"""One statsmodels fit on one copy of a release, with the same terms in every copy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from numpy import log  # noqa: F401

from ...core.errors import InputError
from ...schemas.frames import Frame, as_polars

MODELS = ["ols", "logit", "probit", "poisson", "glm"]


def for_statsmodels(copies: Sequence[Frame]) -> list[pd.DataFrame]:
    """A category gets one order of levels for all copies, and so one reference. Small integers would overflow."""
    frames = [copy.copy() if isinstance(copy, pd.DataFrame) else _pandas(as_polars(copy)) for copy in copies]
    for name, cells in frames[0].items():
        if cells.dtype.kind in "iuf":
            needs_floats = cells.dtype.kind == "f" or any(frame[name].hasnans for frame in frames)
            dtype: Any = np.float64 if needs_floats else np.int64
        elif cells.dtype.kind == "O":
            found = pd.concat([frame[name] for frame in frames]).astype("category")
            dtype = found.cat.remove_unused_categories().dtype
        else:
            continue
        for frame in frames:
            frame[name] = frame[name].astype(object if cells.dtype.kind == "O" else dtype).astype(dtype)
    return frames


def fit_model(frame: pd.DataFrame, formula: str, model: str, weights: str | None, options: dict[str, Any]) -> Any:
    """A weighted fit gets sandwich errors, since survey weights do not count repeats."""
    import statsmodels.formula.api as formulas
    from statsmodels.genmod import families

    if model not in MODELS:
        raise InputError(f"model: choose from {', '.join(MODELS)}.")
    response = formula.split("~")[0].strip()
    if response in frame and frame[response].dtype == "category":
        if len(frame[response].cat.categories) != 2:
            raise InputError(f"{response}: a category can be the response only if it has two levels.")
        frame = frame.assign(**{response: frame[response].cat.codes.replace(-1, np.nan)})
    fitting: dict[str, Any] = {"disp": 0} if model in ("logit", "probit", "poisson") else {}
    if weights is not None:
        if not isinstance(weights, str) or weights not in frame:
            raise InputError("weights: give the name of a column.")
        kinds = {
            "ols": families.Gaussian(),
            "logit": families.Binomial(),
            "probit": families.Binomial(families.links.Probit()),
            "poisson": families.Poisson(),
        }
        frame = frame.loc[frame[weights] > 0]
        options = {"family": kinds.get(model), "var_weights": frame[weights] / frame[weights].mean()} | options
        model, fitting = "glm", {"cov_type": "HC0"}
    try:
        # The formula sees the names of this module, `np` and `log` among them.
        return getattr(formulas, model)(formula, frame, **options).fit(**fitting)
    except Exception as error:
        raise InputError(f"The model cannot be fitted: {str(error).splitlines()[0]}") from None


def _pandas(table: pl.DataFrame) -> pd.DataFrame:
    """Only an Enum has an order of its own. A Categorical's is that of its rows."""
    return table.cast({pl.Categorical: pl.String}).to_pandas()
