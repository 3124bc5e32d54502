"""A column that is a function of others is left out, and computed again from their protected values.

What the function does not explain stays with the synthesizer: a category that says where the cell is blank or holds a
code instead, and the column's own amounts in the rows where its sources have none.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from ....core.encoding import Mask, Vector
from ....schemas.rules.formulas import Factor
from ...synthesizers.declared import Computed
from ...synthesizers.dependencies import UNITS_PER_VALUE
from ..smoothing import count_units
from .base import Terms, Transform
from .limits import PRECISION, Limits
from .parts import Category, hot_deck, part_of
from .table import Table, Values, Variable, is_few, mode, same

COMPUTED, ROUNDED = np.inf, -np.inf
"""Two states of a cell. Any other state is the cell's own value. A rounded one has a decimal less than its column."""
MOST_OWN = 0.25
"""A column with more amounts of its own is a better predictor whole than in two parts."""
CLEARER = 10
"""Rows that bear a relation out, for each that breaks it. Those with the commonest value do not count."""


class Relation(ABC):
    sources: list[Variable]
    gives_levels = False
    """It gives the column's encoded values, and only ones that enough units hold. Otherwise it gives amounts."""

    @abstractmethod
    def __call__(self, values: Values) -> Vector:
        """NaN where it is not defined."""

    @property
    @abstractmethod
    def words(self) -> str:
        """Such as "the logarithm of wage"."""

    @property
    def is_identity(self) -> bool:
        return False

    @property
    def names(self) -> str:
        *others, last = (source.name for source in self.sources)
        return f"{', '.join(others)} and {last}" if others else last


class Fit:
    """How well a relation explains a column."""

    def __init__(self, table: Table, variable: Variable, relation: Relation) -> None:
        self.variable, self.relation, values = variable, relation, table.values[variable.name]
        computed, answered = relation(table.values), variable.is_answer(values)
        self.defined = ~np.isnan(computed)
        compared = self.defined & answered
        if relation.gives_levels:
            agrees = rounded = values == computed
        else:
            amounts, decimals = variable.amounts(values), decimals_of(variable)
            agrees = rounded = is_close(amounts, computed, decimals)
            if decimals and decimals > 1 and not variable.field.is_category:
                rounded = (amounts == amounts.round(decimals - 1)) & is_close(amounts, computed, decimals - 1)
        self.exceptions = compared & ~agrees & ~rounded
        telling = compared & ~self.exceptions & (values != (mode(values[compared]) if compared.any() else 0))
        count = self.exceptions.sum()
        self.holds = is_few(count, compared.sum()) and CLEARER * count <= telling.sum() and table.has_evidence(telling)
        if not self.holds:
            return
        states = np.select([~self.defined | agrees, rounded], [COMPUTED, ROUNDED], values)
        odd = states != COMPUTED
        distinct, holders = count_units(states[odd], table.units[odd])
        self.states = np.full(len(states), COMPUTED)
        for state in distinct[holders >= table.min_units]:
            self.states[same(states, state)] = state
        self.fills, unexplained = self._fills(table)
        self.has_own = not is_few(unexplained.sum(), compared.sum()) and table.has_evidence(unexplained)
        self.loses_cells = bool(unexplained.any())
        if self.has_own:
            is_mostly_own = (unexplained & answered).sum() > MOST_OWN * answered.sum() and not relation.is_identity
            self.holds = not (variable.field.is_category or relation.gives_levels or is_mostly_own)

    @property
    def has_states(self) -> bool:
        return bool((self.states != COMPUTED).any())

    def _fills(self, table: Table) -> tuple[dict[float, float], Mask]:
        """What the column holds for each reason why the relation is not defined, and the rows that differ from it."""
        values, reasons = table.values[self.variable.name], _reasons(self.relation, table.values)
        fills, unexplained = {}, np.zeros(len(values), dtype=bool)
        for reason in np.unique(reasons[~self.defined]).tolist():
            rows = ~self.defined & (reasons == reason)
            usual = rows & same(values, fill := mode(values[rows]))
            fills[reason] = fill if table.count_units(usual) >= table.min_units else np.nan
            unexplained |= rows & ~same(values, fills[reason])
        return fills, unexplained


