"""Linkability and inference, after Giomi et al. (2023), and direct linkage for files whose rows are real people."""

from collections.abc import Iterator

import numpy as np

from ...core.encoding import Indices, Mask, Matrix
from ..gate.findings import Finding
from ..inference.intervals import Estimate, rate, relative_risk, widened, worst
from .exposure import Exposure

LINK_ATTACKS = 3_000
INFERENCE_ATTACKS = 20_000
"""On each side."""
TOLERANCE = 0.05
CLEARLY = 50
"""How many times less often than the bounds allow a single column may fail by chance."""


def linkability(exposure: Exposure) -> Iterator[Finding]:
    """Two files each hold half of a person's columns. Do both halves lead to the same synthetic row?"""
    records, rng = exposure.records, exposure.stream("linkability")
    if len(records.fields) < 2:
        yield Finding("linkability", Estimate.exactly(0), note="one column cannot be linked to another")
        return
    people = records.targets[records.some_targets(LINK_ATTACKS)]
    rows = records.rows[people]
    first_half = rng.permuted(np.tile(np.arange(rows.shape[1]) % 2 == 0, (len(rows), 1)), axis=1)
    first, second = (_nearest_knowing(exposure, rows, known) for known in (first_half, ~first_half))
    training, holdout = records.rates(first == second, people, exposure.z)
    yield Finding(
        "linkability", relative_risk(training, holdout), training.value, holdout.value, f"{len(rows):,} attacks"
    )


def inference(exposure: Exposure, limit: float) -> Iterator[Finding]:
    """The attacker knows all else about a person, and takes the secret from the nearest synthetic row."""
    records, rng, z = exposure.records, exposure.stream("inference"), exposure.z
    if len(records.fields) < 2 or not records.secrets:
        yield Finding("inference", Estimate.exactly(0), note="there is nothing to infer from")
        return
    people, secrets = [], []
    for side in (records.is_member, ~records.is_member):
        targets = records.targets[side]
        rows, places = np.nonzero(~np.isnan(records.rows[targets][:, records.secrets]))
        chosen = rng.permutation(len(rows))[:INFERENCE_ATTACKS]
        people.append(targets[rows[chosen]])
        secrets.append(np.array(records.secrets)[places[chosen]])
    people, secrets = np.concatenate(people), np.concatenate(secrets)
    nearest = _nearest_knowing(exposure, records.rows[people], np.arange(len(records.fields)) != secrets[:, None])
    truth, guess = records.rows[people, secrets], exposure.synthetic[nearest, secrets]
    tolerance = np.array([0 if field.is_category else TOLERANCE for field in records.fields])[secrets]
    right = np.abs(guess - truth) <= tolerance * np.abs(truth)

    training, holdout = records.rates(right, people, z)
    pooled, note = relative_risk(training, holdout), f"{len(people):,} attacks"
    # One column has too few attacks to be cleared alone, but safe columns must not hide one that clearly leaks.
    sure = widened(z, CLEARLY * len(records.secrets))
    for j in records.secrets:
        rates = records.rates(right[secrets == j], people[secrets == j], sure)
        if (alone := relative_risk(*rates)).low > max(limit, pooled.low):
            pooled, (training, holdout), note = alone, rates, f"worst column: {records.fields[j].name}"
    yield Finding("inference", pooled, training.value, holdout.value, note)


def direct_linkage(exposure: Exposure, link: Indices, keys_alone: bool) -> Iterator[Finding]:
    """How often the row nearest to a person is the one that was made from them, knowing all columns or the keys."""
    records = exposure.records
    sources = link[exposure.order]
    linked = np.flatnonzero(np.bincount(link))
    people = exposure.stream("direct linkage").permutation(linked)[:LINK_ATTACKS]
    columns = np.arange(len(records.fields))
    by_keys, by_all = (
        rate(
            sources[_nearest_knowing(exposure, records.rows[people], known)] == people,
            records.units[people],
            exposure.z,
        )
        for known in (np.isin(columns, records.keys), columns >= 0)
    )
    chance = 1 / len(linked)
    found, knowing = (by_keys, "the keys") if keys_alone else (worst([by_keys, by_all], exposure.z), "any column")
    yield Finding("direct_linkage", found.as_share(), found.value, chance, f"knowing {knowing}")
    yield Finding("full_linkage", by_all, by_all.value, chance)


def _nearest_knowing(exposure: Exposure, rows: Matrix, known: Mask) -> Indices:
    return exposure.records.space.nearest(np.where(known, rows, np.nan), exposure.shelves).indices[:, 0]
