"""A table that is too small for the closest fit, under a spec that names no method."""

import json
from pathlib import Path

from synthgate.storage.vault.ledger import read_ledger


def test_one_run_and_one_try_end_in_a_smoother_file_that_says_what_it_is_for(office, town, tmp_path):
    here = office(tmp_path, town(1300))
    done = here.run("--json", synthesis={"methods": []}, policy={"purpose": "code", "sign_off": False})
    assert (done.outcome["status"], done.outcome["purpose"]) == ("released", "teaching")
    [tried] = [entry for entry in read_ledger(here.home) if entry.event == "judged"]
    assert "detail=" in tried.method
    internal, release = Path(done.outcome["report"]).read_text(), Path(done.outcome["release"])
    assert "1. boosted</td>" in internal
    assert "Too near or above the limit on" in internal
    assert json.loads((release / "manifest.json").read_text())["purpose"] == "teaching"
    assert "supports is <b>teaching</b>" in (release / "report.html").read_text()
