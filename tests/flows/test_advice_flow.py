"""A blocked run's advice is followed to the letter, and the next run passes."""

import html
import json
from pathlib import Path

from synthgate.measures.gate.verdict import Assessment
from synthgate.models.synthesizers.frontier import FRONTIER
from synthgate.schemas.spec.document import load_spec
from synthgate.storage.vault.artifacts import read_record


def test_the_pasted_lines_clear_a_blocked_file_on_the_second_try(office, town, paste, tmp_path):
    """Ages in years make half of this town unique on its keys, which is too many for an office with a strict repU."""
    here, synthesis = office(tmp_path, town(2500)), {"methods": [FRONTIER[-1].model_dump()]}
    policy = {"purpose": "code", "limits": {"repu": 0.004}}
    blocked = here.run(synthesis=synthesis, policy=policy, imputation={"methods": ["mean"]})
    assert blocked.returncode == 3
    assert "Band age under synthesis.mask." in blocked.stdout

    report = Path(blocked.stdout.rpartition("(confidential): ")[2].strip())
    plan, spec = read_record(report.parent, Assessment).advice.plans[0], tmp_path / "town.yaml"
    assert plan.pastes[0].lines in html.unescape(report.read_text())
    assert "bands" in plan.pastes[0].lines
    assert "bands" not in blocked.stdout + blocked.stderr + (report.parent / "Outcome.json").read_text()

    spec.write_text(paste(spec.read_text(), plan))
    assert load_spec(spec) == load_spec(report.parent / "advised.yaml")
    outcome = json.loads(here.call("run", "town.yaml", "--json").stdout)
    tries = next(check["value"] for check in outcome["checks"] if check["name"] == "tries")
    assert (outcome["status"], tries, outcome["loosened"], outcome["advice"]) == ("awaiting_sign_off", 2, {}, [])
