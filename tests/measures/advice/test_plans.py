"""Advice on made-up verdicts. It must be open to this spec, not followed already, and valid once pasted."""

from types import SimpleNamespace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from synthgate.core.dataset import Dataset
from synthgate.measures.advice.release import advise
from synthgate.measures.advice.situation import Situation
from synthgate.measures.gate.findings import Finding
from synthgate.measures.gate.verdict import Assessment, hold_to
from synthgate.measures.inference.intervals import Estimate
from synthgate.models.synthesizers.frontier import FRONTIER, RELATIVE_RISKS
from synthgate.schemas.recoding.table import recode
from synthgate.schemas.release import kinds
from synthgate.schemas.spec.checks import CHECKS, checks_of
from synthgate.schemas.spec.document import load_spec, spec_content
from synthgate.schemas.spec.editing import as_yaml
from synthgate.schemas.spec.purposes import FLOORS

UNDECIDED = Finding("outlier_auc", Estimate(0.53, 0.49, 0.57))
TEXT = st.text("a0 :#,[{&*'\"-?\n\t\x85é北", max_size=6)


def failed(name, *columns):
    return Finding(name, Estimate.exactly(200), columns=columns)


@pytest.fixture(scope="module")
def desk(town, town_columns, tmp_path_factory):
    table, file = town(800), tmp_path_factory.mktemp("advice") / "town.yaml"
    table = table.with_columns(bmi=10_000 * table["weight"] / table["height"] ** 2, months=12 * table["age"])
    described = {name: column.model_dump(exclude_defaults=True) for name, column in town_columns.items()}
    described |= {"bmi": {"type": "number", "rules": ["bmi = 10000 * weight / height ^ 2"]}}
    described |= {"months": {"type": "integer", "drop": True}}

    def written(columns=None, **sections):
        spec = {"name": "town", "source": {"path": "town.csv"}, "columns": described | (columns or {}), **sections}
        return yaml.safe_dump(spec, sort_keys=False)

    def loaded(text):
        file.write_text(text)
        return load_spec(file)

    def advised(text, *findings, tries=1, tried=(), kind=kinds.SYNTHETIC):
        spec = loaded(text)
        rows, columns, _ = recode(table, spec.columns, spec.synthesis.mask)
        given = {name: Finding(name, Estimate.exactly(0)) for name in FLOORS["teaching"]}
        given |= {one.name: one for one in (*findings, Finding("tries", Estimate.exactly(tries)))}
        checks = [hold_to(spec.policy, one) for one in given.values() if spec.policy.requires(one.name)]
        methods, training = spec.synthesis.methods or FRONTIER[:1], Dataset.flat(rows, columns)
        about = Assessment(kind=kind.name, checks=checks), kind, training, 1000, methods, FRONTIER, RELATIVE_RISKS
        situation = Situation(spec.describing(columns), spec_content(text), *about, {*tried, *map(str, methods)})
        found, content = advise(situation, lambda place: place + 1)
        steps = [step for plan in found.advice.plans for step in plan.steps]
        return SimpleNamespace(found=found, plans=found.advice.plans, steps=" ".join(steps), content=content)

    return SimpleNamespace(written=written, loaded=loaded, advised=advised)


SECTIONS = st.fixed_dictionaries(
    {},
    optional={
        "synthesis": st.fixed_dictionaries(
            {},
            optional={
                "methods": st.sampled_from([["cart"], ["boosted"], [FRONTIER[-2].model_dump()]]),
                "copies": st.integers(1, 5),
                "rows": st.sampled_from([500, 50_000]),
                "strata": st.just(["region"]),
                "calibrate": st.booleans(),
                "mask": st.just({"income": {"top": 50_000}}),
            },
        ),
        "analysis": st.sampled_from([{"target": "job"}, {"regressions": ["log(income) ~ hours"]}]),
        "policy": st.sampled_from([{"holdout": 0.2}, {"purpose": "code", "limits": {"membership_auc": 0.55}}]),
        "editions": st.just({"may_change": ["weight"]}),
    },
)
NAMES = ["age", "sex", "region", "job", "hours", "income", "height", "weight", "bmi"]
FINDINGS = st.just(UNDECIDED) | st.builds(
    lambda name, columns: failed(name, *columns),
    st.sampled_from(checks_of("copies", "membership", "keys") + list(FLOORS["teaching"])),
    st.lists(st.sampled_from(NAMES), max_size=3, unique=True),
)


@settings(max_examples=15)
@given(SECTIONS, st.lists(FINDINGS, min_size=1, max_size=3))
def test_followed_to_its_end_advice_always_loads_never_repeats_and_loosens_nothing(desk, paste, sections, findings):
    text, seen, tried = desk.written(**sections), [], set()
    first = desk.loaded(text)
    while True:
        spec = desk.loaded(text)
        assert spec not in seen
        assert (spec.policy.limits, spec.loosened, spec.seed) == (first.policy.limits, {}, None)
        assert spec.analysis == first.analysis
        assert (spec.synthesis.rows or 1000) <= (first.synthesis.rows or 1000)
        seen.append(spec)
        tried |= set(map(str, spec.synthesis.methods or FRONTIER[:1]))
        left = [one._replace(columns=[n for n in one.columns if not spec.columns[n].drop]) for one in findings]
        advice = desk.advised(text, *left, tried=tried)
        if not advice.plans:
            break
        text = paste(text, advice.plans[0])
        assert desk.loaded(text) == desk.loaded(as_yaml(advice.content))


