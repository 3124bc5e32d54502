"""Predicate singling out (Cohen and Nissim 2020), after Anonymeter (Giomi et al. 2023).

The attacker holds the file alone. From a synthetic row they grow a predicate, a random column at a time, until no other
synthetic row meets it. They succeed if exactly one real person does. It is tried on both real parts at once: if the
file leaks nothing, that person is in either part in proportion to its size, so unequal parts need no fitted correction.
"""

from collections.abc import Iterator

import numpy as np

from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import normalised_excess, rate, wilson
from .predicates import Predicates

# Each condition of each predicate is tried on every real and synthetic row, so these two bound the time.
ATTACKS, MOST_COLUMNS = 8_000, 12


def singling_out(file: FileUnderTest) -> Iterator[Finding]:
    records, rng, z = file.records, file.stream("singling out"), file.z
    predicates = _grow_predicates(file, rng)
    lengths = predicates.lengths_that_isolate(file.synthetic)
    people = predicates.only_match(records.rows, lengths)[lengths > 0]
    if not len(people):  # nothing in the file is unique, which so many tries show
        yield Finding("singling_out", wilson(0.0, min(ATTACKS, len(file.synthetic)), z), note="no row stands alone")
        return
    # Predicates that find the same unit are one piece of evidence.
    units = np.where(people >= 0, records.units[people], len(records.rows) + np.arange(len(people)))
    training = rate((people >= 0) & records.is_training[people], units, z)
    holdout = rate((people >= 0) & ~records.is_training[people], units, z)
    rates = training, holdout.times(len(records.training) / len(records.holdout))
    yield Finding.of_rates("singling_out", normalised_excess(*rates), rates, f"{len(people):,} attacks")


def _grow_predicates(file: FileUnderTest, rng: np.random.Generator) -> Predicates:
    """A category must be equal. A number must be at least as far from the median, on the same side."""
    rows, known = file.synthetic[:ATTACKS], (values[~np.isnan(values)] for values in file.synthetic.T)
    medians = np.array([np.partition(v, len(v) // 2)[len(v) // 2] if len(v) else np.nan for v in known])
    is_category = np.array([field.is_category for field in file.records.fields])
    columns = np.full((len(rows), MOST_COLUMNS), -1)
    for chosen, row in zip(columns, rows, strict=True):
        order = rng.permutation(np.flatnonzero(~np.isnan(row)))[:MOST_COLUMNS]
        chosen[: len(order)] = order
    values = np.take_along_axis(rows, columns, axis=1)
    low = np.where(is_category[columns] | (values >= medians[columns]), values, -np.inf)
    high = np.where(is_category[columns] | (values <= medians[columns]), values, np.inf)
    return Predicates(columns, low, high)
