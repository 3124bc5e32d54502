"""The search's path on known answers, and its trials on planted files."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthgate.core.dataset import Dataset
from synthgate.core.errors import InputError
from synthgate.measures.gate.search import MOST_TRIALS, Trial, walk
from synthgate.measures.gate.trials import InnerSplits
from synthgate.measures.split.folds import is_held_out, reshuffled
from synthgate.models.synthesizers.frontier import FRONTIER, RELATIVE_RISKS
from synthgate.schemas.release.candidate import Candidate
from synthgate.schemas.spec.document import Analysis
from synthgate.schemas.spec.policy import Policy

ROWS = 1500


def path(first_safe, first_poor=9, shrinkage=0.9, steps=5):
    """The steps that were tried, and the one that was chosen."""

    def attempt(method):
        step = FRONTIER.index(method)
        faults = {"too_risky": ["outlier_auc"] * (step < first_safe), "too_poor": ["relations"] * (step >= first_poor)}
        return Trial(method=method, shrinkage=shrinkage, **faults)

    found = walk(FRONTIER[:steps], RELATIVE_RISKS, attempt)
    return [FRONTIER.index(trial.method) for trial in found.trials], FRONTIER.index(found.chosen)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"first_safe": 0}, ([0], 0)),
        ({"first_safe": 0, "first_poor": 0}, ([0], 0)),
        ({"first_safe": 1}, ([0, 1], 1)),
        ({"first_safe": 2, "shrinkage": 0.6}, ([0, 2], 2)),
        ({"first_safe": 3}, ([0, 1, 2], 3)),
        ({"first_safe": 3, "shrinkage": 0.01}, ([0, 2, 3], 3)),
        ({"first_safe": 4, "shrinkage": 0.01}, ([0, 2, 3], 4)),
        ({"first_safe": 4, "shrinkage": 0.01, "steps": 4}, ([0, 2, 3], 3)),
        ({"first_safe": 3, "first_poor": 3, "shrinkage": 0.01}, ([0, 2, 3], 2)),
        ({"first_safe": 1, "first_poor": 2, "shrinkage": 0.01}, ([0, 2, 1], 1)),
        ({"first_safe": 1, "first_poor": 1}, ([0, 1], 0)),
    ],
)
def test_the_path(table, expected):
    assert path(**table) == expected


@given(st.integers(0, 6), st.integers(1, 6), st.floats(-1, 1), st.integers(1, 5))
def test_the_search_is_short_and_never_takes_a_step_that_it_found_too_poor(first_safe, first_poor, shrinkage, steps):
    tried, chosen = path(first_safe, first_poor, shrinkage, steps)
    assert len(tried) == len(set(tried)) <= MOST_TRIALS
    assert chosen < min([steps, *(step for step in tried if step >= first_poor)])


def test_inner_folds_cut_across_the_outer_ones():
    pseudonyms = np.random.default_rng(0).integers(2**64, size=20_000, dtype=np.uint64)
    inner = is_held_out(reshuffled(pseudonyms))
    assert [inner[is_held_out(pseudonyms, fold=fold)].mean() for fold in range(5)] == pytest.approx([0.2] * 5, abs=0.02)


@pytest.fixture(scope="module")
def attempt(town, town_columns):
    """Gives the trial, and the rows of each fit. `draw` makes a file from those."""
    training = Dataset.flat(town(ROWS), town_columns)
    pseudonyms = np.random.default_rng(0).integers(2**64, size=ROWS, dtype=np.uint64)
    splits = InnerSplits(training, training.rows, pseudonyms, Policy(), Analysis(), 0)

    def run(draw):
        seen = []

        def make(_, rows):
            seen.append(rows.rows)
            return Candidate([draw(rows.rows, len(seen))])

        return splits.attempt(FRONTIER[0], make), seen

    return run


def test_a_fresh_sample_has_room_to_spare_and_each_fit_leaves_out_another_fifth(attempt, town):
    trial, seen = attempt(lambda _, fit: town(ROWS, fit))
    assert (trial.too_risky, trial.too_poor) == ([], [])
    assert trial.utility > 0.85
    times = pl.concat(seen).group_by(pl.all()).len()["len"]
    assert (len(seen), len(times)) == (5, ROWS)
    assert (times == 4).mean() > 0.97


def test_a_plain_leak_ends_the_trial_after_one_fit(attempt):
    trial, seen = attempt(lambda rows, _: rows)
    assert "membership_auc" in trial.too_risky
    assert (len(seen), trial.shrinkage < RELATIVE_RISKS[-1], trial.risk > 2) == (1, True, True)


def test_a_few_copies_are_found_by_the_later_attacks(attempt, town):
    trial, _ = attempt(lambda rows, fit: pl.concat([town(ROWS, fit), rows.sample(20, seed=fit)]))
    assert "exact_copies" in trial.too_risky


def test_a_step_whose_rows_cannot_meet_the_rules_is_too_poor(attempt):
    def fail(*_):
        raise InputError("The rules cannot be met.")

    assert attempt(fail)[0].too_poor == ["rule_violations"]


def test_where_smoothing_adds_risk_the_safest_trial_is_taken():
    def attempt(method):
        return Trial(method=method, too_risky=["partial_copies"], risk=1.1 if method == FRONTIER[0] else 5)

    assert walk(FRONTIER, RELATIVE_RISKS, attempt).chosen == FRONTIER[0]
