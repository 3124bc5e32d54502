"""How much of the data the models follow. Each parameter that is fitted tells a little about who is in them."""

from enum import IntEnum

import numpy as np

from ....core.encoding import Field, Indices, Mask, Vector


class Detail(IntEnum):
    MARGINS = 0
    """No column has predictors, but for those that say where it is skipped."""
    SPARSE = 1
    """A column has only its few best predictors."""
    LINEAR = 2
    """Generalised linear models, with no hidden layer and no trees. Only what they clearly miss is calibrated."""
    SMOOTH = 3
    """A number has a smooth quantile function and few bins, and only moments of pairs are matched."""
    FULL = 4


def sampled(units: Indices, share: float, rng: np.random.Generator) -> Mask:
    """A Poisson sample of whole units."""
    return (rng.random(units.max() + 1) < share)[units] if share < 1 else np.ones(len(units), dtype=bool)


def with_every_level(is_sampled: Mask, values: Vector, field: Field) -> Mask:
    """With a row for each level, special code or blank that the sample missed, since code must be tested on those."""
    if is_sampled.all():
        return is_sampled
    kinds = values if field.is_category else np.where(field.is_amount(values), np.inf, values)
    _, firsts, which = np.unique(kinds, return_index=True, return_inverse=True)
    return is_sampled | np.isin(np.arange(len(values)), firsts[np.bincount(which, is_sampled) == 0])