class Derived(Transform):
    _is_in_view = False

    def __init__(self, table: Table, fit: Fit) -> None:
        variable, relation = fit.variable, fit.relation
        self._variable, self._relation, self._fills = variable, relation, fit.fills
        field, values = variable.field, table.values[variable.name]
        self._has_own, has_state = fit.has_own, fit.defined | fit.has_own
        states = np.where(~fit.defined & np.isnan(values), np.nan, fit.states)
        self._states = Category(table, variable, "state", states[has_state], has_state)
        own = [(part_of(variable, field), np.where(fit.defined, np.nan, values))] if fit.has_own else []
        self._limits, self._common = None, np.empty(0, dtype=np.intp)
        self._is_single = field.decimals is None and _is_single(values)
        if field.is_category:
            held = variable.is_answer(values)
            levels, holders = count_units(values[held], table.units[held])
            self._common = levels[holders >= table.min_units].astype(np.intp)
        elif not relation.gives_levels:
            is_open = len(relation.sources) == 1 and not fit.has_states and not own
            self._limits = Limits(values, table.units, field, table.min_units, is_open)
        self.note = f"{field.name}: {relation.words}, so it is computed and not drawn."
        if corrected := int((fit.exceptions & (fit.states == COMPUTED)).sum()):
            self.note += f" Rows that break this, and are taken for errors: {corrected:,}."
        table.replace([field.name], own)

    def invert(self, values: Values, rng: np.random.Generator) -> Mask:
        name, rows = self._variable.name, np.ones(len(values[self._relation.sources[0].name]), dtype=bool)
        states = self._states.drawn(values, rows, rng)
        own = np.where(np.isnan(states), np.nan, hot_deck(values[name], rows, rng)) if self._has_own else None
        values[name], outside = self._cells(values, states, own)
        return outside

    def restate(self, values: Values) -> None:
        if (cells := values.get(self._variable.name)) is None:  # a set of dummies, which has no column in the file
            return
        states, own = np.full(len(cells), COMPUTED), cells if self._has_own else None
        for state in self._states.levels[self._states.levels != COMPUTED]:
            in_state = self._cells(values, np.full(len(cells), state), own)[0] if state == ROUNDED else state
            states[same(cells, in_state)] = state
        values[self._variable.name] = self._cells(values, states, own)[0]

    def keep_in_view(self, table: Table, available: dict[str, Variable]) -> None:
        variable, sources = self._variable, self._relation.sources
        if self._has_own or any(available.get(source.name) is not source for source in sources):
            return
        available[variable.name], self._is_in_view = variable, True
        if self._relation.gives_levels and sources[0].name in table.variables and _has_few_values(table, sources[0]):
            # Much may change where a band ends. It stays as a predictor, which a synthesizer looks up from its source.
            table.add(sources[0].name, part_of(variable, variable.field), self._relation(table.values))
        else:
            self.computed = Computed(variable.field, [source.name for source in sources], self._computed)

    def terms(self, factor: Factor) -> Terms:
        is_replaced = factor.column == self._variable.name and not self._is_in_view
        return [(Factor(source.name),) for source in self._relation.sources] if is_replaced else [(factor,)]

    def _computed(self, values: Values) -> Vector:
        return self._cells(values, np.full(len(values[self._relation.sources[0].name]), COMPUTED), None)[0]

    def _cells(self, values: Values, states: Vector, own: Vector | None) -> tuple[Vector, Mask]:
        computed = self._relation(values)
        defined, is_computed = ~np.isnan(computed), np.isinf(states)
        cells, outside = self._encoded(np.where(is_computed, computed, np.nan), states == ROUNDED)
        cells = np.where(is_computed, cells, states)
        if own is None:
            own, reasons = np.full(len(cells), np.nan), _reasons(self._relation, values)
            for reason, fill in self._fills.items():
                own[reasons == reason] = fill
        cells = np.where(defined, cells, own)
        if self._limits:
            cells, beyond = self._limits.apply(cells)
            outside |= beyond
        return cells, outside

    def _encoded(self, computed: Vector, is_rounded: Mask) -> tuple[Vector, Mask]:
        """As the column stores them, and the rows for which it has no such value."""
        field, decimals = self._variable.field, decimals_of(self._variable)
        if self._relation.gives_levels:
            return computed, np.zeros(len(computed), dtype=bool)
        if field.is_category:
            codes = self._common[np.argsort(self._variable.numbers[self._common])]
            numbers, defined = self._variable.numbers[codes], ~np.isnan(computed)
            nearest = np.searchsorted((numbers[1:] + numbers[:-1]) / 2, computed)
            return np.where(defined, codes[nearest], np.nan), defined & ~is_close(numbers[nearest], computed, decimals)
        if decimals is not None:
            computed = np.where(is_rounded, computed.round(decimals - 1), computed)
        cells = replace(field, low=None, high=None).tidy(computed)
        cells = cells.astype(np.float32).astype(float) if self._is_single else cells
        return cells, np.isin(cells, field.special_codes)


