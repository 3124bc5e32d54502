"""Real records that were passed on with some of their cells blanked, as local suppression leaves them.

The attacker sees a row with blanks where real records have none, and finds the one person who has all its other cells.
"""

import numpy as np

from ...core.encoding import Indices, Matrix
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.chance import Tally, beyond_chance
from ..inference.intervals import Estimate

USUAL_HOLDERS = 5  # real records with a pattern of blanks. The search for copies covers rows with such a pattern
MOST_ROWS = 25_000
EQUAL = 1e-4  # the search is in single precision


def suppressed_copies(file: FileUnderTest) -> Finding:
    """A finding of `partial_copies`, where each row has its own set of columns."""
    tallies = np.sum([_matches(fit) for fit in file.fits], axis=0)[..., None]
    members, controls = (Tally(matched, examined) for matched, examined in tallies)
    [share] = beyond_chance(members, controls, Tally(np.zeros(1), np.zeros(1)), comparisons=1) / members.examined
    seen, unseen = members.at(0), controls.at(0)
    note = f"Rows with unusual blanks repeat all other cells of {seen} members, against {unseen} controls"
    return Finding("partial_copies", Estimate.exactly(float(share)), seen.rate, unseen.rate, note)


def _matches(file: FileUnderTest) -> list[tuple[int, float]]:
    """The records matched and those examined: the members, and the controls."""
    records = file.records
    real, made = _patterns(records.rows), _patterns(file.synthetic)
    patterns, holders = np.unique(real, return_counts=True)
    odd = np.flatnonzero(~np.isin(made, patterns[holders >= USUAL_HOLDERS]) & (made != 0))
    people, examined = np.zeros(0, dtype=np.intp), min(1.0, MOST_ROWS / max(1, len(odd)))
    if len(odd) > file.limits.of("partial_copies") * len(records.training):  # fewer could not pass the limit
        distances, nearest = records.space.nearest(file.synthetic[odd[:MOST_ROWS]], records.rows, 2, within=EQUAL)
        people = nearest[(distances[:, 0] <= EQUAL) & (distances[:, 1] > EQUAL), 0]
    sides = records.is_training, ~records.is_training
    return [(len(np.unique(records.units[people[side[people]]])), examined * side.sum()) for side in sides]


def _patterns(rows: Matrix) -> Indices:
    """A hash of each row's blanks, which is zero if it has none."""
    salts, hashes = np.random.default_rng(0).integers(2**53, size=rows.shape[1]), np.zeros(len(rows), dtype=np.intp)
    for values, salt in zip(rows.T, salts, strict=True):
        hashes[np.isnan(values)] ^= salt
    return hashes
