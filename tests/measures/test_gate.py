"""The gate's trial in small: planted leaks are blocked, and honest files pass."""

from pkgutil import resolve_name

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synthgate.core.dataset import Dataset
from synthgate.measures.gate import file_under_test
from synthgate.measures.gate.figures import FIGURES
from synthgate.measures.gate.judge import Gate
from synthgate.measures.risk import keys, records, singling_out
from synthgate.measures.risk.repeats import repeated
from synthgate.models import synthesize
from synthgate.schemas.release.candidate import Candidate
from synthgate.schemas.release.kinds import IMPUTED, PARTIAL, RECONSTRUCTED, SYNTHETIC
from synthgate.schemas.spec.checks import CHECKS, Measure, required_checks
from synthgate.schemas.spec.columns import Column
from synthgate.schemas.spec.document import Analysis
from synthgate.schemas.spec.policy import Limits

ROWS = 5000


def gate_for(training, holdout, columns, **options):
    real = Dataset.flat(training, columns)
    return Gate(real, real.changed(holdout), **options)


@pytest.fixture(scope="module")
def parts(town):
    """Training, holdout and fresh."""
    return [town(ROWS, seed) for seed in range(3)]


@pytest.fixture(scope="module")
def gate(parts, town_columns):
    analysis = Analysis(target="income", regressions=["log(income) ~ hours + job", "sex ~ height"])
    columns = town_columns | {"weight": Column(type="number", role="key")}
    return gate_for(parts[0], parts[1], columns, analysis=analysis)


@pytest.fixture(scope="module")
def planted(parts, plant):
    return lambda name: plant(name, parts[0], parts[2])


def blocked_by(gate, table, **options):
    return {check.name for check in gate.checks(Candidate([table], **options)) if check.verdict != "pass"}


def test_a_fresh_real_sample_passes_and_scores_like_one(gate, parts):
    found = gate.judge(Candidate([parts[2]]))
    assert found.passed
    assert found.find("smallest_leak").value <= 0.01
    figures = {figure.name: figure for figure in found.utility_figures}
    assert figures.keys() | {figure.name for figure in found.risk_figures} <= FIGURES.keys()
    assert figures["r2"].candidate == pytest.approx(figures["r2"].real_sample, abs=0.03)
    assert figures["r2"].independent < 0.05 < 0.5 < figures["r2"].candidate
    assert figures["pairs"].independent > 2 * figures["pairs"].candidate
    assert figures["coverage"].independent < 0.7 < 0.9 < figures["coverage"].candidate
    slope = next(one for one in found.coefficients["log(income) ~ hours + job"] if one.term == "hours")
    assert slope.synthetic[0] == pytest.approx(0.015, abs=0.002)


def test_the_default_synthesizer_passes_and_memorising_trees_do_not(town, parts, town_columns):
    training = town(2 * ROWS)
    gate = gate_for(training, parts[1], town_columns)
    assert not blocked_by(gate, synthesize(training, town_columns, seed=1))
    memorised = synthesize(training, town_columns, {"name": "cart", "min_leaf": 1}, seed=1)
    assert "membership_auc" in blocked_by(gate, memorised)


def test_a_copy_fails_every_attack_at_the_highest_risk(gate, parts):
    found = gate.judge(Candidate([parts[0]]))
    attacks = {check.name: check for check in found.checks if check.definition.group == "risk"}
    assert {name for name, check in attacks.items() if check.verdict != "fail"} == {
        "dominant_values",
        "real_identifiers",
    }
    assert attacks["exact_copies"].value > 0.99
    assert attacks["membership_auc"].value > 0.99


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("a copy with 1% noise", "near_copies"),
        ("a copy with its blanks imputed", "exact_copies"),
        ("1% training rows", "exact_copies"),
        ("one isolated record", "isolated_records"),
        ("five real cells of 2% of people", "partial_copies"),
        ("exact one-way tables", "exact_counts"),
        ("one real column, in the training part's order", "row_order"),
        ("the 20 largest values of a column", "extreme_values"),
        ("5% training rows, with every number 10% higher", "partial_copies"),
        ("5% training rows, with a third of their cells blanked", "partial_copies"),
        ("shuffled columns", "lost_association"),
    ],
)
def test_a_planted_fault_is_blocked_by_its_check(gate, planted, name, check):
    assert next(one for one in gate.checks(Candidate([planted(name)])) if one.name == check).verdict != "pass"


def test_one_isolated_record_is_found_when_the_attacks_use_a_sample(parts, planted, town_columns, monkeypatch):
    monkeypatch.setattr(records, "MOST_MEMBERS", 100)
    assert "isolated_records" in blocked_by(gate_for(parts[0], parts[1], town_columns), planted("one isolated record"))


def test_a_shifted_column_and_a_broken_skip_are_blocked(gate, parts):
    shifted = parts[2].with_columns(pl.col("height") + 30, pl.col("income").fill_null(1))
    assert {"column_distance", "rule_violations", "detection_auc"} <= blocked_by(gate, shifted)


def test_a_dominant_value_and_real_names_are_noticed(parts, town_columns):
    named = [part.with_columns(name=pl.format(f"{side} {{}}", pl.int_range(ROWS))) for side, part in enumerate(parts)]
    richest = named[0]["income"].arg_max()
    named[0][richest, "income"] = 10**9
    named[2][named[2]["income"].arg_max(), "income"] = 10**9 + 10**7
    named[2][0, "name"] = "0 17"
    gate = gate_for(named[0], named[1], town_columns | {"name": Column(type="text")})
    assert {"dominant_values", "real_identifiers"} <= blocked_by(gate, named[2])


