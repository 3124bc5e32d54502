"""Files that keep something of each real row: partial synthesis, and a blend of real and reconstructed values."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ...core.columns import Columns, with_role
from ...core.encoding import Encoding, Field, Mask, Matrix
from ...core.key_classes import class_sizes
from ...core.units import number_units
from ...schemas.spec.synthesis import Synthesis


def cells_to_replace(table: pl.DataFrame, columns: Columns, encoding: Encoding, settings: Synthesis) -> Mask:
    """(rows, fields): every cell, unless the synthesis is partial."""
    shape, partial = (table.height, len(encoding.fields)), settings.partial
    if partial is None:
        return np.broadcast_to(True, shape)
    keys = [name for name in with_role(columns, "key") if name in encoding.names]
    rows = np.ones(table.height, dtype=bool)
    if partial.rows == "risky":
        units = number_units(table, columns)
        rows = class_sizes(pl.DataFrame([table[name] for name in keys]), units) < settings.min_units
        rows = np.isin(units, units[rows])  # a household's shared keys can only change for all of its members
    return np.outer(rows, np.isin(encoding.names, partial.columns or keys))


def blend(real: Matrix, made: Matrix, fields: Sequence[Field], share: float, rng: np.random.Generator) -> Matrix:
    """Two amounts are averaged. Any other cell is the real one with that chance."""
    blended = np.where(rng.random(real.shape) < share, real, made)
    for j, field in enumerate(fields):
        if not field.is_category:
            both = field.is_amount(real[:, j]) & field.is_amount(made[:, j])
            blended[both, j] = share * real[both, j] + (1 - share) * made[both, j]
    return blended
