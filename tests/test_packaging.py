import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest

from synthgate.storage.vault.home import Home

ROOT = Path(__file__).parents[1]


def test_every_subpackage_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    tops = [marker.parent for marker in ROOT.glob("*/__init__.py")]
    found = {
        ".".join(("synthgate", *file.parent.relative_to(ROOT).parts)) for top in tops for file in top.rglob("*.py")
    }
    assert set(listed) == found


def test_help_and_the_python_interface_load_no_prefect():
    code = (
        "import sys, synthgate.cli.main, synthgate.models, synthgate.measures.gate; sys.exit('prefect' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_wheel_runs_the_demo_from_a_folder_with_modules_of_its_own(tmp_path):
    """The new environment borrows this one's libraries, but not the checkout."""
    source, environment, folder = (tmp_path / name for name in ("source", "environment", "elsewhere"))
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "synthgate-home"))
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True)
    [wheel] = (source / "dist").iterdir()
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0].split("-")[0] for name in names} == {"synthgate"}
    assert [name for name in names if name.endswith("licenses/LICENSE")]

    venv.create(environment, symlinks=True)
    python = environment / "bin" / "python"
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel], check=True
    )
    (next(environment.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    shutil.rmtree(source)

    (folder / "flows").mkdir(parents=True)
    for name in ("models.py", "flows/__init__.py"):
        (folder / name).write_text("raise SystemExit('the wrong module')")
    (Home.open(folder / "synthgate-home").vault / "key").write_bytes(bytes(32))
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def output(*line):
        return subprocess.run(line, cwd=folder, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout

    assert output(python, "-c", "import synthgate.cli as cli; print(cli.__file__)").startswith(str(environment))
    assert json.loads(output(python.with_name("synthgate"), "demo", "--json"))["status"] == "released"


@pytest.mark.parametrize(
    "module", ["cli.deployments", "cli.source_watch", "cli.session", "flows.release", "tasks.stage"]
)
def test_telemetry_is_off_before_prefect_is_imported(module):
    """Without the switches that this process has set, which a command would inherit."""
    code = f"""
import os, sys

class Witness:
    def find_spec(self, name, *_):
        if name == "prefect":
            os._exit(os.environ.get("DO_NOT_TRACK") != "1")

sys.meta_path.insert(0, Witness())
import synthgate.{module}
import prefect
"""
    env = {name: value for name, value in os.environ.items() if name != "DO_NOT_TRACK"}
    assert subprocess.run([sys.executable, "-c", code], env=env).returncode == 0