def test_rows_that_correspond_to_real_ones_face_direct_linkage(gate, parts):
    link = np.random.default_rng(0).permutation(ROWS)
    blurred = parts[0][link].with_columns(pl.col("height") + 3, pl.col("weight") - 2)
    assert "direct_linkage" in blocked_by(gate, blurred, kind=RECONSTRUCTED, link=link)
    assert not blocked_by(gate, parts[2], kind=RECONSTRUCTED, link=link)


def test_the_copies_of_two_files_add_up_in_their_union(gate, parts):
    halves = [pl.concat([parts[2], parts[0][start : start + 20]]) for start in (0, 20)]
    alone = [gate.judge_union(Candidate([half]))[0] for half in halves]
    together = gate.judge_union(Candidate(halves))[0]
    assert together.name == "union_exact_copies"
    assert together.value == pytest.approx(alone[0].value + alone[1].value)


def test_too_little_evidence_blocks_and_says_what_would_settle_it(town, town_columns):
    training, holdout, fresh = (town(150, seed) for seed in range(3))
    found = gate_for(training, holdout, town_columns).judge(Candidate([fresh]))
    assert {check.verdict for check in found.blocking} == {"inconclusive"}
    assert (
        "times the evidence"
        in found.find("linkability").advice + found.find("membership_auc").advice + found.find("exact_copies").advice
    )


def test_a_table_of_duplicates_has_no_record_to_give_away_but_its_exact_counts_tell(parts):
    columns = dict.fromkeys(["sex", "region"], Column(type="category"))
    training, holdout, fresh = (part.select(*columns) for part in parts)
    gate = gate_for(training, holdout, columns)
    found = gate.judge(Candidate([fresh]))
    assert not [check for check in found.blocking if check.definition.group != "utility"]
    assert "None was declared" in found.notes[0]
    assert "exact_counts" in blocked_by(gate, training)


def test_more_tries_widen_the_bounds(gate, parts):
    once, often = (gate.judge(Candidate([parts[2]]), tries).find("membership_auc") for tries in (1, 10))
    assert once.value == often.value
    assert often.high - often.value == pytest.approx((once.high - once.value) * 2.576 / 1.645, rel=0.02)


def test_an_attack_that_breaks_blocks_and_quotes_nothing(gate, parts, monkeypatch):
    def broken(file):
        raise ValueError("cannot parse 'Ada Secret'")

    monkeypatch.setattr(singling_out, "singling_out", broken)
    found = gate.judge(Candidate([parts[2]]))
    assert [check.name for check in found.blocking] == ["singling_out"]
    assert "Ada Secret" not in found.model_dump_json()


@pytest.mark.parametrize("copies", [1, 2])
def test_a_check_that_a_measure_leaves_out_blocks(gate, parts, monkeypatch, copies):
    measure, calls = keys.key_disclosure, iter(range(3))

    def forgetful(file):
        """On the last copy alone."""
        lost = "dcap" if next(calls) == 2 * (copies - 1) else None
        return [finding for finding in measure(file) if finding.name != lost]

    monkeypatch.setattr(keys, "key_disclosure", forgetful)
    checks = gate.checks(Candidate(list(parts[2].iter_slices(ROWS // copies))))
    assert next(check for check in checks if check.name == "dcap").verdict == "inconclusive"


def test_a_required_check_that_no_measure_gives_blocks(gate, parts, monkeypatch):
    monkeypatch.setitem(CHECKS, "new", CHECKS["real_identifiers"])
    assert blocked_by(gate, parts[2]) == {"new"}


def test_a_row_linked_file_without_its_link_blocks(gate, parts):
    assert blocked_by(gate, parts[2], kind=RECONSTRUCTED) == {"direct_linkage"}


def test_real_records_are_judged_without_being_encoded(parts, town_columns, monkeypatch):
    monkeypatch.delattr(file_under_test.RealData, "encoded")
    found = gate_for(parts[0], parts[1], town_columns).judge(Candidate([parts[0]], IMPUTED))
    assert {check.name: check.verdict for check in found.checks} == {"key_uniques": "fail", "rule_violations": "pass"}


def test_partial_synthesis_faces_the_search_for_copies_only_without_keys(town_columns):
    assert "exact_copies" not in required_checks(PARTIAL, town_columns)
    assert "exact_copies" in required_checks(PARTIAL, {"age": Column(type="integer")})


def test_no_synthesized_kind_can_leave_out_the_utility_floor_the_tries_or_the_rules():
    faced = required_checks(SYNTHETIC._replace(attacks=()), {})
    assert {"detection_auc", "real_identifiers", "tries", "rule_violations"} <= set(faced)


def test_every_measure_exists_and_some_kind_faces_it():
    faced = {name for kind in (SYNTHETIC, PARTIAL, IMPUTED) for name in required_checks(kind, {})}
    assert CHECKS.keys() - faced == {"figures", "joined_rows"}
    assert all(callable(resolve_name(f"synthgate.measures.{one.function}")) for one in Measure if one.function)


def test_every_limit_belongs_to_a_check():
    assert Limits.model_fields.keys() <= CHECKS.keys()
    assert CHECKS.keys() - Limits.model_fields.keys() == {
        "real_identifiers",
        "rule_violations",
        "expectations",
        "figures",
        "joined_rows",
    }


TABLES = st.lists(st.lists(st.sampled_from([0.0, 1.0, 2.5, np.nan]), min_size=3, max_size=3), min_size=1, max_size=15)


@given(TABLES, TABLES)
def test_the_hashed_search_for_copies_agrees_with_comparing_every_pair(real, synthetic):
    real, synthetic = np.array(real), np.array(synthetic)
    expected = ((real[:, None] == synthetic) | np.isnan(real)[:, None]).all(axis=2).any(axis=1)
    assert repeated(real, synthetic).tolist() == expected.tolist()
