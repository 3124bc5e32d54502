"""The flow's comparison of imputers: ampute a sample, and let each method impute it.

Amputed cells exist only in these matrices, so they cannot reach a candidate.
"""

import numpy as np
import polars as pl

from ...core.columns import Columns
from ...core.encoding import Encoding, Matrix
from ...core.parallel import Progress, quietly
from ...schemas.imputer_trial import AmputedData, ImputedValues, TrialRun
from ...schemas.spec.imputation import Imputation, Trial
from ...schemas.spec.section import Method
from ..imputers import make_imputer
from ..imputers.base import Aim
from .amputation import ampute
from .nonresponse import find_missing
from .table_imputer import encode_with_mask

FEWEST_KNOWN = 10  # a column with fewer observed cells has none to spare
BASELINE = Method(name="mean")


def run_trial(
    training: pl.DataFrame,
    columns: Columns,
    imputation: Imputation,
    rng: np.random.Generator,
    progress: Progress = quietly,
) -> TrialRun:
    """Every listed method, and the column mean, on the same hidden cells. `judge_trial` scores the result."""
    if (amputed := ampute_sample(training, columns, imputation.trial, rng)) is None:
        return TrialRun(imputation.methods, None, [])
    methods, imputations = imputation.methods + ([] if BASELINE in imputation.methods else [BASELINE]), []
    for method in methods:
        predictions, draws = (impute_amputed(amputed, method, aim, rng.spawn(1)[0]) for aim in ("point", "draw"))
        imputations.append(ImputedValues(method, predictions, draws))
        progress(len(imputations), len(methods))
    return TrialRun(imputation.methods, amputed, imputations)


def impute_amputed(amputed: AmputedData, method: Method, aim: Aim, rng: np.random.Generator) -> Matrix:
    """The method's values for the hidden cells, whose truth it is not shown."""
    rows = np.where(amputed.cells, np.nan, amputed.truth)
    targets = amputed.cells.any(axis=0)
    missing = (amputed.missing | amputed.cells) & targets
    imputer = make_imputer(method, amputed.fields, np.flatnonzero(targets).tolist(), aim)
    imputer.fit(rows, missing, rng)
    return imputer.fill(rows, missing, rng)


def ampute_sample(
    training: pl.DataFrame, columns: Columns, trial: Trial, rng: np.random.Generator
) -> AmputedData | None:
    """None where no column has enough values to spare some."""
    order = rng.permutation(training.height)
    # A few incomplete rows of each column are always taken, so that rare nonresponse is replayed too.
    incomplete = [order[rows[order]][:FEWEST_KNOWN] for rows in find_missing(training, columns).values()]
    sample = training[np.unique(np.concatenate([order[: trial.most_rows], *incomplete]))]
    encoding = Encoding.fit(sample, columns)
    rows, missing = encode_with_mask(sample, columns, encoding)
    known = (~np.isnan(rows)).sum(axis=0)
    usable = np.flatnonzero(known >= FEWEST_KNOWN)
    if not len(usable):
        return None
    rows, missing, fields = rows[:, usable], missing[:, usable], [encoding.fields[j] for j in usable]
    if not trial.columns and not trial.patterns:
        # The columns that most need an imputer come first.
        order = np.lexsort((rng.random(len(fields)), -missing.sum(axis=0)))
        if missing.any() and trial.mechanism in (None, "replay"):
            order = order[: missing.any(axis=0).sum()]
        names = [fields[j].name for j in order if fields[j].name not in trial.drivers]
        trial = trial.model_copy(update={"columns": names[: trial.most_columns]})
    amputed = ampute(rows, missing, fields, trial, rng)
    amputed.cells[:, (np.isnan(rows) | amputed.cells).all(axis=0)] = False  # a column needs something to learn from
    return amputed if amputed.cells.any() else None
