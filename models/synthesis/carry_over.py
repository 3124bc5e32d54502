"""Updating a release: rows of the standing file take the place of like rows in a new draw.

Rows that are out already give nothing more away, so the fewer new ones, the less risk piles up. Like rows are found by
subclassification on the propensity score (Rosenbaum and Rubin 1984) of being in the new draw. Each class keeps the size
that it has there, so the result is distributed as the new draw is, wherever the score can tell the two apart.

It sees the two synthetic files and no real row, so an update never tells more than the whole new draw would have.
A row is carried whole or not at all, and by no real person's fate, so two releases hold no changes to follow.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import sparse

from ...core.columns import Columns, with_role
from ...core.encoding import Encoding, Field, Indices, Mask, Matrix, Vector
from ...schemas.release.standing import StandingFile
from ...schemas.rules.edits import nested_columns
from ..synthesizers.boosted.scores import Scores

CLASS_WIDTH = 0.1
"""In the logit. Wider classes would leave some of a small shift, and narrower ones lose rows to their own noise."""
GROUPS = 10
MOST_PRODUCTS = 400  # between pairs of columns, which bounds the time
CELLS_AT_ONCE = 8_000_000


def carry_over(
    drawn: pl.DataFrame,
    units: Indices,
    standing: StandingFile,
    columns: Columns,
    strata: Sequence[str],
    rng: np.random.Generator,
) -> tuple[pl.DataFrame, Mask | None]:
    """The table, and which rows were carried over, if any were. A unit gives way to one of its size and stratum.

    `units` is sorted. The newcomers' share of each class stays new, so that the file turns over as the people do.
    """
    households = with_role(columns, "household")
    if any(name not in standing.rows.columns for name in households):  # dropped, so nobody knows who lived together
        return drawn, None
    old = _in_this_wave(standing.rows.select(drawn.columns), drawn, columns)
    old_units = standing.rows[households[0]].rle_id().to_numpy() if households else np.arange(old.height)
    encoding = Encoding.fit(drawn, columns)
    rows = np.vstack([encoding.encode(drawn), encoding.encode(old)])
    unit_of = np.concatenate([units, units[-1] + 1 + old_units]).astype(np.intp)
    sizes = np.bincount(unit_of)
    starts, is_new = np.cumsum(sizes) - sizes, np.arange(len(sizes)) <= units[-1]

    is_usable = np.bincount(unit_of, ~_could_be_drawn(rows, drawn.height, encoding, columns)) == 0
    if not is_usable[~is_new].any():
        return drawn, None
    used, logits = is_usable[unit_of], np.zeros(len(rows))
    logits[used] = _propensity(rows[used], is_new[unit_of][used], encoding, standing, rng)
    classes = np.floor(np.bincount(unit_of, logits) / sizes / CLASS_WIDTH + rng.random())
    in_strata = rows[starts][:, [encoding.names.index(name) for name in strata]]
    keys = np.column_stack([classes, sizes, is_usable, np.nan_to_num(in_strata, nan=-1)])
    source = _paired(np.unique(keys, axis=0, return_inverse=True)[1].ravel(), is_new, 1 - standing.turnover, rng)

    places = starts[source][units] + np.arange(drawn.height) - starts[units]
    if not (is_carried := places >= drawn.height).any():
        return drawn, None
    table = pl.concat([drawn, encoding.decode(rows[places[is_carried]])])
    return table[np.where(is_carried, drawn.height + np.cumsum(is_carried) - 1, places)], is_carried


def _in_this_wave(old: pl.DataFrame, drawn: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """A column with one value in each edition, such as the year, takes its new one unless a rule depends on it."""
    rules = [rule for column in columns.values() for rule in [*column.edit_rules, column.skip_rule] if rule]
    ruled = {name for rule in rules for name in rule.columns}
    waves = [one for one in drawn if one.name not in ruled and one.n_unique() == old[one.name].n_unique() == 1]
    return old.with_columns(one.new_from_index(0, old.height) for one in waves)


def _could_be_drawn(rows: Matrix, count: int, encoding: Encoding, columns: Columns) -> Mask:
    """Going by the first `count` rows. A level or an extreme that the new draw lacks may have become too rare."""
    is_possible = np.ones(len(rows), dtype=bool)
    for field, values in zip(encoding.fields, rows.T, strict=True):
        held = values[:count][field.is_amount(values[:count])]
        is_within = (values >= held.min(initial=np.inf)) & (values <= held.max(initial=-np.inf))
        is_possible &= np.where(
            np.isnan(values), np.isnan(values[:count]).any(), is_within | np.isin(values, values[:count])
        )
    for nest in nested_columns(columns):
        codes = np.nan_to_num(rows[:, [encoding.names.index(name) for name in nest]], nan=-1)
        pairs = np.unique(codes, axis=0, return_inverse=True)[1].ravel()
        is_possible &= np.isin(pairs, pairs[:count])
    return is_possible


def _propensity(
    rows: Matrix, is_new: Mask, encoding: Encoding, standing: StandingFile, rng: np.random.Generator
) -> Vector:
    """Each row's logit: from every column's scores, the cells of those that moved, and the products of the pairs."""
    from sklearn.linear_model import LogisticRegression

    fields, place = encoding.fields, encoding.names.index
    scores = [Scores.fit(values, field) for values, field in zip(rows.T, fields, strict=True)]
    cells = [_cells(rows[:, j], fields[j]) for j in map(place, standing.columns)]
    pairs = [(place(first), place(second)) for first, second in standing.pairs]
    products = [(a, i, b, k) for a, b in pairs for i in range(scores[a].count) for k in range(scores[b].count)]
    products = sorted(products, key=lambda one: one[1] + one[3])[:MOST_PRODUCTS]

    def design(part: Indices) -> sparse.csr_array:
        own = [one.of(rows[part, j], fields[j], with_square=True) for j, one in enumerate(scores)]
        dense = np.vstack([np.ones(len(part)), *own, *(own[a][i] * own[b][k] for a, i, b, k in products)])
        ones, at = np.ones(len(part)), np.arange(len(part))
        indicators = [sparse.csr_array((ones, (at, one[part])), (len(part), one.max() + 1)) for one in cells]
        return sparse.csr_array(sparse.hstack([sparse.csr_array(dense.T), *indicators]))

    at_once = CELLS_AT_ONCE // (1 + sum(one.count for one in scores) + len(products))
    sample = np.concatenate([rng.permutation(np.flatnonzero(side))[: at_once // 2] for side in (is_new, ~is_new)])
    model = LogisticRegression(solver="newton-cg").fit(design(sample), is_new[sample])
    parts = np.array_split(np.arange(len(rows)), -(-len(rows) // at_once))
    return np.concatenate([model.decision_function(design(part)) for part in parts])


def _cells(values: Vector, field: Field) -> Indices:
    """A level, a special code or a blank, or else a tenth of the amounts."""
    if not field.is_category and (is_amount := field.is_amount(values)).any():
        edges = np.quantile(values[is_amount], np.arange(1, GROUPS + 1) / GROUPS, method="higher")
        values = np.where(is_amount, edges[np.searchsorted(edges, values).clip(max=GROUPS - 1)], values)
    return np.unique(values, return_inverse=True)[1]


def _paired(classes: Indices, is_new: Mask, share: float, rng: np.random.Generator) -> Indices:
    """For each new unit, itself or the old one that takes its place. Up to `share` of each class gives way."""
    new, old = (np.bincount(classes[side], minlength=classes.max() + 1) for side in (is_new, ~is_new))
    wanted = np.minimum(old, np.floor(share * new + rng.random(len(new))))
    chosen = []
    for side, counts in ((is_new, new), (~is_new, old)):
        order = rng.permutation(np.flatnonzero(side))
        order = order[np.argsort(classes[order], kind="stable")]
        ranks = np.arange(len(order)) - (np.cumsum(counts) - counts)[classes[order]]
        chosen.append(order[ranks < wanted[classes[order]]])
    source = np.arange(is_new.sum())
    source[chosen[0]] = chosen[1]
    return source
