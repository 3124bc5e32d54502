"""Valid inference from a release: one model fitted to each of its copies, and combined by the rule for its kind."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import stats

from ..schemas.errors import InputError
from ..schemas.frames import Frame, as_polars


def fit_release(folder: Path | str, formula: str, model: str = "ols", **options: Any) -> pl.DataFrame:
    """`fit_copies` on a release folder, whose manifest says which rule applies."""
    folder = Path(folder)
    if not (folder / "manifest.json").is_file():
        raise InputError(f"{folder}: it has no manifest.json. Give a release's folder, such as releases/NAME/RUN.")
    manifest = json.loads((folder / "manifest.json").read_bytes())
    if manifest["kind"] == "imputed":
        raise InputError("This release holds real records, imputed once. No combining rule applies to it.")
    copies = [pl.read_parquet(folder / name, glob=False) for name in manifest["sha256"] if name.endswith(".parquet")]
    return fit_copies(
        copies,
        formula,
        manifest["training_rows"],
        model,
        manifest["kind"] == "row_linked",
        manifest["imputed"],
        **options,
    )


def fit_copies(
    copies: Sequence[Frame],
    formula: str,
    training_rows: int,
    model: str = "ols",
    row_linked: bool = False,
    imputed: bool = True,
    confidence: float = 0.95,
    **options: Any,
) -> pl.DataFrame:
    """Each term's estimate, standard error and interval.

    `model` names a function of `statsmodels.formula.api`, such as `logit`, and `options` go to it. The formula is
    statsmodels' own, which runs it as Python: give it only text that you wrote.
    """
    import statsmodels.formula.api as formulas

    if row_linked and len(copies) < 2:
        raise InputError("The rule for row-linked files needs at least two copies.")
    tables = [as_polars(copy) for copy in copies]
    quiet = {"disp": 0} if model in ("logit", "probit", "poisson") else {}
    fits = [getattr(formulas, model)(formula, table.to_pandas(), **options).fit(**quiet) for table in tables]
    terms = [term for term in fits[0].params.index if all(term in fit.params.index for fit in fits)]
    q, u = np.array([fit.params[terms] for fit in fits]), np.array([fit.bse[terms] for fit in fits]) ** 2
    variance, freedom = combined_variance(
        q, u, 1.0 if row_linked else tables[0].height / training_rows, row_linked, imputed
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
