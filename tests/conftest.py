import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import settings

SCRATCH = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "isolation.py"))["SCRATCH"]

import synthgate.tasks  # noqa: E402, F401  (switches telemetry off before any test imports Prefect)
from synthgate.schemas.spec.columns import Column  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.hookimpl(tryfirst=True)
def pytest_collection():
    """The current folder is searched too: by Prefect for .env and prefect.toml, and by a command for its home."""
    os.chdir(SCRATCH)


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data folder is not beside the checkout")
    return SHARED_DATA


@pytest.fixture(scope="session")
def town():
    """Invents a population. Children have no job or income; some adults did not give their hours."""

    def invent(rows, seed=0):
        rng = np.random.default_rng(seed)
        age = rng.integers(0, 90, rows)
        schooling = rng.integers(0, 4, rows)
        job = np.clip(schooling + rng.integers(-1, 2, rows), 0, 4)
        hours = np.where(rng.random(rows) < 0.5, 40, rng.integers(5, 60, rows))
        income = np.exp(8.5 + 0.3 * job + 0.015 * hours + 0.005 * age + rng.normal(0, 0.3, rows))
        height = np.minimum(60 + 6.5 * age, 170) + rng.normal(0, 7, rows)
        table = pl.DataFrame(
            {
                "age": age,
                "sex": rng.choice(["female", "male"], rows),
                "region": rng.choice(["01", "02", "03", "04", "05", "06"], rows),
                "schooling": np.array(["none", "primary", "secondary", "degree"])[schooling],
                "job": np.array(["farm", "shop", "works", "office", "school"])[job],
                "hours": hours,
                "income": income.round().astype(int),
                "height": height.round(1),
                "weight": (22 * (height / 100) ** 2 * rng.lognormal(0, 0.12, rows)).round(1),
            }
        )
        adult, answered = pl.col("age") >= 15, pl.Series(rng.random(rows) > 0.08)
        return table.with_columns(
            pl.when(adult).then(pl.col("job", "income")), hours=pl.when(adult & answered).then("hours")
        )

    return invent


@pytest.fixture(scope="session")
def town_columns():
    return {
        "age": Column(type="integer", role="key", min=0, max=115),
        "sex": Column(type="category", role="key", levels=["female", "male"]),
        "region": Column(type="category", role="key"),
        "schooling": Column(type="category", role="sensitive"),
        "job": Column(type="category", role="sensitive", skip_if="age < 15"),
        "hours": Column(type="integer", min=0, skip_if="age < 15", nonresponse=True),
        "income": Column(type="integer", role="sensitive", min=0, skip_if="age < 15"),
        "height": Column(type="number"),
        "weight": Column(type="number"),
    }


@pytest.fixture(scope="session")
def plant(town_columns):
    """Makes one of the leaks of the gate's trial, from a training part and a fresh sample."""
    found = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "planted_leaks.py"))

    def make(name, training, fresh, columns=town_columns):
        return found["LEAKS"][name](found["Planter"](training, fresh, columns, np.random.default_rng(0)))

    return make


@pytest.fixture(scope="session")
def paste():
    """Does to a spec's text what a plan of the advice tells a person to do."""

    def follow(text, plan):
        for one in plan.pastes:
            if one.where.startswith("At the end"):
                text += one.lines
            elif not one.lines:
                text = replaced(text, one.where.split()[2], "", "")
            else:
                indent = "  " * one.where.startswith("Under columns")
                for entry in re.split(rf"(?m)^(?={indent}[^\s-])", one.lines)[1:]:
                    text = replaced(text, entry.split(":")[0].strip(), entry, indent)
        return text

    def replaced(text, key, lines, indent):
        text, count = re.subn(rf"(?m)^{indent}{key}:.*\n(?:{indent}[ -].*\n)*", lambda _: lines, text, count=1)
        assert count
        return text

    return follow


@pytest.fixture(scope="session")
def command():
    """Runs `synthgate` as a user would, and returns the finished process."""

    def run(*arguments, cwd=None, env=None):
        program = Path(sys.executable).with_name("synthgate")
        return subprocess.run(
            [program, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, env=os.environ | (env or {})
        )

    return run