def derive(table: Table, sample: Table, proposals: Iterable[tuple[Variable, Relation]]) -> Iterator[Transform]:
    """Takes the proposals that hold. Those that leave the least to the synthesizer go first, and then the earlier."""
    costs = []
    for variable, relation in proposals:
        # Computed from kept columns alone, a cell that should be replaced would get its real value back.
        is_allowed = variable.may_follow(relation.sources) and not all(source.is_kept for source in relation.sources)
        if is_allowed and (fit := Fit(sample, variable, relation)).holds:
            costs.append(((fit.has_own, fit.loses_cells, fit.has_states), variable, relation))
    for _, variable, relation in sorted(costs, key=lambda entry: entry[0]):
        are_left = all(table.variables.get(one.name) is one for one in (variable, *relation.sources))
        if are_left and (fit := Fit(table, variable, relation)).holds and _has_common_levels(table, fit):
            yield Derived(table, fit)


def decimals_of(variable: Variable) -> int | None:
    if not variable.field.is_category:
        return variable.field.decimals
    return max((len(variable.labels[code].partition(".")[2]) for code in variable.field.scale), default=0)


def is_close(amounts: Vector, computed: Vector, decimals: int | None, margin: float = 0.02) -> Mask:
    """Equal but for rounding, to the column's decimals or to single precision. The `margin` is for fitted constants."""
    rounding = 0 if decimals is None else (0.5 + margin) * 10.0**-decimals
    sizes = np.abs(amounts)
    single = 0 if decimals == 0 else PRECISION * (sizes + min(1, np.nanmax(sizes, initial=0)))
    return np.abs(amounts - computed) <= rounding + single


def _is_single(values: Vector) -> bool:
    """Stored in single precision. A text file may have cost some cells their sixteenth digit."""
    return np.allclose(values.astype(np.float32), values, rtol=1e-13, atol=0, equal_nan=True)


def _has_few_values(table: Table, variable: Variable) -> bool:
    return len(np.unique(table.values[variable.name])) * UNITS_PER_VALUE <= len(np.unique(table.units))


def _has_common_levels(table: Table, fit: Fit) -> bool:
    """A category's rare levels are never released, and each would cost the rows that come out at it."""
    if not fit.variable.field.is_category or fit.relation.gives_levels:
        return True
    values = table.values[fit.variable.name]
    held = fit.variable.is_answer(values)
    holders = count_units(values[held], table.units[held])[1]
    return bool(holders[holders < table.min_units].sum() <= 0.1 * holders.sum())


def _reasons(relation: Relation, values: Values) -> Vector:
    """The code of the first source that has no answer: infinity for a blank, and minus infinity if all have one."""
    reasons = np.full(len(values[relation.sources[0].name]), -np.inf)
    for source in reversed(relation.sources):
        cells = values[source.name]
        reasons = np.where(source.is_answer(cells), reasons, np.where(np.isnan(cells), np.inf, cells))
    return reasons
