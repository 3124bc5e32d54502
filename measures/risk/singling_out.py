"""Singling out, after Giomi et al. (2023): does a description that fits one synthetic row fit exactly one real person?

Each description is grown from a synthetic row, a random column at a time, until no other synthetic row fits it. It is
then tried on both real parts at once. If the file leaks nothing, the one person it finds is in either part in
proportion to its size, so parts of different sizes need no fitted correction.
"""

from collections.abc import Iterator

import numpy as np

from ..gate.findings import Finding
from ..inference.intervals import rate, relative_risk, wilson
from .exposure import Exposure
from .predicates import Descriptions

ATTACKS = 8_000
MOST_COLUMNS = 12


def singling_out(exposure: Exposure) -> Iterator[Finding]:
    records, rng, z = exposure.records, exposure.stream("singling out"), exposure.z
    descriptions = _describe(exposure, rng)
    lengths = descriptions.lengths_that_isolate(exposure.synthetic)
    people = descriptions.only_match(records.rows, lengths)[lengths > 0]
    if not len(people):  # nothing in the file is unique, which so many tries show
        yield Finding("singling_out", wilson(0.0, min(ATTACKS, len(exposure.synthetic)), z), note="no row stands alone")
        return
    # Descriptions that find the same unit are one piece of evidence.
    units = np.where(people >= 0, records.units[people], len(records.rows) + np.arange(len(people)))
    training = rate((people >= 0) & records.is_training[people], units, z)
    holdout = rate((people >= 0) & ~records.is_training[people], units, z)
    holdout = holdout.times(len(records.training) / len(records.holdout))
    yield Finding(
        "singling_out", relative_risk(training, holdout), training.value, holdout.value, f"{len(people):,} attacks"
    )


def _describe(exposure: Exposure, rng: np.random.Generator) -> Descriptions:
    """A category must be equal. A number must be at least as far from the middle, on the same side."""
    rows, known = exposure.synthetic[:ATTACKS], (values[~np.isnan(values)] for values in exposure.synthetic.T)
    middles = np.array([np.partition(v, len(v) // 2)[len(v) // 2] if len(v) else np.nan for v in known])
    is_category = np.array([field.is_category for field in exposure.records.fields])
    columns = np.full((len(rows), MOST_COLUMNS), -1)
    for chosen, row in zip(columns, rows, strict=True):
        order = rng.permutation(np.flatnonzero(~np.isnan(row)))[:MOST_COLUMNS]
        chosen[: len(order)] = order
    values = np.take_along_axis(rows, columns, axis=1)
    low = np.where(is_category[columns] | (values >= middles[columns]), values, -np.inf)
    high = np.where(is_category[columns] | (values <= middles[columns]), values, np.inf)
    return Descriptions(columns, low, high)
