from pathlib import Path

import numpy as np
import polars as pl
import pytest

from synthgate.core.errors import InputError
from synthgate.measures.audit import audit
from synthgate.models import synthesize

PATIENT = np.random.default_rng(0).permutation(np.arange(6000) % 600)
VISITS = {
    "visit": np.arange(6000),
    "patient": np.char.add("SECRET-", (PATIENT * 7919 % 10007).astype(str)),
    "diagnosis": np.random.default_rng(1).choice(list("abcdef"), 600)[PATIENT],
}


def test_a_spec_that_calls_an_id_a_category_stops_until_it_says_which_it_is(office, town, lenient, command, tmp_path):
    here = office(tmp_path, town(6000).with_columns(**VISITS))
    drafted = command("init", "town.csv", "-o", "draft.yaml", cwd=tmp_path).stdout
    unit, spec = "The unit that is protected is patient: there are 600.", (tmp_path / "draft.yaml").read_text()
    assert unit in drafted and unit in spec and "SECRET" not in drafted + spec

    def run(**patient):
        columns = {"visit": {"type": "integer", "role": "identifier"}, "diagnosis": {"type": "category"}}
        columns["patient"] = {"type": "category", **patient}
        return here.run(
            "--json", columns=columns, policy=lenient | {"sign_off": False}, synthesis={"methods": ["boosted"]}
        )

    refusal = run()
    assert (refusal.returncode, here.home.releases.exists()) == (2, False)
    assert "patient: behaves like an identifier" in refusal.stderr and "SECRET" not in refusal.stderr
    outcome = run(role="identifier").outcome
    assert unit in Path(outcome["report"]).read_text(encoding="utf-8")
    assert not [file for file in Path(outcome["release"]).iterdir() if b"SECRET" in file.read_bytes()]


@pytest.mark.parametrize("drop", [False, True])
def test_the_workbench_refuses_it_too_even_if_it_is_dropped(drop):
    table = pl.DataFrame(VISITS).with_columns(day=pl.int_range(pl.len()).over("patient"))
    columns = {"patient": {"type": "category", "drop": drop}}
    for call in (lambda: synthesize(table, columns), lambda: audit(table[:99], table[:5000], table[5000:], columns)):
        with pytest.raises(InputError, match="patient: .* an identifier"):
            call()
