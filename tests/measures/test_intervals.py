import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from synthgate.measures.gate.findings import Finding
from synthgate.measures.gate.verdict import hold_to
from synthgate.measures.inference.intervals import (
    UNKNOWN,
    Estimate,
    auc,
    excess,
    normalised_excess,
    rate,
    true_positive_rate,
    wilson,
    z_for,
)
from synthgate.schemas.spec.policy import Policy

Z = z_for(0.95)


def test_wilson_and_newcombe_give_the_published_bounds():
    # Newcombe (1998), 56/70 against 48/80.
    assert excess(wilson(56 / 70, 70, 1.96), wilson(48 / 80, 80, 1.96)) == pytest.approx(
        (0.2, 0.0524, 0.3339), abs=1e-4
    )


def test_a_household_counts_once():
    alone = rate(np.arange(100) % 2, np.arange(100), Z)
    assert rate(np.repeat(np.arange(100) % 2, 4), np.repeat(np.arange(100), 4), Z) == pytest.approx(alone)


def test_auc_counts_ties_as_half():
    scores = np.random.default_rng(0).integers(0, 5, 400) + np.repeat([1, 0], 200)
    found = auc(scores[:200], scores[200:], np.arange(200), np.arange(200), Z)
    assert found.value == pytest.approx(roc_auc_score(np.repeat([1, 0], 200), scores))


def test_equal_scores_find_no_more_than_the_false_positive_rate():
    assert true_positive_rate(
        0.01, np.zeros(900), np.zeros(900), np.arange(900), np.arange(900), Z
    ).value == pytest.approx(0.01)


def test_upper_bounds_hold_as_often_as_they_claim():
    rng, units, held = np.random.default_rng(0), np.arange(2000), []
    for _ in range(400):
        members, others = rng.normal(0.3, 1, 2000), rng.normal(0, 1, 2000)
        risk = normalised_excess(rate(rng.random(2000) < 0.46, units, Z), rate(rng.random(2000) < 0.4, units, Z))
        found = true_positive_rate(0.01, members, others, units, units, Z)
        held.append([auc(members, others, units, units, Z).high >= 0.584, found.high >= 0.02136, risk.high >= 0.1])
    assert np.mean(held, axis=0) == pytest.approx([0.95] * 3, abs=0.035)


@pytest.mark.parametrize(
    ("estimate", "verdict", "advice"),
    [
        (Estimate(0.05, 0.01, 0.09), "pass", ""),
        (Estimate(0.05, 0.0, 0.13), "inconclusive", "times the evidence"),
        (Estimate(0.1, 0.05, 0.15), "inconclusive", "probably above"),
        (Estimate(0.2, 0.1, 0.3), "fail", "It is above the limit"),
        (UNKNOWN, "inconclusive", "could not be measured"),
    ],
)
def test_only_an_upper_bound_within_the_limit_passes(estimate, verdict, advice):
    checked = hold_to(Policy.parse({"limits": {"inference": 0.09}}), Finding("inference", estimate))
    assert checked.verdict == verdict
    assert advice in checked.advice
