"""The set-up of the flow's test of its imputers: hide known cells in a sample, and let each method fill them.

Injected holes exist only in a puzzle's matrices, so they cannot reach a candidate.
"""

import numpy as np
import polars as pl

from ...core.columns import Columns
from ...core.encoding import Encoding, Matrix
from ...core.parallel import Progress, quietly
from ...schemas.spec.imputation import Attempt, Imputation, Puzzle, Trial, TrialRun
from ...schemas.spec.section import Method
from ..imputers import find_imputer
from ..imputers.base import Aim
from .amputation import hide
from .completer import encode_with_holes, find_holes

FEWEST_KNOWN = 10
FLOOR = Method(name="mean")


def run_trial(
    training: pl.DataFrame,
    columns: Columns,
    imputation: Imputation,
    rng: np.random.Generator,
    progress: Progress = quietly,
) -> TrialRun:
    """Every listed method, and the column mean, on the same hidden cells. `measures.imputation` judges the result."""
    puzzle, attempts = set_puzzle(training, columns, imputation.trial, rng), []
    methods = imputation.methods + ([] if FLOOR in imputation.methods else [FLOOR])
    if puzzle is None:
        return TrialRun(imputation.methods, None, [])
    for method in methods:
        guesses, draws = (solve(puzzle, method, aim, rng.spawn(1)[0]) for aim in ("point", "draw"))
        attempts.append(Attempt(method, guesses, draws))
        progress(len(attempts), len(methods))
    return TrialRun(imputation.methods, puzzle, attempts)


def solve(puzzle: Puzzle, method: Method, aim: Aim, rng: np.random.Generator) -> Matrix:
    """The method's values for the hidden cells, whose truth it is not shown."""
    kind, settings = find_imputer(method)
    rows = np.where(puzzle.hidden, np.nan, puzzle.truth)
    targets = puzzle.hidden.any(axis=0)
    holes = (puzzle.holes | puzzle.hidden) & targets
    imputer = kind(puzzle.fields, settings, np.flatnonzero(targets).tolist(), aim)
    imputer.fit(rows, holes, rng)
    return imputer.fill(rows, holes, rng)


def set_puzzle(training: pl.DataFrame, columns: Columns, trial: Trial, rng: np.random.Generator) -> Puzzle | None:
    """None where no column has enough values to spare some."""
    order = rng.permutation(training.height)
    # A few incomplete rows of each column are always taken, so that rare nonresponse is replayed too.
    incomplete = [order[rows[order]][:FEWEST_KNOWN] for rows in find_holes(training, columns).values()]
    sample = training[np.unique(np.concatenate([order[: trial.most_rows], *incomplete]))]
    encoding = Encoding.fit(sample, columns)
    rows, holes = encode_with_holes(sample, columns, encoding)
    known = (~np.isnan(rows)).sum(axis=0)
    usable = np.flatnonzero(known >= FEWEST_KNOWN)
    if not len(usable):
        return None
    rows, holes, fields = rows[:, usable], holes[:, usable], [encoding.fields[j] for j in usable]
    if not trial.columns and not trial.patterns:
        # The columns that most need an imputer come first.
        order = np.lexsort((rng.random(len(fields)), -holes.sum(axis=0)))
        if holes.any() and trial.mechanism in (None, "replay"):
            order = order[: holes.any(axis=0).sum()]
        names = [fields[j].name for j in order if fields[j].name not in trial.drivers]
        trial = trial.model_copy(update={"columns": names[: trial.most_columns]})
    hidden = hide(rows, holes, fields, trial, rng)
    hidden.cells[:, (np.isnan(rows) | hidden.cells).all(axis=0)] = False  # a column must keep something to learn from
    return Puzzle(rows, fields, holes, *hidden) if hidden.cells.any() else None
