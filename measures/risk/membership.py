"""Can an attacker tell who was in the training part? Three attacks score each real record, and the worst counts.

The attacker is strong: they hold the file and every training record but the target's own unit.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.encoding import Vector
from ..gate.findings import Finding
from ..inference.intervals import auc, found_at, worst
from ..trees import fit_predict
from .exposure import Exposure

FALSE_ALARMS = 0.01
SOFTENING = 0.01
"""Added to distances, so that two zeros compare as equal."""
OUTLIERS_WANTED = 2_500
MOST_CLASSIFIER_ROWS = 20_000


def membership(exposure: Exposure) -> Iterator[Finding]:
    records, z = exposure.records, exposure.z
    near = exposure.nearest.distances
    closer = np.log((records.usual_distances[:, : near.shape[1]] + SOFTENING) / (near + SOFTENING))
    attacks = {
        "calibrated distance": closer[:, 0],
        "density ratio": closer.mean(axis=1),
        "classifier": _classifier(exposure),
    }
    # The most isolated tenth, widened up to half where a tenth is too few to decide on.
    share = float(np.clip(OUTLIERS_WANTED / min(records.is_member.sum(), (~records.is_member).sum()), 0.1, 0.5))
    groups = {"membership": np.ones(len(near), dtype=bool), "outlier": records.most_isolated(share)}
    units = records.units[records.targets]
    for group, inside in groups.items():
        members, others = inside & records.is_member, inside & ~records.is_member
        for measure, score, chance in (("auc", auc, 0.5), ("tpr", partial(found_at, FALSE_ALARMS), FALSE_ALARMS)):
            found = {
                name: score(s[members], s[others], units[members], units[others], z) for name, s in attacks.items()
            }
            best = max(found, key=lambda name: found[name].value)
            note = f"worst attack: {best}; {members.sum():,} members against {others.sum():,} others"
            yield Finding(
                f"{group}_{measure}", worst(list(found.values()), z).as_share(), found[best].value, chance, note
            )


def _classifier(exposure: Exposure) -> Vector:
    """How synthetic each target looks to trees that tell the file from the other half of the targets."""
    records, rng = exposure.records, exposure.stream("classifier")
    rows, synthetic = records.rows[records.targets], exposure.synthetic[:MOST_CLASSIFIER_ROWS]
    half = (rng.random(records.units.max() + 1) < 0.5)[records.units[records.targets]]
    scores = np.empty(len(rows))
    for own in (half, ~half):
        labels = np.repeat([0, 1], [(~own).sum(), len(synthetic)])
        scores[own] = fit_predict(
            np.vstack([rows[~own], synthetic]), labels, rows[own], records.fields, objective="binary"
        )
    return scores