@pytest.mark.parametrize(
    ("sections", "finding", "said", "unsaid"),
    [
        ({"synthesis": {"methods": ["cart"]}}, failed("partial_copies", "income"), "Remove synthesis.methods", "Band"),
        ({}, Finding("outlier_auc", Estimate(0.556, 0.549, 0.563)), f"name {FRONTIER[1]}", "purpose"),
        ({}, Finding("outlier_auc", Estimate(0.57, 0.563, 0.577)), f"name {FRONTIER[2]}", "purpose"),
        ({}, Finding("outlier_auc", Estimate(0.8, 0.79, 0.81)), "purpose to code", "Remove"),
        ({"policy": {"holdout": 0.2}}, UNDECIDED, "Remove policy.holdout", "Fit less"),
        ({}, UNDECIDED, "Fit less closely", "holdout"),
        ({"synthesis": {"copies": 5}}, failed("counts_auc"), "copies to 2", "rows"),
        ({"synthesis": {"calibrate": True}}, failed("dominant_values", "income"), "Remove synthesis.calibrate", "code"),
        ({}, failed("dominant_values", "income"), "-code income", "calibrate"),
        ({}, failed("repu", "age", "sex", "region"), "Band age", "sex"),
        ({}, failed("lost_relations"), "purpose to code", "closely"),
        ({}, failed("column_distance"), "special codes", "purpose"),
        ({}, Finding("outlier_auc", Estimate(0.5, 0.4, 0.6)), "even a file that leaks nothing", "Fit"),
    ],
)
def test_the_first_advice_fits_the_spec(desk, sections, finding, said, unsaid):
    advice = desk.advised(desk.written(**sections), finding).found.find(finding.name).advice
    assert said in advice
    assert unsaid not in advice


def test_a_column_that_a_regression_needs_is_left_alone_and_the_advice_says_why(desk):
    text = desk.written(analysis={"regressions": ["income ~ age"]})
    advice = desk.advised(text, failed("partial_copies", "income"))
    assert "income" not in advice.steps
    assert "To mask or drop income, first take it out of analysis.regressions." in advice.found.advice.summary


def test_a_mask_that_a_run_would_refuse_gives_way_to_dropping_with_the_rules_that_must_go(desk):
    advice = desk.advised(desk.written(), failed("partial_copies", "weight"))
    assert advice.plans[0].steps == ["Give weight `drop: true`, and remove the rules that use it from bmi."]
    both = desk.advised(desk.written(), failed("partial_copies", "weight", "height")).plans[0].steps
    assert sorted(both) == ["Band height under synthesis.mask.", "Band weight under synthesis.mask."]
    with_twin = desk.written(columns={"months": {"type": "integer"}}, keep=[*NAMES, "months"])
    assert desk.advised(with_twin, failed("partial_copies", "months")).plans[0].steps == ["Take months out of keep."]


def test_a_plan_says_which_check_it_leaves_unanswered(desk):
    summary = desk.advised(desk.written(), failed("near_copies"), failed("rule_violations")).found.advice.summary
    assert "does not answer rule_violations" in summary[0]


def test_on_the_last_try_only_the_purpose_is_left(desk):
    last = CHECKS["tries"].limit.default
    assert not desk.advised(desk.written(), failed("membership_auc"), tries=last).plans
    assert "purpose to code" in desk.advised(desk.written(), failed("lost_relations"), tries=last).steps
    assert not desk.advised(desk.written(), failed("lost_relations"), tries=last + 1).plans


@pytest.mark.parametrize(
    ("sections", "kind", "name", "expected"),
    [
        ({"imputation": {"release": {}}}, kinds.IMPUTED, "key_uniques", "suppress_below: 3"),
        ({"synthesis": {"partial": {"columns": ["age"]}}}, kinds.PARTIAL, "unchanged_rows", "[age, sex, region]"),
    ],
)
def test_other_kinds_of_release_get_their_own_lines(desk, sections, kind, name, expected):
    assert expected in desk.advised(desk.written(**sections), failed(name), kind=kind).plans[0].pastes[0].lines


def test_lines_with_cell_values_stay_out_of_the_summary(desk):
    plain = desk.advised(desk.written(), failed("near_copies")).found.advice
    assert plain.plans[0].pastes[0].lines.strip() in "\n".join(plain.summary)
    masked = desk.advised(desk.written(synthesis={"mask": {"income": {"top": 54321}}}), failed("membership_auc")).found
    assert "54321" in masked.advice.plans[0].pastes[0].lines
    assert "54321" not in " ".join([*masked.advice.summary, *(check.advice for check in masked.checks)])


@given(TEXT, st.lists(TEXT | st.sampled_from(["01", "no", "null", "~", "<<", "a: b"]), min_size=1))
def test_any_level_stays_text_in_the_lines(name, levels):
    content = {"groups": {name: levels, "<<": levels, "null": levels}}
    assert spec_content(as_yaml(content)) == content
