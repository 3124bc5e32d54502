"""One statsmodels fit on one copy of a release, with the same terms in every copy."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from numpy import log  # noqa: F401

from ...core.encoding import Vector
from ...core.errors import InputError
from ...schemas.frames import Frame, as_polars
from .design import Design

MODELS = ["ols", "logit", "probit", "poisson", "glm"]


class Fitted(NamedTuple):
    terms: list[str]
    estimates: Vector
    variances: Vector
    freedom: int | None = None
    """The design's degrees of freedom, if there is one."""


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


def fit_model(frame: pd.DataFrame, formula: str, model: str, design: Design, options: dict[str, Any]) -> Fitted:
    """With any part of a design, the variances are design-based. Otherwise they are the model's own."""
    if model not in MODELS:
        raise InputError(f"model: choose from {', '.join(MODELS)}.")
    if square := re.search(r"(?<![\w.])([\w.]+)\s*:\s*\1(?![\w.(])", formula):  # statsmodels would drop it, unsaid
        raise InputError(f"Write a square as I({square[1]}**2).")
    response = formula.split("~")[0].strip()
    if (levels := re.fullmatch(r"C\((.+)\)", response)) and levels[1] in frame:
        formula, response = formula.replace(response, levels[1], 1), levels[1]
        frame = frame.astype({response: "category"})
    if response in frame and frame[response].dtype == "category":
        if len(frame[response].cat.categories) != 2:
            raise InputError(f"{response}: a category can be the response only if it has two levels.")
        frame = frame.assign(**{response: frame[response].cat.codes.replace(-1, np.nan)})
    design.check(frame)
    if design != Design():
        frame = frame.reset_index(drop=True) if frame.index.has_duplicates else frame
        return _fit_to_design(frame, formula, model, design, options)
    fit = _fit(frame, formula, model, options, {"disp": 0} if model in ("logit", "probit", "poisson") else {})
    return Fitted(list(fit.params.index), fit.params.to_numpy(), fit.bse.to_numpy() ** 2)


def _fit_to_design(frame: pd.DataFrame, formula: str, model: str, design: Design, options: dict[str, Any]) -> Fitted:
    """Pseudo-maximum likelihood. Every model is fitted as a GLM, which takes weights and gives each row's score."""
    from statsmodels.genmod import families

    kinds = {
        "ols": families.Gaussian(),
        "logit": families.Binomial(),
        "probit": families.Binomial(families.links.Probit()),
        "poisson": families.Poisson(),
    }
    rows, options = frame, {"family": kinds.get(model)} | options
    if design.weights:
        rows = frame.loc[frame[design.weights] > 0]
        options = {"var_weights": rows[design.weights] / rows[design.weights].mean()} | options
    fit = _fit(rows, formula, "glm", options, {})
    outcomes = np.asarray(fit.model.data.orig_endog)
    is_out_of_range = model in ("logit", "probit") and (outcomes.min() < 0 or outcomes.max() > 1)
    # A GLM would take the two columns of a condition for successes and failures, and so reverse every sign.
    if model != "glm" and (outcomes.shape[1] > 1 or is_out_of_range):
        raise InputError("The response must be one number, from 0 to 1 for a logit or probit. Try I(1 * (y > 0)).")
    influence = fit.model.score_obs(fit.params.to_numpy(), scale=1.0) @ np.asarray(fit.normalized_cov_params)
    variances, freedom = design.variances(frame, frame.index.get_indexer(fit.model.data.row_labels), influence)
    return Fitted(list(fit.params.index), fit.params.to_numpy(), variances, freedom)


def _fit(frame: pd.DataFrame, formula: str, model: str, options: dict[str, Any], fitting: dict[str, Any]) -> Any:
    import statsmodels.formula.api as formulas

    try:
        # The formula sees the names of this module, `np` and `log` among them.
        return getattr(formulas, model)(formula, frame, **options).fit(**fitting)
    except Exception as error:
        raise InputError(f"The model cannot be fitted: {str(error).splitlines()[0]}") from None


def _pandas(table: pl.DataFrame) -> pd.DataFrame:
    """Only an Enum has an order of its own. A Categorical's is that of its rows."""
    return table.cast({pl.Categorical: pl.String}).to_pandas()
