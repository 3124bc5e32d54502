"""Membership inference: was this person in the training part?

The attacker holds the file, the target's record, and every training record outside the target's own unit. They score
the target in three ways, and the best counts: by calibrated distance to the file (Chen et al. 2020), by the ratio of
the file's density to the real one (van Breugel et al. 2023), and by a classifier of synthetic against real rows.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.encoding import Vector
from ...schemas.spec.checks import CHECKS
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..inference.intervals import auc, true_positive_rate, worst
from ..trees import fit_predict

FALSE_POSITIVE_RATE = 0.01  # an AUC would hide an attack that is sure of a few people (Carlini et al. 2022)
DISTANCE_OFFSET = 0.01  # added to distances, so that two zeros compare as equal
OUTLIERS_WANTED = 2_500  # on each side: enough for an AUC's standard error to be under 0.01
MOST_CLASSIFIER_ROWS = 20_000  # as many as half of the targets, which they are set against


def membership(file: FileUnderTest) -> Iterator[Finding]:
    records, z = file.records, file.z
    near = file.nearest.distances
    closer = np.log((records.neighbour_distances[:, : near.shape[1]] + DISTANCE_OFFSET) / (near + DISTANCE_OFFSET))
    attacks = {
        "calibrated distance": closer[:, 0],
        "density ratio": closer.mean(axis=1),
        "classifier": _classifier(file),
    }
    # The most isolated tenth, widened up to half where a tenth is too few to decide on.
    share = float(np.clip(OUTLIERS_WANTED / min(records.is_member.sum(), (~records.is_member).sum()), 0.1, 0.5))
    groups = {"membership": np.ones(len(near), dtype=bool), "outlier": records.most_isolated(share)}
    units = records.units[records.targets]
    for group, inside in groups.items():
        members, others = inside & records.is_member, inside & ~records.is_member
        for measure, score in (("auc", auc), ("tpr", partial(true_positive_rate, FALSE_POSITIVE_RATE))):
            found = {
                name: score(s[members], s[others], units[members], units[others], z) for name, s in attacks.items()
            }
            best = max(found, key=lambda name: found[name].value)
            note = f"worst attack: {best}; {members.sum():,} members against {others.sum():,} others"
            check = f"{group}_{measure}"
            yield Finding(check, worst([*found.values()], z).as_share(), found[best].value, CHECKS[check].chance, note)


def _classifier(file: FileUnderTest) -> Vector:
    """How synthetic each target looks to trees that tell the file from the other half of the targets."""
    records, rng = file.records, file.stream("classifier")
    rows, synthetic = records.rows[records.targets], file.synthetic[:MOST_CLASSIFIER_ROWS]
    half = (rng.random(records.units.max() + 1) < 0.5)[records.units[records.targets]]
    scores = np.empty(len(rows))
    for own in (half, ~half):
        labels = np.repeat([0, 1], [(~own).sum(), len(synthetic)])
        inputs = np.vstack([rows[~own], synthetic])
        scores[own] = fit_predict(inputs, labels, rows[own], records.fields, objective="binary")
    return scores
