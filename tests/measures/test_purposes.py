"""A purpose sets the utility floor alone, and a file is said to be fit for what its evidence supports."""

import polars as pl
import pytest
import yaml

from synthgate.core.dataset import Dataset
from synthgate.core.errors import InputError
from synthgate.measures.gate import judge
from synthgate.schemas.release.candidate import Candidate
from synthgate.schemas.spec.checks import CHECKS
from synthgate.schemas.spec.document import Analysis, load_spec
from synthgate.schemas.spec.policy import Policy
from synthgate.schemas.spec.purposes import FLOORS

ROWS = 2000


@pytest.fixture
def verdict(town, town_columns, monkeypatch):
    """Whether the file passes, and what it is fit for. The attacks are tested elsewhere."""
    monkeypatch.setattr(judge, "required_checks", lambda *_: FLOORS["analysis"])
    real = Dataset.flat(town(ROWS), town_columns)

    def judged(file, regressions=(), **policy):
        gate = judge.Gate(real, real.changed(town(ROWS, 1)), Policy(**policy), Analysis(regressions=list(regressions)))
        found = gate.judge(Candidate([file]))
        return found.passed, found.purpose

    return judged


def test_no_purpose_lifts_any_other_check():
    lifted = {name for purpose in FLOORS for name in CHECKS if not Policy(purpose=purpose).requires(name)}
    assert lifted == {name for name, check in CHECKS.items() if check.group == "utility"} - {"column_distance"}
    assert all(map(Policy().requires, CHECKS))


def test_unrelated_columns_are_fit_for_code_alone(verdict, town):
    shuffled = town(ROWS, 2).select(pl.nth(j).shuffle(j) for j in range(9))
    assert verdict(shuffled) == (False, "code")
    assert verdict(shuffled, purpose="code") == (True, "code")
    assert verdict(shuffled.with_columns(height=pl.col("height") + 90), purpose="code") == (False, None)


def test_a_wrong_coefficient_leaves_a_file_fit_for_teaching(verdict, town):
    formulas, fresh = ["log(income) ~ hours"], town(ROWS, 2)
    bent = fresh.with_columns((pl.col("income") * (0.008 * (pl.col("hours").fill_null(36) - 36)).exp()).cast(int))
    assert verdict(fresh, formulas, purpose="code") == (True, "analysis")
    assert verdict(fresh) == (True, "teaching")
    assert verdict(bent, formulas, purpose="teaching") == (True, "teaching")
    assert verdict(bent, formulas) == (False, "teaching")
    assert verdict(bent, formulas, limits={"regression_error": 10}) == (True, "teaching")


def test_analysis_needs_a_declared_one(tmp_path):
    spec = {"name": "a", "source": {"path": "a.csv"}, "columns": {"x": {"type": "number"}}}
    (file := tmp_path / "a.yaml").write_text(yaml.safe_dump(spec | {"policy": {"purpose": "analysis"}}))
    with pytest.raises(InputError, match=r"analysis\.regressions"):
        load_spec(file)
