"""The combining rules: one estimate and interval from several imputed tables, or from the copies of a release."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy import stats

from ..core.encoding import Vector
from ..core.errors import InputError
from ..schemas.frames import Frame
from ..schemas.release.kinds import stored_kind
from .inference.design import Design
from .inference.fitting import fit_model, for_statsmodels
from .inference.stored_release import StoredRelease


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
    """Rubin's rules. `estimates` and `variances` (squared standard errors) are (tables,) or (tables, parameters).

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
    return combine(q, u, complete_df=complete_df, confidence=confidence)


def combine(
    q: np.ndarray,
    u: np.ndarray,
    size_ratio: float | None = None,
    imputed: bool = True,
    complete_df: float | None = None,
    confidence: float = 0.95,
) -> Pooled:
    """The mean of m estimates `q` with variances `u`. Their variance between the tables is b.

    Rows that stand for real ones have Rubin's (1987) variance, u + (1 + 1/m) b, or u + b/m if nothing was imputed
    (Reiter 2003). Fully synthetic copies, `size_ratio` times as long as their source, have u (size_ratio + 1/m) (Raab,
    Nowok and Dibben 2016), but a copy's own error is at least a sample's of the source's size, however long it is. Each
    has its own imputation, so what they differ by beyond u is added as in Rubin's rule.
    """
    m, within = len(q), u.mean(axis=0)
    between = q.var(axis=0, ddof=1) if m > 1 else np.zeros_like(within)
    if size_ratio is None:
        fixed, estimated = within, (imputed + 1 / m) * between
    else:
        own = within * max(1, size_ratio)
        fixed, estimated = within * size_ratio + own / m, (1 + 1 / m) * np.maximum(between - within, 0)
    total = fixed + estimated
    share = estimated / np.where(total > 0, total, 1)
    inverse_df = share**2 / max(m - 1, 1)
    if complete_df is not None and size_ratio is not None:
        inverse_df += (1 - share) ** 2 / complete_df  # Satterthwaite's, which for one copy gives complete_df itself
    elif complete_df is not None:
        inverse_df += (complete_df + 3) / (complete_df * (complete_df + 1) * np.maximum(1 - share, 1e-12))
    with np.errstate(divide="ignore"):
        df = 1 / inverse_df
    estimate, error = q.mean(axis=0), np.sqrt(total)
    half_width = stats.t.ppf((1 + confidence) / 2, df) * error
    return Pooled(estimate, error, df, estimate - half_width, estimate + half_width, share)


def fit_release(
    folder: Path | str,
    formula: str,
    model: str = "ols",
    *,
    weights: str | bool | None = True,
    cluster: str | bool | None = True,
    strata: str | Sequence[str] | bool | None = True,
    **options: Any,
) -> pl.DataFrame:
    """`fit_copies` on a release folder, whose manifest says which rule applies.

    `weights`, `cluster` and `strata` are those that the manifest states, if any. Name other columns, or give False.
    """
    release = StoredRelease.open(Path(folder))
    manifest, given = release.manifest, {"weights": weights, "cluster": cluster, "strata": strata}
    if (rule := stored_kind(manifest["kind"]).combining_rule) is None:
        raise InputError("This release holds real records, imputed once. No combining rule applies to it.")
    options |= {part: getattr(release.design, part) if names is True else names for part, names in given.items()}
    copies, row_linked = release.copies(formula), rule == "partially synthetic"
    return fit_copies(copies, formula, manifest["training_rows"], model, row_linked, manifest["imputed"], **options)


def fit_copies(
    copies: "Frame | Sequence[Frame]",
    formula: str,
    training_rows: int,
    model: str = "ols",
    row_linked: bool = False,
    imputed: bool = True,
    confidence: float = 0.95,
    weights: str | Literal[False] | None = None,
    cluster: str | Literal[False] | None = None,
    strata: str | Sequence[str] | Literal[False] | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Each term's estimate, standard error and interval.

    `model` is `ols`, `logit`, `probit`, `poisson` or `glm`, and `options` go to statsmodels.
    `weights`, `cluster` and `strata` name columns, and with any of them the variances are design-based.
    The formula is statsmodels' own, which runs it as Python: give it only text that you wrote.
    """
    frames = for_statsmodels(copies if isinstance(copies, Sequence) else [copies])
    if row_linked and len(frames) < 2:
        raise InputError("The rule for row-linked files needs at least two copies.")
    design = Design.of(weights, cluster, strata)
    fits = [fit_model(frame, formula, model, design, options) for frame in frames]
    terms, size_ratio = fits[0].terms, len(frames[0]) / training_rows
    if any(fit.terms != terms for fit in fits):
        raise InputError("The copies give the model different terms, as a level is in some only. Merge rare levels.")
    # A longer file has more clusters than its source, but the estimates rest on the source's.
    freedom = min((max(fit.freedom / max(size_ratio, 1), 1) for fit in fits if fit.freedom), default=None)
    q, u = np.array([fit.estimates for fit in fits]), np.array([fit.variances for fit in fits])
    found = combine(q, u, None if row_linked else size_ratio, imputed, freedom, confidence)
    shown = ("estimate", "standard_error", "low", "high")
    return pl.DataFrame({"term": terms} | {name: getattr(found, name) for name in shown})
