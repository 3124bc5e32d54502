"""The combining rules: one estimate and interval from several imputed tables, or from the copies of a release."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy import stats

from ..core.encoding import Vector, as_code
from ..core.errors import InputError
from ..schemas.frames import Frame
from .inference.fitting import fit_model, for_statsmodels


@dataclass(frozen=True)
class Pooled:
    """Each member has the shape of one table's estimate."""

    estimate: Vector
    standard_error: Vector
    degrees_of_freedom: Vector
    low: Vector
    high: Vector
    missing_share: Vector
    """The share of the variance that is due to nonresponse."""


def pool(
    estimates: ArrayLike, variances: ArrayLike, complete_df: float | None = None, confidence: float = 0.95
) -> Pooled:
    """`estimates` and their `variances` (squared standard errors) are (tables,) or (tables, parameters).

    `complete_df` is what the analysis would have without nonresponse, such as rows less coefficients. Give it for a
    small sample, to get the correction of Barnard and Rubin (1999).
    """
    q, u = np.asarray(estimates, dtype=float), np.asarray(variances, dtype=float)
    if q.shape != u.shape or q.ndim == 0 or len(q) < 2:
        raise InputError("Pooling needs an estimate and a variance from each of at least two imputed tables.")
    if not (np.isfinite(q).all() and np.isfinite(u).all() and (u >= 0).all()):
        raise InputError("Pooling needs finite estimates, and variances of zero or more. Check each table's analysis.")
    if not 0 < confidence < 1 or (complete_df is not None and not 0 < complete_df < np.inf):
        raise InputError("confidence must lie between 0 and 1, and complete_df must be finite and above 0.")
    m = len(q)
    between = (1 + 1 / m) * q.var(axis=0, ddof=1)
    total = u.mean(axis=0) + between
    share = between / np.where(total > 0, total, 1)
    inverse_df = share**2 / (m - 1)
    if complete_df is not None:
        inverse_df += (complete_df + 3) / (complete_df * (complete_df + 1) * np.maximum(1 - share, 1e-12))
    with np.errstate(divide="ignore"):
        df = 1 / inverse_df
    estimate, error = q.mean(axis=0), np.sqrt(total)
    reach = stats.t.ppf((1 + confidence) / 2, df) * error
    return Pooled(estimate, error, df, estimate - reach, estimate + reach, share)


def fit_release(folder: Path | str, formula: str, model: str = "ols", **options: Any) -> pl.DataFrame:
    """`fit_copies` on a release folder, whose manifest says which rule applies."""
    folder = Path(folder)
    if not (folder / "manifest.json").is_file():
        raise InputError(f"{folder}: it has no manifest.json. Give a release's folder, such as releases/NAME/RUN.")
    manifest = json.loads((folder / "manifest.json").read_bytes())
    if manifest["kind"] == "imputed":
        raise InputError("This release holds real records, imputed once. No combining rule applies to it.")
    copies = [pl.read_parquet(folder / name, glob=False) for name in manifest["sha256"] if name.endswith(".parquet")]
    codebook = json.loads((folder / "codebook.json").read_bytes())["columns"]
    codes = {
        column["name"]: pl.Enum(list(column["codes"]))
        for column in codebook
        if column["type"] == "category" and column["codes"]
    }
    return fit_copies(
        [copy.with_columns(as_code(copy[name]).cast(levels) for name, levels in codes.items()) for copy in copies],
        formula,
        manifest["training_rows"],
        model,
        manifest["kind"] == "row_linked",
        manifest["imputed"],
        **options,
    )


def fit_copies(
    copies: "Frame | Sequence[Frame]",
    formula: str,
    training_rows: int,
    model: str = "ols",
    row_linked: bool = False,
    imputed: bool = True,
    confidence: float = 0.95,
    weights: str | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Each term's estimate, standard error and interval.

    `model` is `ols`, `logit`, `probit`, `poisson` or `glm`, and `options` go to statsmodels. `weights` names a column.
    The formula is statsmodels' own, which runs it as Python: give it only text that you wrote.
    """
    frames = for_statsmodels(copies if isinstance(copies, Sequence) else [copies])
    if row_linked and len(frames) < 2:
        raise InputError("The rule for row-linked files needs at least two copies.")
    fits = [fit_model(frame, formula, model, weights, options) for frame in frames]
    terms = list(fits[0].params.index)
    if any(list(fit.params.index) != terms for fit in fits):
        raise InputError("The copies give the model different terms, as a level is in some only. Merge rare levels.")
    q, u = np.array([fit.params[terms] for fit in fits]), np.array([fit.bse[terms] for fit in fits]) ** 2
    variance, freedom = combined_variance(
        q, u, 1.0 if row_linked else len(frames[0]) / training_rows, row_linked, imputed
    )
    estimate, error = q.mean(axis=0), np.sqrt(variance)
    reach = stats.t.ppf((1 + confidence) / 2, freedom) * error
    return pl.DataFrame(
        {
            "term": terms,
            "estimate": estimate,
            "standard_error": error,
            "low": estimate - reach,
            "high": estimate + reach,
        }
    )


def combined_variance(
    q: np.ndarray, u: np.ndarray, size_ratio: float, row_linked: bool, imputed: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The variance of the mean of the estimates `q`, and its degrees of freedom. `q` and `u` are (copies, terms).

    Row-linked: u + b/m (Reiter 2003), or Rubin's u + (1 + 1/m) b if nonresponse was imputed, which errs on the wide
    side. Fully synthetic: u (k/n + 1/m) (Raab, Nowok and Dibben 2016), and since each copy
    has its own imputation, whatever the copies differ by beyond u is added as in Rubin's rules.
    """
    m, within = len(q), u.mean(axis=0)
    between = q.var(axis=0, ddof=1) if m > 1 else np.zeros_like(within)
    if row_linked:
        fixed, estimated = within, between * (imputed + 1 / m)
    else:
        fixed, estimated = within * (size_ratio + 1 / m), (1 + 1 / m) * np.maximum(between - within, 0)
    total = fixed + estimated
    return total, max(m - 1, 1) / np.maximum(estimated / np.where(total > 0, total, 1), 1e-6) ** 2
