from pathlib import Path

import pytest

from synthgate.core.errors import InputError
from synthgate.schemas.spec.document import load_spec

START = "name: town\nsource: {path: town.csv}\ncolumns:\n  age: {type: integer}\n"


def load(tmp_path, text):
    (tmp_path / "spec.yaml").write_text(text)
    return load_spec(tmp_path / "spec.yaml")


def test_codes_stay_as_they_are_written(tmp_path):
    spec = load(tmp_path, START + "  no: {type: category, levels: [01, no, 1.0, null]}\nseed:\n")
    assert spec.columns["no"].levels == ["01", "no", "1.0", "null"]
    assert spec.seed is None
    assert spec.source.path == tmp_path / "town.csv"


@pytest.mark.parametrize(
    ("more", "advice"),
    [
        ("policy: {limits: {membership_acu: 0.5}}", "Did you mean membership_auc?"),
        ("policy: {limits: {membership_auc: 1}}", "policy.limits.membership_auc"),
        ("policy: {limits: {inference: .nan}}", "policy.limits.inference"),
        ("  age: {type: number}", "line 5: this key is given twice"),
        ("  pay: {type: number, skip_if: aeg < 15}", "Did you mean age?"),
        ("  pay: {type: number, min: 3, max: 1}", "min is above max"),
        ("analysis: {regressions: [age ~ height]}", "height is not a released column"),
        ("policy: [", "not valid YAML"),
    ],
)
def test_a_slip_is_named_with_its_remedy(tmp_path, more, advice):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, START + more)
    assert advice in str(refusal.value)


def test_every_problem_is_listed_at_once(tmp_path):
    with pytest.raises(InputError) as refusal:
        load(tmp_path, START.replace("integer", "whole") + "polcy: {}\nseed: x")
    assert len(refusal.value.problems) == 3


def test_a_data_file_given_as_the_spec_is_not_quoted(tmp_path):
    with pytest.raises(InputError, match="not a spec") as refusal:
        load(tmp_path, "Ada Secret: 91000\nBob Secret: 12000\n")
    assert "Secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "path",
    sorted(path for path in (Path(__file__).parents[2] / "deployments").rglob("*.yaml") if path.name != "prefect.yaml"),
    ids=lambda p: p.name,
)
def test_the_example_specs_load(path):
    assert load_spec(path).columns
