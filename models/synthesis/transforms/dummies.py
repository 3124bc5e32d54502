"""Dummies of which at most one is on become one category, whose levels are the patterns that occur."""

from collections.abc import Iterator

import numpy as np

from ....core.encoding import Field, Indices, Mask, Matrix, Vector
from ....core.streams import stream
from ....schemas.rules.formulas import Factor
from ..smoothing import count_units
from .base import Terms, Transform
from .table import EXCEPTIONS, Table, Values, Variable, by_frequency, is_few, same

YES = {"1", "true", "t", "yes", "y"}
NEVER = 1e12  # conflicts for a pair that may not be joined. It is finite, since sums of them are taken apart again
SURPRISE = 12
"""Minus the log of the probability that a dummy would avoid the others of its set by chance."""


class Dummies(Transform):
    def __init__(self, table: Table, members: list[str], unions: list[str]) -> None:
        """`unions` are further dummies that the members determine, as the south is some of the regions."""
        self._names, self._name = members + unions, table.new_name(f"{members[0]} to {members[-1]}")
        levels, codes = by_frequency(_keys(table.values, self._names))
        first = np.unique(codes, return_index=True)[1]
        self._patterns = np.column_stack([table.values[name][first] for name in self._names])
        self._common = self._patterns[count_units(codes, table.units)[1] >= table.min_units]
        self.note = f"{', '.join(members)}: dummies that exclude each other, so they are drawn as one category."
        self.note += f" It also gives {', '.join(unions)}." if unions else ""
        category = Variable(Field(self._name, len(levels)), is_shared=table.variables[members[0]].is_shared)
        table.replace(self._names, [(category, codes)])

    def invert(self, values: Values, rng: np.random.Generator) -> Mask:
        codes = np.nan_to_num(values[self._name]).astype(np.intp)
        values |= zip(self._names, self._patterns[codes].T, strict=True)
        return np.zeros(len(codes), dtype=bool)

    def restate(self, values: Values) -> None:
        cells = np.column_stack([values[name] for name in self._names])
        filled = ~np.isnan(cells).all(axis=1)
        agreement = [same(cells[filled], pattern).sum(axis=1) for pattern in self._common]
        if agreement:
            cells[filled] = self._common[np.argmax(agreement, axis=0)]
        values |= zip(self._names, cells.T, strict=True)

    def terms(self, factor: Factor) -> Terms:
        return [(Factor(self._name) if factor.column in self._names else factor,)]


def find_dummies(table: Table) -> Iterator[Transform]:
    sample = table.sample()
    found = {
        name: _state(variable, table.values[name])
        for name, variable in table.variables.items()
        if _may_be(sample, name)
    }
    states = {name: state for name, state in found.items() if state is not None}
    names = list(states)
    if len(names) < 2:
        return
    overlaps, both_answered = _cross_products(list(states.values()))
    sizes, answered = np.diag(overlaps), np.diag(both_answered)
    is_shared = np.array([table.variables[name].is_shared for name in names])
    is_asked_alike = both_answered >= (1 - EXCEPTIONS) * np.maximum.outer(answered, answered)
    conflicts = np.where(is_asked_alike & (is_shared[:, None] == is_shared), overlaps, NEVER)
    units_per_row = table.count_units(np.ones(len(table.units), dtype=bool)) / len(table.units)
    left = np.ones(len(names), dtype=bool)
    while True:
        cliques = {tuple(_clique(conflicts, seed, left)) for seed in np.flatnonzero(left).tolist()}
        sets = [_beyond_chance(np.array(clique), sizes, answered, units_per_row) for clique in sorted(cliques)]
        sets = [one for one in sets if len(one) > 1]
        if not sets:
            return
        for one in sorted(sets, key=lambda one: (not _is_complete(one, sizes, answered), -len(one))):
            if left[one].all():
                left[one], members = False, [names[j] for j in one]
                on = np.sum([states[name] == 1 for name in members], axis=0)
                if is_few((on > 1).sum(), (on > 0).sum()) and table.has_evidence(on > 0):
                    # A union holds each member wholly or not at all, which spares most a pass over the rows.
                    is_whole = ((overlaps[:, one] == 0) | (overlaps[:, one] == sizes[one])).all(axis=1)
                    others = np.flatnonzero(left & is_whole & (is_shared == is_shared[one[0]]))
                    unions = [j for j in others if _determine(table.values, members, names[j])]
                    left[unions] = False
                    yield Dummies(table, members, [names[j] for j in unions])


