"""Functions of several columns: sums, differences and means with a constant, and products and ratios."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ....core.combinations import EVIDENCE, MOST_FACTORS, whole_combinations
from ....core.encoding import Mask, Matrix, Vector
from .base import Transform
from .derived import Relation, decimals_of, derive, is_close
from .table import Table, Values, Variable

MOST_BLOCKS = 6
TRIMS, TRIMMED = 3, 0.04
"""Typing errors hide an identity from least squares, so the rows that fit worst are dropped, a few times over."""
TIGHT = 0.03
"""Only a column that the others predict this well, in standard deviations, can be part of an identity."""
EXACT, ROUNDED = 1e-6, 0.02


@dataclass
class Sum(Relation):
    sources: list[Variable]
    weights: list[float]
    constant: float = 0
    skips_blanks: bool = False
    """As a score over the items that were answered does."""

    def __call__(self, values: Values) -> Vector:
        parts = np.array([k * one.amounts(values[one.name]) for one, k in zip(self.sources, self.weights, strict=True)])
        is_defined = ~np.isnan(parts).all(axis=0) if self.skips_blanks else ~np.isnan(parts).any(axis=0)
        return np.where(is_defined, np.nansum(parts, axis=0) + self.constant, np.nan)

    @property
    def words(self) -> str:
        return f"a linear function of {self.names}"


@dataclass
class Product(Relation):
    sources: list[Variable]
    powers: list[float]
    constant: float = 1

    def __call__(self, values: Values) -> Vector:
        with np.errstate(all="ignore"):
            parts = [one.amounts(values[one.name]) ** k for one, k in zip(self.sources, self.powers, strict=True)]
            computed = self.constant * np.prod(parts, axis=0)
        return np.where(np.isfinite(computed), computed, np.nan)

    @property
    def words(self) -> str:
        return f"a {'product' if min(self.powers) > 0 else 'ratio'} of {self.names}"


def find_identities(table: Table, declared: Collection[str]) -> Iterator[Transform]:
    """`declared` are the columns from which an edit rule computes another. They are not computed in turn."""
    for kind in (Sum, Product):
        sample = table.sample()
        amounts = {name: sample.amounts(name) for name, one in table.variables.items() if not one.ticks}
        if kind is Product:
            amounts = {name: np.log(np.where(values > 0, values, np.nan)) for name, values in amounts.items()}
        amounts = {name: values for name, values in amounts.items() if _varies(values)}
        # The last column of an identity is the one to compute. A sum varies more than its parts, and a product has
        # more different values than its factors.
        size = {name: np.nanstd(values) if kind is Sum else len(np.unique(values)) for name, values in amounts.items()}
        ordered, proposals = {name: amounts[name] for name in sorted(amounts, key=size.__getitem__)}, []
        for identity in map(dict, dict.fromkeys(tuple(one.items()) for one in _identities(ordered))):
            if len(identity) < 3 or (kind is Product and len(identity) > MOST_FACTORS + 1):
                continue
            ranked = sorted(identity, key=lambda name: -size[name] * (abs(identity[name]) if kind is Sum else 1))
            free = [name for name in ranked if table.variables[name].is_free]
            # A sum can be solved for any term. A rounded product gives no factor back, and is then refused.
            for name in free[: 1 if kind is Sum else None]:
                if name not in declared:
                    proposals.append((table.variables[name], relation := _solved(kind, identity, name, sample)))
                    if isinstance(relation, Sum):
                        proposals.append((table.variables[name], replace(relation, skips_blanks=True)))
        yield from derive(table, sample, proposals)


def _varies(values: Vector) -> bool:
    known = values[~np.isnan(values)]
    return len(known) > EVIDENCE and bool(np.ptp(known))


def _solved(kind: type[Sum | Product], identity: dict[str, float], name: str, sample: Table) -> Relation:
    others = [one for one in sample.variables if one in identity and one != name]
    sources, weights = [sample.variables[one] for one in others], [-identity[one] / identity[name] for one in others]
    amounts, bare = sample.amounts(name), kind(sources, weights)(sample.values)
    with np.errstate(all="ignore"):
        rests = amounts - bare if kind is Sum else amounts / bare
    constant, decimals = float(np.median(rests[np.isfinite(rests)])), decimals_of(sample.variables[name])
    simplest_first = [round(constant), *(float(f"{constant:.{digits}g}") for digits in range(1, 8))]
    relations = [kind(sources, weights, one) for one in simplest_first]
    return max(relations, key=lambda relation: is_close(amounts, relation(sample.values), decimals).sum())


def _identities(columns: dict[str, Vector]) -> Iterator[dict[str, float]]:
    """Whole weights under which some of the columns add up to a constant, in most rows."""
    for names, rows in _blocks(columns):
        cells = np.column_stack([columns[name][rows] for name in names])
        for _ in range(1 + TRIMS):
            if len(cells) < len(names) + EVIDENCE:
                break
            centred = (cells - cells.mean(axis=0)) * (np.ptp(cells, axis=0) > 0)
            residuals = _residuals(centred)
            spreads = residuals.std(axis=0)
            tight = {names[j]: centred[:, j] for j in np.flatnonzero((spreads < TIGHT) & centred.any(axis=0))}
            for tolerance in (EXACT, ROUNDED):
                yield from ({**weights, name: -1} for name, weights in whole_combinations(tight, tolerance))
            misfit = (np.abs(residuals) / np.maximum(spreads, EXACT)).max(axis=1)
            cells = cells[misfit <= np.quantile(misfit, 1 - TRIMMED)]


def _residuals(centred: Matrix) -> Matrix:
    """Of each standardised column, regressed on all the others."""
    scaled = centred / np.maximum(centred.std(axis=0), 1e-300)
    precision = np.linalg.inv(scaled.T @ scaled / len(scaled) + 1e-10 * np.eye(scaled.shape[1]))
    return scaled @ precision / np.diag(precision)


def _blocks(columns: dict[str, Vector]) -> Iterator[tuple[list[str], Mask]]:
    """Sets of columns, each with enough rows in which all are filled. One starts from a column that is in none yet."""
    filled = {name: ~np.isnan(values) for name, values in columns.items()}
    left = fullest = sorted(filled, key=lambda name: -filled[name].sum())
    for _ in range(MOST_BLOCKS):
        if not left:
            return
        rows, block = filled[left[0]], {left[0]}
        least = min(rows.sum(), max(rows.sum() // 4, 4 * EVIDENCE))
        for name in sorted(fullest, key=lambda name: -(filled[name] & rows).sum()):
            if (rows & filled[name]).sum() >= max(least, len(block) + 2 * EVIDENCE):
                rows = rows & filled[name]
                block.add(name)
        left = [name for name in left if name not in block]
        if len(block) > 2:
            yield [name for name in columns if name in block], rows
