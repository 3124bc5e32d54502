"""Membership inference: was this person in the training part?

The attacker holds the file, the target's record, and every training record outside the target's own unit. They score
the target in several ways, and the best counts: by calibrated distance to the file (Chen et al. 2020), by the ratio of
the file's density to the real one (van Breugel et al. 2023), by the rare cells that a near row shares, and by a
classifier of synthetic against real rows. Refits serve as shadow models, which calibrate a score record by record
(Carlini et al. 2022).
"""

from collections.abc import Iterator

import numpy as np

from ...core.encoding import Vector
from ..gate.file_under_test import FileUnderTest
from ..gate.findings import Finding
from ..gate.pooling import pool, pooled_finding, worst_of
from ..inference.intervals import CLEAR_Z, bonferroni
from ..trees import fit_predict
from .closeness import DISTANCE_OFFSET, Closeness
from .outcomes import Outcomes, auc, true_positive_rate

OUTLIERS_WANTED = 2_500  # on each side: enough for an AUC's standard error to be under 0.01
MOST_CLASSIFIER_ROWS = 20_000  # as many as half of the targets, which they are set against


def membership(file: FileUnderTest) -> Iterator[Finding]:
    fits = [fit.records for fit in file.fits]
    scores = [_scores(fit) for fit in file.fits]
    for own, shadowed in zip(scores, _shadow_scores(file), strict=False):
        own["shadow models"] = shadowed
    attacks = pool(
        {name: records.outcomes(values, records.targets) for name, values in own.items()}
        for records, own in zip(fits, scores, strict=True)
    )
    attacks |= {f"{name}, reversed": _reversed(one) for name, one in attacks.items() if _avoids(one, len(attacks))}
    # The most isolated tenth, widened up to half where a tenth is too few to decide on.
    fewest = min(file.records.is_member.sum(), sum((~records.is_member).sum() for records in fits))
    share = float(np.clip(OUTLIERS_WANTED / fewest, 0.1, 0.5))
    is_outlier = np.concatenate([records.first_by_isolation(share) for records in fits])
    for group, inside in {"membership": np.ones_like(is_outlier), "outlier": is_outlier}.items():
        among = {name: one.only(inside & ~np.isnan(one.values)) for name, one in attacks.items()}
        for measure, statistic in (("auc", auc), ("tpr", true_positive_rate)):
            found = [
                pooled_finding(file, f"{group}_{measure}", one, statistic, _note(name, one), len(among))
                for name, one in among.items()
            ]
            worst = worst_of(found, file.z)
            yield worst._replace(estimate=worst.estimate.as_share())


def _note(attack: str, scores: Outcomes) -> str:
    return f"worst attack: {attack}; {scores.is_member.sum():,} members against {(~scores.is_member).sum():,} others"


def _scores(file: FileUnderTest) -> dict[str, Vector]:
    records, near = file.records, file.nearest.distances + DISTANCE_OFFSET
    real = records.neighbours.distances[:, : near.shape[1]] + DISTANCE_OFFSET
    return Closeness(file).by_file | {
        "distance against the neighbourhood": np.log(real.mean(axis=1) / near[:, 0]),
        "density ratio": np.log(real / near).mean(axis=1),
        "classifier": _classifier(file),
    }


def _shadow_scores(file: FileUnderTest) -> Iterator[Vector]:
    """How much nearer each fit's file is to a target than are the files of other fits that learnt from the target.

    A control has one such fit more than a member may have, so all use the same number, drawn at random.
    """
    if (shadows := len(file.fits) - 2) < 1:
        return
    nearness = np.full((len(file.records.rows), len(file.fits)), np.nan)
    is_shadow = np.zeros(nearness.shape, dtype=bool)
    for fit in file.fits:
        places = fit.records.places[fit.records.targets]
        nearness[places, fit.fit] = -np.log(fit.nearest.distances[:, :2] + DISTANCE_OFFSET).mean(axis=1)
        is_shadow[places, fit.fit] = fit.records.is_member
    for fit in file.fits:
        places = fit.records.places[fit.records.targets]
        usable = is_shadow[places] & (np.arange(len(file.fits)) != fit.fit)
        drawn = np.argsort(~usable + fit.stream("shadows").random(usable.shape), axis=1)[:, :shadows]
        usual = np.take_along_axis(np.where(usable, nearness[places], np.nan), drawn, axis=1).mean(axis=1)
        yield nearness[places, fit.fit] - usual


def _avoids(scores: Outcomes, attacks: int) -> bool:
    """A file that keeps away from the training records shows them by its holes."""
    return auc(_reversed(scores).only(~np.isnan(scores.values)), bonferroni(CLEAR_Z, attacks)).low > 0.5


def _reversed(scores: Outcomes) -> Outcomes:
    return scores._replace(values=-scores.values)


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
