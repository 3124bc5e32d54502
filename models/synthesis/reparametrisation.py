"""The change from a table's columns to the working columns that a synthesizer and the protection see, and back.

Structure that a model would only approximate is taken out of the table, and is put back exactly after the draw.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from ...core.columns import Columns, with_role
from ...core.dataset import Dataset
from ...core.encoding import Encoding, Field, Mask, Matrix
from ...schemas.rules.formulas import Factor, Formula
from ..synthesizers.declared import Declared
from .transforms.bands import find_bands
from .transforms.base import Terms, Transform
from .transforms.calendars import find_calendars
from .transforms.clocks import find_clocks
from .transforms.curves import find_curves
from .transforms.dummies import find_dummies
from .transforms.durations import find_days_between, find_times_between
from .transforms.identities import find_identities
from .transforms.order import find_order
from .transforms.table import Table, Variable
from .transforms.zones import find_zones

MOST_TERMS = 16
"""A term that would become more, as a crossing of two long sums does, gives way to their main effects."""


class Constraints(NamedTuple):
    """The columns that the kind of file, or its structure, has a claim on."""

    given: Collection[str] = ()
    """Set before the draw or counted after it, so they stay as they are."""
    kept: Collection[str] = ()
    """Released with real cells, so they stay too."""
    shared: Collection[str] = ()
    """By the members of a household."""


class Reparametrisation:
    """Without transforms, the working columns are the table's own."""

    def __init__(
        self, encoding: Encoding, fields: Sequence[Field] | None = None, transforms: Sequence[Transform] = ()
    ) -> None:
        self._names, self._transforms = encoding.names, transforms
        self.fields = list(encoding.fields if fields is None else fields)
        self.names = [field.name for field in self.fields]
        self.notes = [transform.note for transform in transforms if transform.note]

    @classmethod
    def learn(
        cls, rows: Matrix, encoding: Encoding, dataset: Dataset, min_units: int, constraints: Constraints
    ) -> tuple[Self, Matrix]:
        """It also gives the real rows in the working columns. The same rows always give the same transforms."""
        given, kept, shared = constraints
        # Weights are scaled last, so no relation may lean on one.
        weights = [field for field in encoding.fields if field.name in with_role(dataset.columns, "weight")]
        variables = [
            Variable.of(field, levels, name in shared, name not in (*given, *kept), name in kept)
            for name, field, levels in zip(encoding.names, encoding.fields, encoding.levels, strict=True)
            if field not in weights
        ]
        table = Table(variables, dict(zip(encoding.names, rows.T, strict=True)), dataset.units, min_units)
        if not (transforms := list(_find(table, dataset.columns))):
            return cls(encoding), rows
        available = dict(table.variables)
        for transform in reversed(transforms):
            transform.keep_in_view(table, available)
        fields = [variable.field for variable in table.variables.values()]
        for weight in weights:
            before = encoding.names[: encoding.names.index(weight.name)]
            fields.insert(max((j + 1 for j, field in enumerate(fields) if field.name in before), default=0), weight)
        return cls(encoding, fields, transforms), np.column_stack([table.values[field.name] for field in fields])

    @property
    def changes_nothing(self) -> bool:
        return not self._transforms

    def working_cells(self, cells: Mask) -> Mask:
        """A mask over the table's columns, as one over the working columns. It holds in all that a transform made."""
        if self.changes_nothing:
            return cells
        places = [self._names.index(name) if name in self._names else -1 for name in self.names]
        return cells[..., places] | (np.array(places) < 0)

    def invert(self, rows: Matrix, rng: np.random.Generator) -> tuple[Matrix, Mask]:
        """The rows in the table's columns, and those in which a relation had to give way to a column's limits."""
        outside = np.zeros(len(rows), dtype=bool)
        if self.changes_nothing:
            return rows, outside
        values = {field.name: field.tidy(cells) for field, cells in zip(self.fields, rows.T, strict=True)}
        for transform in reversed(self._transforms):
            outside |= transform.invert(values, rng)
        return np.column_stack([values[name] for name in self._names]), outside

    def restate(self, rows: Matrix) -> Matrix:
        """Rows in the table's columns, with what follows from other columns computed again."""
        values = dict(zip(self._names, rows.T, strict=True))
        for transform in reversed(self._transforms):
            transform.restate(values)
        return np.column_stack([values[name] for name in self._names])

    def rewrite(self, formulas: Sequence[Formula]) -> Declared:
        """The regressions in the working columns, and in those that are computed from them.

        One whose response cannot be put so is left out, since keeping a different regression could do harm.
        """
        rewritten = []
        for formula in formulas:
            [response, *others], *more = self._expand([(formula.response,)])
            if not others and not more:
                terms = [term for term in self._expand(formula.terms) if response not in term]
                rewritten += [Formula(response, terms)] * bool(terms)
        named, computed = {name for formula in rewritten for name in formula.columns}, []
        for one in (transform.computed for transform in self._transforms):
            if one and one.field.name in named:
                named |= set(one.sources)
                computed.insert(0, one)
        return Declared(rewritten, computed)

    def _expand(self, terms: Terms) -> Terms:
        for transform in self._transforms:
            terms = [new for term in terms for new in _multiplied([transform.terms(factor) for factor in term])]
        categories = {field.name for field in self.fields if field.is_category and not field.scale}
        distinct: dict[tuple[Factor, ...], tuple[Factor, ...]] = {}
        for term in terms:
            term = tuple(one for j, one in enumerate(term) if one.column not in categories or one not in term[:j])
            distinct.setdefault(tuple(sorted(term)), term)
        return list(distinct.values())


def _multiplied(sums: list[Terms]) -> Terms:
    if np.prod([len(terms) for terms in sums]) > MOST_TERMS:
        return [term for terms in sums for term in terms]
    return [sum(parts, ()) for parts in product(*sums)]


def _find(table: Table, columns: Columns) -> Iterator[Transform]:
    """Each kind sees what the earlier ones left. A column is taken out before those that it is computed from."""
    equations = [
        (name, rule) for name, column in columns.items() for rule in column.edit_rules if rule.tree.verb == "="
    ]
    declared = {term for name, rule in equations if len(rule.columns) > 2 for term in rule.columns if term != name}
    yield from find_dummies(table)
    yield from find_curves(table)
    yield from find_bands(table)
    yield from find_identities(table, declared)
    yield from find_order(table)
    yield from find_zones(table)
    yield from find_times_between(table)
    yield from find_clocks(table)
    yield from find_days_between(table)
    yield from find_calendars(table)
