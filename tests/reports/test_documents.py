"""What the reports and a release's documents say of one judged file, and what its users can fit from them."""

import json

import numpy as np
import polars as pl
import pytest

from synthgate.core.dataset import Dataset
from synthgate.measures.combining import fit_copies, fit_release
from synthgate.measures.gate import judge
from synthgate.reports import charts
from synthgate.reports.internal import Dossier, internal_report
from synthgate.reports.package import documents, notice_of
from synthgate.schemas.release.candidate import Candidate
from synthgate.schemas.spec.checks import CHECKS
from synthgate.schemas.spec.document import Spec

TRUST = ["low", "middle", "high"]
SPEC = Spec.parse(
    {
        "name": "homes",
        "source": {"path": "homes.csv"},
        "columns": {
            "home": {"type": "integer", "role": "household"},
            "w": {"type": "number", "role": "weight"},
            "area": {"type": "category"},
            "faith": {"type": "category", "levels": ["none", "some", "Zoroastrian", "Jain", "Druze"]},
            "trust": {"type": "ordinal", "levels": [*TRUST, "refused"], "missing_codes": ["refused"]},
            "y": {"type": "number"},
        },
        "synthesis": {"strata": ["area"]},
        "analysis": {"regressions": ["y ~ trust + area"]},
    }
)


def homes(seed, slope=1.0, rare=None):
    rng = np.random.default_rng(seed)
    area, trust = np.repeat(rng.integers(2, size=500), 2), rng.integers(4, size=1000)
    return pl.DataFrame(
        {
            "home": np.arange(1000) // 2 + 1000 * seed,
            "w": 1.0 + area + rng.random(1000),
            "area": np.array(["east", "west"])[area],
            "faith": [rare or "none"] * 2 + rng.choice(["none", "some"], 998).tolist(),
            "trust": np.array([*TRUST, "refused"])[trust],
            "y": slope * (trust % 3) + area + rng.normal(size=1000),
        }
    )


@pytest.fixture(scope="module")
def pages():
    """Every document of a file, by name. The attacks and the charts are slow, and are tested elsewhere."""
    real = Dataset.flat(homes(0, rare="Zoroastrian"), SPEC.columns)
    gate = judge.Gate(real, real.changed(homes(1, rare="Jain")), analysis=SPEC.analysis)
    names = [name for name, check in CHECKS.items() if check.group == "utility" or name == "real_identifiers"]

    def make(table):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(judge, "required_checks", lambda *_: names)
            patch.setattr(charts, "svg", lambda _: "chart")
            found = gate.judge(file := Candidate([table]))
            notice = notice_of(SPEC, file, found, "0" * 12, "boosted", 1000)
            internal = internal_report(Dossier("Homes", "run", [("boosted", found)], 0, real, 1000, file, 0.95, ""))
            manifest = json.dumps(notice.model_dump() | {"sha256": {"synthetic.parquet": ""}})
            return internal, documents(notice, file, SPEC.columns, found) | {"manifest.json": manifest}

    return make


@pytest.fixture(scope="module")
def fresh(pages):
    return pages(homes(2))


def test_absent_groups_are_named_in_the_vault_and_only_counted_in_the_release(fresh):
    internal, public = fresh
    assert "Jain (2), Zoroastrian (2), Druze (0)." in internal
    assert not [name for name, text in public.items() for level in ("Jain", "Zoroastrian", "Druze") if level in text]
    assert json.loads(public["manifest.json"])["absent_levels"] == {"faith": 3}
    assert "faith (3)" in public["report.html"]
    assert all("not in this file: 3." in public[name] for name in ("codebook.html", "codebook.json"))


def test_a_regression_is_claimed_only_if_every_coefficient_holds(fresh, pages):
    assert "Drafting these regressions" in fresh[1]["report.html"]
    internal, public = pages(homes(2, slope=0.4))
    assert "Blocked" in internal
    assert "The coefficient of trust is" in internal
    assert "The correlation between trust and y is" in internal
    assert not [claim for claim in ("Drafting these", "two-way tables:") if claim in public["report.html"]]


def test_a_release_is_fitted_with_its_own_design_and_order(fresh, tmp_path):
    (table := homes(2)).write_parquet(tmp_path / "synthetic.parquet")
    for name, text in fresh[1].items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    scored = table.with_columns(pl.col("trust").replace_strict(TRUST, [1, 2, 3], default=None))

    def agrees(given, meant):
        found, expected = fit_release(tmp_path, "y ~ trust", **given), fit_copies(scored, "y ~ trust", 1000, **meant)
        return np.allclose(found.drop("term"), expected.drop("term"))

    assert agrees({}, {"weights": "w", "cluster": "home", "strata": ["area"]})
    assert agrees({"weights": None, "strata": "faith"}, {"cluster": "home", "strata": "faith"})
    assert agrees({"weights": False, "cluster": False, "strata": False}, {})
    assert not agrees({}, {})
    assert fit_release(tmp_path, "y ~ C(trust)")["term"].to_list()[1:] == ["C(trust)[T.middle]", "C(trust)[T.high]"]
