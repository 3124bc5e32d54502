"""Predicate singling out (Cohen and Nissim 2020), after Anonymeter (Giomi et al. 2023).

The attacker holds the file alone. From a synthetic row they grow a predicate, a random column at a time, until no other
synthetic row meets it. They succeed if exactly one real person does. It is tried on both real parts at once: if the
file leaks nothing, that person is in either part in proportion to its size, so unequal parts need no fitted correction.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.encoding import Mask
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..gate.pooling import pooled_finding
from .coarse import is_undecided
from .outcomes import Outcomes, normalised_excess
from .predicates import Predicates

# Each condition of each predicate is tried on every real and synthetic row, so these two bound the time.
ATTACKS, MOST_COLUMNS = 8_000, 12
MOST_ROUNDS = 4  # a short file's rows each give several predicates, but further ones would find the same people


def singling_out(file: FileUnderTest) -> Iterator[Finding]:
    rounds = min(MOST_ROUNDS, max(1, file.share_of(ATTACKS) // len(file.synthetic)))
    parts, isolates = zip(*(_attacks(fit, turn) for fit in file.fits for turn in range(rounds)), strict=True)
    every_row, gave_one = Outcomes.pooled(parts), np.concatenate(isolates)
    odds = sum(len(fit.records.training) for fit in file.fits) / sum(len(fit.records.holdout) for fit in file.fits)
    statistic = partial(normalised_excess, control_scale=odds)

    def finding(outcomes: Outcomes, note: str) -> Finding:
        found = pooled_finding(file, "singling_out", outcomes, statistic, note)
        return found._replace(holdout=odds * (found.holdout or 0))

    found = finding(made := every_row.only(gave_one), f"{gave_one.sum() // 2:,} attacks")
    if is_undecided(found, made, statistic, file.limits.of("singling_out")):
        found = finding(every_row, f"{gave_one.mean():.0%} of the rows stand alone; the others count as failed attacks")
    yield found


def _attacks(file: FileUnderTest, turn: int) -> tuple[Outcomes, Mask]:
    """Each row's outcome in the training part and in the holdout, and whether it gave a predicate at all."""
    records, predicates = file.records, _grow_predicates(file, file.stream(f"singling out {turn}"))
    lengths = predicates.lengths_that_isolate(file.synthetic)
    people = predicates.only_match(records.rows, lengths)
    is_found, is_member = people >= 0, records.is_training[people]
    # Predicates that find the same unit are one piece of evidence. One that finds nobody goes with its row.
    units = np.where(is_found, records.units[people], len(records.rows) + file.fit * ATTACKS + np.arange(len(people)))
    successes, sides = np.r_[is_found & is_member, is_found & ~is_member], np.repeat([True, False], len(people))
    outcomes = Outcomes(successes.astype(float), sides, np.tile(units, 2), np.full(len(sides), file.fit))
    return outcomes, np.tile(lengths > 0, 2)


def _grow_predicates(file: FileUnderTest, rng: np.random.Generator) -> Predicates:
    """A category must be equal. A number must be at least as far from the median, on the same side."""
    rows, known = file.synthetic[: file.share_of(ATTACKS)], (values[~np.isnan(values)] for values in file.synthetic.T)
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
