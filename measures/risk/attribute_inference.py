"""Attribute inference, after Anonymeter (Giomi et al. 2023).

The attacker knows all about a person but one sensitive variable, and takes that from the nearest synthetic row.
"""

from collections.abc import Iterator

import numpy as np

from ...core.encoding import Indices, Vector
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..gate.pooling import or_leaking_column, pooled_finding
from ..inference.intervals import Estimate
from .coarse import is_undecided
from .outcomes import Outcomes, normalised_excess

ATTACKS = 20_000  # on each side; many, as they are shared among the sensitive variables
TOLERANCE = 0.05  # Anonymeter's: a guess at an amount is right if it is this close,
WIDEST = 0.25  # and within so many standard deviations, or every guess at a year or a date would be right


def attribute_inference(file: FileUnderTest) -> Iterator[Finding]:
    if len(file.records.fields) < 2 or not file.records.sensitive:
        yield Finding("inference", Estimate.exactly(0), note="there is nothing to infer from")
        return
    parts, columns, truths = zip(*map(_guesses, file.fits), strict=True)
    guesses, hidden, truth = Outcomes.pooled(parts), np.concatenate(columns), np.concatenate(truths)
    found = pooled_finding(file, "inference", guesses, normalised_excess, f"{len(hidden):,} attacks")
    if is_undecided(found, guesses, normalised_excess, file.limits.of("inference")):
        # A value that most people share is nobody's secret, and the few wrong guesses of it are mostly noise.
        usual = np.array([_majority(values) for values in file.records.rows[file.records.targets].T])
        if (is_secret := truth != usual[hidden]).any():
            note = f"{is_secret.sum():,} attacks on values that fewer than half of the people have"
            found = pooled_finding(file, "inference", guesses.only(is_secret), normalised_excess, note)
    yield or_leaking_column(file, found, guesses, hidden, normalised_excess)


def _majority(values: Vector) -> float:
    """The value that more than half of the cells have, if there is one."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return distinct[counts > counts.sum() / 2].max(initial=-np.inf)


def _guesses(file: FileUnderTest) -> tuple[Outcomes, Indices, Vector]:
    """Whether each is right, the column that it is about, and the true value."""
    records, rng = file.records, file.stream("inference")
    people, hidden = [], []
    for side in (records.is_member, ~records.is_member):
        targets = records.targets[side]
        rows, places = np.nonzero(~np.isnan(records.rows[targets][:, records.sensitive]))
        chosen = rng.permutation(len(rows))[:ATTACKS]
        people.append(targets[rows[chosen]])
        hidden.append(np.array(records.sensitive)[places[chosen]])
    people, hidden = np.concatenate(people), np.concatenate(hidden)
    nearest = file.nearest_knowing(people, np.arange(len(records.fields)) != hidden[:, None])
    truth, guess = records.rows[people, hidden], file.synthetic[nearest, hidden]
    tolerance = np.array([0 if field.is_category else TOLERANCE for field in records.fields])[hidden]
    widest = WIDEST * np.ma.masked_invalid(records.rows[records.targets]).std(axis=0).filled(0)
    is_right = np.abs(guess - truth) <= np.minimum(tolerance * np.abs(truth), widest[hidden])
    return records.outcomes(is_right, people), hidden, truth
