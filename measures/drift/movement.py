"""Whether an edition has moved from an earlier one by more than a new draw's own error.

A synthetic file is at best as close to its source as a new sample of that size would be. So each change in a share, a
relation or a declared coefficient is divided by that sample's standard error. The largest of each family is held to
what the sample's own errors would reach, with the Bonferroni correction. Variances are taken over units.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from scipy import sparse

from ...core.columns import Columns, with_role
from ...core.dataset import Dataset
from ...core.encoding import Encoding, Field, Indices, Matrix, Vector, as_code
from ...schemas.release.standing import Movement
from ...schemas.rules.edits import nested_columns
from ...schemas.rules.formulas import Formula
from ..inference.intervals import z_for
from ..utility.regression import Regression
from ..utility.sample import Sample
from ..utility.scores import Scores

CONFIDENCE = 0.95
QUANTILES = np.array([0, 0.01, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99, 1])
ROWS_AT_ONCE = 50_000


def movement(before: Dataset, now: Dataset, regressions: Sequence[str] = ()) -> Movement:
    """Both editions are read by the same spec."""
    encoding, columns = Encoding.fit(now.rows, now.columns), now.columns
    old, new = (Sample(encoding.encode(one.rows), one.units) for one in (before, now))
    shifts = {field.name: _share_changes(old, new, j, field) for j, field in enumerate(encoding.fields)}
    shifts = {name: changes for name, changes in shifts.items() if len(changes)}
    most = _most_by_chance(sum(map(len, shifts.values())))
    return Movement(
        totals=list(_moved_totals(old, new, encoding, columns)),
        columns=[name for name, changes in shifts.items() if changes.max() > most],
        pairs=sorted({*_moved_pairs(old.rows, new.rows, encoding.fields, columns), *_moved_nests(before, now)}),
        regressions=[text for text in regressions if _has_moved(Formula.parse(text), old, new, encoding, columns)],
        mean_square=float(np.mean([np.square(changes).mean() for changes in shifts.values()] or [0])),
    )


def _most_by_chance(comparisons: int) -> float:
    return z_for(CONFIDENCE, 2 * max(comparisons, 1))


def _moved_totals(old: Sample, new: Sample, encoding: Encoding, columns: Columns) -> Iterator[str]:
    """A new file would have these exactly, so they get one standard error of a Poisson sample and no more."""
    amounts = {"the number of rows": [np.ones(len(one.rows)) for one in (old, new)]}
    for j, field in enumerate(encoding.fields):
        if field.name in with_role(columns, "weight"):
            weights = [np.nan_to_num(field.ordered(one.rows[:, j])) for one in (old, new)]
            amounts[f"the total of {field.name}"] = weights
    for words, (then, now) in amounts.items():
        if abs(now.sum() - then.sum()) > np.linalg.norm(np.bincount(new.units, now)):
            yield words


def _share_changes(old: Sample, new: Sample, j: int, field: Field) -> Vector:
    """In standard errors: of the blanks, each level or special code, and the amounts up to each old quantile."""
    (then, now), groups = _cells(old.rows[:, j], new.rows[:, j], field)
    width = len(groups.indptr) - 1
    before, after = (np.bincount(cells, minlength=width) @ groups / len(cells) for cells in (then, now))
    pooled = (before + after) / 2  # which gives a level that is new, or gone, a variance too
    variances = pooled * (1 - pooled) / len(now)
    if (units := int(new.units.max()) + 1) < len(now):
        counts = sparse.csr_array((np.ones(len(now)), (new.units, now)), (units, width)) @ groups
        sizes = np.bincount(new.units).astype(float)
        squares = (counts * counts).sum(axis=0) - 2 * after * (sizes @ counts) + after**2 * (sizes @ sizes)
        variances = np.maximum(variances, squares / len(now) ** 2)
    varies = (pooled > 0) & (pooled < 1)
    return np.abs(after - before)[varies] / np.sqrt(variances[varies])


def _cells(then: Vector, now: Vector, field: Field) -> tuple[list[Indices], sparse.csr_array]:
    """Each value's cell in the two editions, and which cells make up each share that is compared."""
    if field.levels is not None:  # the levels that are gone have the code after the last
        cells = [np.nan_to_num(values, nan=field.levels + 1).astype(np.intp) for values in (then, now)]
        return cells, sparse.csr_array(sparse.eye_array(field.levels + 2))
    amounts = then[field.is_amount(then)]
    edges = np.quantile(amounts, QUANTILES, method="lower") if len(amounts) else np.zeros(1)
    edges = np.unique([np.nextafter(edges[0], -np.inf), *edges])
    cells = [np.searchsorted(edges, values) for values in (then, now)]
    for own, values in zip(cells, (then, now), strict=True):
        for place, is_held in enumerate([np.isnan(values), *(values == code for code in field.special_codes)], 1):
            own[is_held] = len(edges) + place
    cumulative = np.triu(np.ones((len(edges) + 1, len(edges))))
    return cells, sparse.csr_array(sparse.block_diag([cumulative, np.eye(1 + len(field.special_codes))]))


def _moved_pairs(old: Matrix, new: Matrix, fields: list[Field], columns: Columns) -> Iterator[tuple[str, str]]:
    """By the covariances of ranks and indicators. Rows count as independent, which errs towards a new release."""
    scores = Scores(new, fields, columns)
    column_of = np.array([view.column for view in scores.views], dtype=np.intp)[scores.view_of]
    (before, spread_before), (after, spread_after) = (_covariances(scores, rows) for rows in (old, new))
    variances = np.maximum((spread_before + spread_after) / 2, np.outer(np.diag(after), np.diag(after))) / len(new)
    is_pair = column_of[:, None] < column_of
    is_moved = is_pair & (np.abs(after - before) > _most_by_chance(is_pair.sum()) * np.sqrt(variances) + 1e-6)
    for first, second in zip(*np.nonzero(is_moved), strict=True):
        yield fields[column_of[first]].name, fields[column_of[second]].name


def _covariances(scores: Scores, rows: Matrix) -> tuple[Matrix, Matrix]:
    """And the variances of the products behind them. A cell without a score counts as average."""
    products, squares = np.zeros((2, len(scores.view_of), len(scores.view_of)))
    order = np.random.default_rng(0).permutation(len(rows))  # ranks are taken within each part
    for part in np.array_split(order, -(-len(rows) // ROWS_AT_ONCE)):
        values = scores.of(rows[part])
        values = np.nan_to_num(values - np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1))
        products += values.T @ values / len(rows)
        squares += np.square(values).T @ np.square(values) / len(rows)
    return products, squares - products**2


def _moved_nests(before: Dataset, now: Dataset) -> Iterator[tuple[str, str]]:
    """A `within` rule is the one rule that the data define. A code with a new parent makes old rows break it."""
    for fine, coarse in nested_columns(now.columns):
        tables = (
            pl.DataFrame({"fine": as_code(one[fine]), "in": as_code(one[coarse])}) for one in (before.rows, now.rows)
        )
        old, new = (table.drop_nulls().group_by("fine").agg(pl.col("in").mode().min()) for table in tables)
        if old.join(new, on="fine").filter(pl.col("in") != pl.col("in_right")).height:
            yield fine, coarse


def _has_moved(formula: Formula, old: Sample, new: Sample, encoding: Encoding, columns: Columns) -> bool:
    differences, inestimable, _ = Regression(formula, new, new, encoding, columns).compare(old)
    # The statistic allows for the error of two samples, where only one is wanted.
    most = _most_by_chance(len(differences)) / np.sqrt(2)
    return bool(inestimable) or any(one.statistic > most for one in differences)