def _may_be(sample: Table, name: str) -> bool:
    variable, values = sample.variables[name], sample.values[name]
    return variable.is_free and not variable.ticks and len(np.unique(values[variable.is_answer(values)])) <= 2


def _state(variable: Variable, values: Vector) -> np.ndarray | None:
    """1 for on, 0 for off and -1 for no answer, if the column is a dummy. Without a 1 or a yes, the rarer is on."""
    answered = variable.is_answer(values)
    levels, counts = np.unique(values[answered], return_counts=True)
    if len(levels) != 2:
        return None
    labels = [variable.labels[int(level)].lower() if variable.labels else f"{level:g}" for level in levels]
    on = next((level for level, label in zip(levels, labels, strict=True) if label in YES), levels[counts.argmin()])
    return np.where(answered, values == on, -1).astype(np.int8)


def _cross_products(states: list[np.ndarray]) -> tuple[Matrix, Matrix]:
    """For each pair, the rows in which both are on, and those in which both are answered."""
    products, step = np.zeros((2, len(states), len(states))), 20_000
    for start in range(0, len(states[0]), step):
        block = np.array([state[start : start + step] for state in states])
        for product, cells in zip(products, (block == 1, block >= 0), strict=True):
            cells = cells.astype(np.float32)
            product += cells @ cells.T
    return products[0], products[1]


def _clique(conflicts: Matrix, seed: int, left: Mask) -> list[int]:
    """Grown greedily from the columns that follow, since a set's dummies usually stand together."""
    sizes, members, candidates = np.diag(conflicts), [], np.flatnonzero(left)
    # A row with two dummies on counts against both, and chance gives some dummies more than their share of errors.
    allowed, found = 3 * EXCEPTIONS * sizes + (sizes >= SURPRISE), np.zeros(len(left))
    candidates = candidates[np.argsort((candidates - seed) % len(left))]
    while len(candidates):
        members.append(new := candidates[0])
        found += conflicts[new]
        candidates = candidates[(found[candidates] <= allowed[candidates]) & (candidates != new)]
    while (excess := (found - sizes - allowed)[members]).max() > 0:  # an early member may clash with many later ones
        found -= conflicts[members.pop(excess.argmax())]
    return sorted(members)


def _is_complete(members: Indices, sizes: Vector, answered: Vector) -> bool:
    return is_few(abs(sizes[members].sum() - answered[members].max()), sizes[members].sum() - sizes[members].max())


def _beyond_chance(members: Indices, sizes: Vector, answered: Vector, units_per_row: float) -> Indices:
    """Without the dummies that are so seldom on that they may miss the others by chance."""
    while len(members) > 1:
        own, rows = sizes[members], answered[members]
        surprise = -units_per_row * own * np.log(np.maximum(rows - (own.sum() - own), 1) / rows)
        if surprise.min() >= SURPRISE or (surprise.max() >= SURPRISE and _is_complete(members, sizes, answered)):
            break
        members = np.delete(members, surprise.argmin())
    return members


def _keys(values: Values, names: list[str]) -> Vector:
    """Equal for rows with the same pattern."""
    keys = np.zeros(len(values[names[0]]))
    for name, weight in zip(names, stream("patterns").random(len(names)), strict=True):
        keys += weight * np.nan_to_num(values[name], nan=np.pi)
    return keys


def _determine(values: Values, members: list[str], name: str) -> bool:
    return len(np.unique(_keys(values, members))) == len(np.unique(_keys(values, [*members, name])))
