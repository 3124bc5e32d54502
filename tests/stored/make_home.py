"""How format-1.tar.xz was made. It is never made again: later versions must open it as it is.

Run under commit f099a13, with an empty folder and the archive's name as arguments. The people are invented.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import yaml

from synthgate.schemas.spec.policy import Limits
from synthgate.storage.vault.home import Home
from synthgate.storage.vault.ledger import append, read_ledger

COLUMNS = {
    "id": {"type": "integer", "role": "identifier"},
    "age": {"type": "integer", "role": "key", "min": 0},
    "sex": {"type": "category", "role": "key", "levels": ["female", "male"]},
    "region": {"type": "category", "role": "key", "label": "Region"},
    "job": {"type": "category", "skip_if": "age < 15"},
    "hours": {"type": "integer", "skip_if": "age < 15", "nonresponse": True},
    "income": {"type": "integer", "role": "sensitive", "skip_if": "age < 15"},
    "height": {"type": "number"},
}
# So few rows cannot meet the default limits.
LIMITS = {name: field.metadata[-1].le for name, field in Limits.model_fields.items()}
SPECS = {
    "synthetic": {"synthesis": {"methods": ["boosted"], "copies": 1}, "analysis": {"regressions": ["income ~ age"]}},
    "partial": {"synthesis": {"partial": {"rows": "all"}}},
    "imputed": {"imputation": {"release": {"mask": {"age": {"bands": [0, 15, 40, 65]}}, "suppress_below": 3}}},
    "withdrawn": {"synthesis": {"methods": [{"name": "cart", "min_leaf": 20}]}},
    "waiting": {"seed": 3, "output": {"formats": ["csv"]}},
}


def people(seed, rows=1200):
    rng = np.random.default_rng(seed)
    age, job, hours = rng.integers(0, 90, rows), rng.integers(0, 5, rows), rng.integers(5, 60, rows)
    table = pl.DataFrame(
        {
            "id": seed * 10_000 + np.arange(rows),
            "age": age,
            "sex": rng.choice(["female", "male"], rows),
            "region": rng.choice(["01", "02", "03", "04"], rows),
            "job": np.array(["farm", "shop", "works", "office", "school"])[job],
            "hours": hours,
            "income": np.exp(8.5 + 0.3 * job + 0.015 * hours + rng.normal(0, 0.3, rows)).astype(int),
            "height": (np.minimum(60 + 6.5 * age, 170) + rng.normal(0, 7, rows)).round(1),
        }
    )
    adult, answered = pl.col("age") >= 15, pl.Series(rng.random(rows) > 0.08)
    return table.with_columns(
        pl.when(adult).then(pl.col("job", "income")), hours=pl.when(adult & answered).then("hours")
    )


def synthgate(*arguments):
    program = Path(sys.executable).with_name("synthgate")
    return subprocess.run([program, *arguments, "--home", "home"], stdout=subprocess.PIPE, check=True).stdout


def without_machine_paths(home):
    """Paths become relative to the folder. The ledger is written again by the same code, which chains it anew."""
    here, entries = f"{Path.cwd()}/", read_ledger(home)
    for file in home.vault.glob("ledger.*"):
        file.unlink()
    for entry in entries:
        append(home, entry.model_copy(update={"spec_file": entry.spec_file.removeprefix(here)}))
    for file in home.vault.glob("runs/*/Outcome.json"):
        file.write_text(file.read_text().replace(here, ""))
    for rebuilt in ("artifacts", "prefect", "locks", "running"):
        shutil.rmtree(home.vault / rebuilt)
    (home.vault / "login").unlink()


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    archive = Path(sys.argv[2]).absolute()
    os.chdir(sys.argv[1])
    for seed, (name, sections) in enumerate(SPECS.items(), 1):
        people(seed).write_csv(f"{name}.csv")
        policy = {} if name == "imputed" else {"policy": {"limits": LIMITS}}
        spec = {"name": name, "source": {"path": f"{name}.csv"}, "columns": COLUMNS, **sections, **policy}
        Path(f"{name}.yaml").write_text(yaml.safe_dump(spec, sort_keys=False))
        run = json.loads(synthgate("run", f"{name}.yaml", "--json"))["run"]
        if name != "waiting":
            synthgate("approve", run, "--by", "the methodologist")
        if name == "withdrawn":
            synthgate("withdraw", run, "--reason", "wrong codes", "--by", "the methodologist")
    without_machine_paths(Home.open(Path("home")))
    with tarfile.open(archive, "w:xz") as packed:
        for path in sorted(Path().iterdir()):
            packed.add(path, filter=anonymous)
